/* The life of a stub: adoption, waiting, killing and reaping. */
#include "platform/stub/stub.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/events.h"
#include "base/fiber.h"
#include "base/host.h"
#include "base/log.h"
#include "base/math.h"
#include "base/memory.h"
#include "platform/host/process.h"
#include "platform/stub/operations.h"
#include "platform/stub/spare.h"

/* How long a doomed stub may keep the Sentry waiting. */
#define PATIENCE_NS NS_PER_SECOND

#define FEW_STUBS 64
#define SEARCH_DELAY_NS (5 * NS_PER_MS)

const struct stub_backend *stub_backend;

static int pid_compare(const struct platform_thread *a, const struct platform_thread *b)
{
	return COMPARE(a->pid, b->pid);
}

static RB_HEAD(stub_tree, platform_thread) stubs;
DEFINE_TREE(stub_tree, platform_thread, pid_link, pid_compare)

static struct host_watch child_watch;
static pid_t sentry_group;
static unsigned stub_count;
static pid_t last_killed[4];
static unsigned kill_count;

struct platform_space *stub_space_new(size_t size)
{
	struct platform_space *space = memory_alloc(size);
	return space ? platform_space_ref(space) : NULL;
}

struct platform_space *stubs_space_ref(struct platform_space *space)
{
	space->references++;
	return space;
}

void stubs_space_unref(struct platform_space *space)
{
	if (--space->references > 0)
		return;
	if (stub_backend->space_release)
		stub_backend->space_release(space);
	memory_free(space);
}

struct platform_space *stubs_thread_space(const struct platform_thread *thread)
{
	return thread->space;
}

static void patience_over(struct timer *timer)
{
	stub_expel(CONTAINER_OF(timer, struct platform_thread, patience));
}

struct platform_thread *stub_thread_new(size_t size, struct platform_space *space)
{
	struct platform_thread *thread = memory_alloc(size);
	if (!thread)
		return NULL;
	thread->space = platform_space_ref(space);
	thread->patience.expired = patience_over;
	return thread;
}

static void thread_release(struct platform_thread *thread)
{
	if (stub_backend->thread_release)
		stub_backend->thread_release(thread);
	platform_space_unref(thread->space);
	memory_free(thread);
}

int stub_adopt(struct platform_thread *thread, pid_t pid)
{
	if (pid <= 0 || stub_find(pid))
		return -ESRCH;
	TRY(host_call(SYS_setpgid, pid, pid));
	thread->pid = pid;
	RB_INSERT(stub_tree, &stubs, thread);
	stub_count++;
	LIST_INSERT_HEAD(&thread->space->threads, thread, space_link);
	return 0;
}

struct platform_thread *stub_find(pid_t pid)
{
	struct platform_thread key;
	key.pid = pid;
	return RB_FIND(stub_tree, &stubs, &key);
}

bool stub_has_stray(const struct platform_thread *thread)
{
	siginfo_t ignored;
	host_call(SYS_setpgid, thread->pid, sentry_group);
	const long result =
	        host_call(SYS_waitid, P_PGID, thread->pid, &ignored, WEXITED | WNOHANG | WNOWAIT, NULL);
	host_call(SYS_setpgid, thread->pid, thread->pid);
	return result != -ECHILD;
}

int stub_await(struct platform_thread *thread, const bool *done)
{
	CHECK(!thread->waiter);
	thread->waiter = fiber_current();
	if (thread->doomed)
		timer_arm(&thread->patience, monotonic_now_ns() + PATIENCE_NS);
	while (!*done && !thread->reaped)
		fiber_park();
	timer_cancel(&thread->patience);
	thread->waiter = NULL;
	return thread->reaped ? -ESRCH : 0;
}

void stub_wake(struct platform_thread *thread)
{
	if (thread->waiter)
		fiber_wake(thread->waiter);
}

void stub_expel(struct platform_thread *thread)
{
	if (thread->pid && !thread->reaped)
		host_process_kill(thread->pid);
}

void stub_kill(struct platform_thread *thread)
{
	if (thread->killed || thread->reaped || !thread->pid)
		return;
	thread->killed = true;
	last_killed[kill_count++ % ARRAY_SIZE(last_killed)] = thread->pid;
	LIST_REMOVE(thread, space_link);
	host_process_kill(thread->pid);
}

void stubs_thread_free(struct platform_thread *thread)
{
	CHECK(!thread->waiter);
	stub_parcel_settle(thread->space);
	thread->freed = true;
	if (spare_keep(thread))
		return;
	stub_kill(thread);
	spares_review(thread->space);
	if (thread->reaped || !thread->pid)
		thread_release(thread);
}

void stubs_thread_finish(struct platform_thread *thread, struct memory_usage *out)
{
	stub_kill(thread);
	spares_review(thread->space);
	IGNORE(stub_await(thread, &thread->reaped));
	*out = thread->final_usage;
	platform_thread_free(thread);
}

static void patience_limit(struct platform_thread *thread)
{
	if (thread->waiter && !thread->doomed)
		timer_arm(&thread->patience, monotonic_now_ns() + PATIENCE_NS);
	thread->doomed = true;
}

void stubs_thread_doom(struct platform_thread *thread)
{
	platform_thread_interrupt(thread);
	patience_limit(thread);
	if (thread->newborn)
		patience_limit(thread->newborn);
}

void stubs_thread_on_death(struct platform_thread *thread, void (*died)(void *argument), void *argument)
{
	thread->died = died;
	thread->died_argument = argument;
}

static int64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

static void usage_record(struct platform_thread *thread, const struct rusage *usage)
{
	thread->cpu_time.user_ns = MAX(thread->cpu_time.user_ns, timeval_ns(usage->ru_utime));
	thread->cpu_time.system_ns = MAX(thread->cpu_time.system_ns, timeval_ns(usage->ru_stime));
	thread->final_usage = (struct memory_usage){
	        .peak_resident_bytes = usage->ru_maxrss * KIB,
	        .minor_faults = usage->ru_minflt,
	        .major_faults = usage->ru_majflt,
	};
}

static void stub_reaped(struct platform_thread *thread, const struct rusage *usage)
{
	if (thread->is_vital)
		log_fatal("a template stub was killed");
	RB_REMOVE(stub_tree, &stubs, thread);
	stub_count--;
	if (!thread->killed)
		LIST_REMOVE(thread, space_link);
	thread->reaped = true;
	usage_record(thread, usage);
	if (thread->may_have_stray)
		host_process_kill_group(thread->pid);

	stub_wake(thread);
	if (thread->freed)
		thread_release(thread);
	else if (!thread->killed && thread->died)
		thread->died(thread->died_argument);
}

/* False if there was nothing to hear of. */
static bool child_collect(idtype_t which, pid_t pid)
{
	siginfo_t child = {0};
	struct rusage usage = {0};
	if (host_call(SYS_waitid, which, pid, &child, WEXITED | WNOHANG, &usage) < 0 || !child.si_pid)
		return false;
	struct platform_thread *thread = stub_find(child.si_pid);
	if (child.si_code == CLD_TRAPPED)
		stub_backend->stopped(thread, child.si_status);
	else if (thread)
		stub_reaped(thread, &usage);
	else if (stub_backend->stray_reaped)
		stub_backend->stray_reaped();
	return true;
}

static void all_collect(UNUSED struct timer *timer)
{
	while (child_collect(P_ALL, 0))
		continue;
}

/*
 * One signal may stand for many children, and the host finds those by looking at each. With many stubs that
 * is put off, and only the likely ones are asked after.
 */
static void children_collect(struct host_watch *watch, UNUSED uint32_t events)
{
	static struct timer search = {.expired = all_collect};
	struct signalfd_siginfo signal = {0};
	host_call(SYS_read, watch->fd, &signal, sizeof signal);
	if (stub_count <= FEW_STUBS || stub_backend->stopped) {
		all_collect(NULL);
		return;
	}
	child_collect(P_PID, signal.ssi_pid);
	for (size_t i = 0; i < ARRAY_SIZE(last_killed); i++)
		if (stub_find(last_killed[i]))
			child_collect(P_PID, last_killed[i]);
	if (!search.armed)
		timer_arm(&search, monotonic_now_ns() + SEARCH_DELAY_NS);
}

int stubs_init(void)
{
	TRY(host_call(SYS_setpgid, 0, 0));
	sentry_group = host_call(SYS_getpid);
	const uint64_t child_signal = 1ULL << (SIGCHLD - 1);
	child_watch.fd = TRY(host_call(SYS_signalfd4, -1, &child_signal, sizeof child_signal, SFD_NONBLOCK));
	child_watch.ready = children_collect;
	return host_watch_add(&child_watch, EPOLLIN);
}
