/* The seccomp platform: its lanes, and their templates. */
#include <sched.h>
#include <sys/wait.h>
#include <time.h>

#include "base/host.h"
#include "base/log.h"
#include "base/math.h"
#include "base/notify.h"
#include "platform/seccomp/birth.h"
#include "platform/seccomp/x86_64/frame.h"
#include "platform/stub/bells.h"
#include "platform/stub/nursery.h"
#include "platform/stub/template.h"

#define MAX_LANES PLATFORM_NURSERY_MAX_PROCESSES
#define TEMPLATE_SLOT 1
#define TEMPLATE_POLL_NS (20 * NS_PER_US)
#define NO_RESULT INT64_MIN

static struct lane lanes[MAX_LANES];
static unsigned lane_count;

static void notification_route(struct lane *lane, const struct seccomp_notif *notification)
{
	struct platform_thread *thread = stub_find(notification->pid);
	if (!thread)
		thread = birth_claim(lane, notification);
	/* Anyone else has just been reaped, or is a stray, which waits until its parent's death ends it. */
	if (thread && seccomp_space_of(thread->space)->lane == lane)
		seccomp_thread_notified(seccomp_thread_of(thread), notification);
	fibers_run();
	spinner_note_round();
}

static int template_prepare(void *memfd)
{
	const struct stub_call map = slots_map_call(*(const int *)memfd);
	TRY(host_call(map.number, map.arguments[0], map.arguments[1], map.arguments[2], map.arguments[3],
	              map.arguments[4]));
	return frame_handlers_install(slot_mailbox_address(TEMPLATE_SLOT));
}

/* Returns the listener. Once its filter is in place the template has no call left with which to wake us. */
static int listener_await(pid_t pid, const struct mailbox *mailbox)
{
	for (;;) {
		const int64_t result = __atomic_load_n(&mailbox->result, __ATOMIC_ACQUIRE);
		if (result != NO_RESULT)
			return result;
		siginfo_t child = {0};
		if (waitid(P_PID, pid, &child, WEXITED | WNOHANG | WNOWAIT) < 0 || child.si_pid)
			return -ESRCH;
		nanosleep(&(struct timespec){.tv_nsec = TEMPLATE_POLL_NS}, NULL);
	}
}

static int lane_make(struct lane *lane)
{
	OWNED(platform_space) *space = NULL;
	OWNED(host_fd) memfd = {TRY(slots_space_new(lane, &space))};
	OWNED(platform_thread) *template = NULL;
	TRY(seccomp_thread_new(space, TEMPLATE_SLOT, &template));
	struct mailbox *mailbox = seccomp_thread_of(template)->mailbox;
	mailbox->result = NO_RESULT;

	const pid_t pid = TRY(template_fork(&(struct template_setup){
	        .prepare = template_prepare,
	        .argument = &memfd.number,
	        .filter_flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | FILTER_WAIT_KILLABLE_RECV,
	        .mailbox = slot_mailbox_address(TEMPLATE_SLOT),
	}));
	lane->listener = listener_await(pid, mailbox);
	if (lane->listener < 0)
		return template_abandon(pid, lane->listener);
	TRY(stub_adopt(template, pid));
	nursery_add_template(TAKE(template));
	lane->notified = notification_route;
	TAILQ_INIT(&lane->ringing);
	return 0;
}

static unsigned core_count(void)
{
	cpu_set_t cores;
	return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : MAX_LANES;
}

static int backend_start(void)
{
	if (!frame_is_supported())
		return -ENOTSUP;
	placement_init(core_count());
	const bool has_escorts = placement_core_count() > 1 && bells_map();
	TRY(lane_make(&lanes[0]));

	/* The platform works here, so there is no falling back. Threads come last: templates are forked. */
	lane_count = MIN(placement_core_count(), MAX_LANES);
	int result = 0;
	for (unsigned i = 1; i < lane_count && result == 0; i++)
		result = lane_make(&lanes[i]);
	for (unsigned i = 0; i < lane_count && result == 0; i++)
		result = lane_open(&lanes[i]);
	if (result == 0 && has_escorts)
		result = escorts_start(lane_count);
	if (result == 0)
		result = spinner_start();
	if (result < 0)
		log_fatal("cannot start a lane: %s", error_text(result));
	return 0;
}

static unsigned template_choose(void)
{
	/* In turn among the least busy, so that the stages of a pipeline part. */
	static unsigned turn;
	struct lane *lane = &lanes[++turn % lane_count];
	for (unsigned i = 0; i < lane_count; i++)
		if (lanes[i].running < lane->running)
			lane = &lanes[i];

	return lane - lanes;
}

const struct stub_backend seccomp_backend = {
        .start = backend_start,
        .template_choose = template_choose,
        .thread_clone = birth_clone,
        .run = seccomp_thread_run,
        .call = seccomp_thread_call,
        .compare_and_swap = seccomp_thread_compare_and_swap,
        .fpu_get = seccomp_thread_fpu_get,
        .fpu_set = seccomp_thread_fpu_set,
        .direct_entry = frame_direct_entry,
        .parcel_take = seccomp_thread_parcel_take,
        .parcel_pack = seccomp_thread_parcel_pack,
        .parcel_deliver = seccomp_thread_parcel_deliver,
        .stray_reaped = birth_stray_reaped,
        .thread_release = seccomp_thread_release,
        .space_release = slots_space_release,
};
