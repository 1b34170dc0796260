#include "platform/seccomp/birth.h"

#include <signal.h>
#include <sys/prctl.h>

#include "base/host.h"

struct birth {
	struct platform_thread *parent;
	struct seccomp_thread *child;
	bool news; /* the parent's fiber has something to look at */
	LIST_ENTRY(birth) link;
};

static LIST_HEAD(, birth) births;

static void birth_announce(struct birth *birth)
{
	birth->news = true;
	stub_wake(birth->parent);
}

struct platform_thread *birth_claim(const struct lane *lane, const struct seccomp_notif *notification)
{
	struct birth *birth;
	LIST_FOREACH (birth, &births, link) {
		struct platform_thread *child = &birth->child->base;
		if (child->pid || seccomp_space_of(child->space)->lane != lane ||
		    !notification_is(notification, &birth->child->orders[0]))
			continue;
		if (stub_adopt(child, notification->pid) < 0)
			return NULL;
		birth->parent->may_have_stray = false;
		birth_announce(birth);
		return child;
	}
	return NULL;
}

void birth_stray_reaped(void)
{
	struct birth *birth;
	LIST_FOREACH (birth, &births, link)
		birth_announce(birth);
}

/* Waits until the child has shown itself or is known not to exist. */
static int child_await(struct birth *birth, long reported)
{
	for (bool doubtful = reported < 0; !birth->child->base.pid; doubtful = true) {
		if ((doubtful || birth->news) && !birth->parent->reaped && !stub_has_stray(birth->parent)) {
			birth->parent->may_have_stray = false;
			return reported == -ENOMEM ? -ENOMEM : -EAGAIN;
		}
		birth->news = false;
		TRY(stub_await(birth->parent, &birth->news));
	}
	return 0;
}

static int child_start(struct seccomp_thread *parent, struct seccomp_thread *child, int memfd)
{
	uint64_t token;
	host_random(&token, sizeof token);
	child->orders[child->order_count++] =
	        (struct stub_call){SYS_prctl, {PR_SET_PDEATHSIG, SIGKILL, token}};
	if (memfd >= 0)
		child->orders[child->order_count++] = slots_map_call(memfd);
	parent->mailbox->child_mailbox = slot_mailbox_address(child->slot);
	parent->mailbox->child_token = token;
	parent->mailbox->child_memfd = memfd;

	struct birth birth = {.parent = &parent->base, .child = child};
	LIST_INSERT_HEAD(&births, &birth, link);
	parent->base.may_have_stray = true;
	const struct stub_call call = {SYS_clone, {STUB_CLONE_FLAGS | (memfd < 0 ? STUB_CLONE_SHARING : 0)}};
	const int result = child_await(&birth, seccomp_thread_call(&parent->base, &call));
	LIST_REMOVE(&birth, link);
	if (!child->base.pid)
		return result;

	/* Whatever became of the parent, the memfd stays open until the child has used it or died. */
	child->base.doomed = parent->base.doomed || parent->base.reaped;
	parent->base.newborn = &child->base;
	const int parked = stub_await(&child->base, &child->parked);
	parent->base.newborn = NULL;
	child->base.doomed = false;
	return parked < 0 ? -EAGAIN : 0;
}

int birth_clone(struct platform_thread *parent, bool share_memory, struct platform_thread **out)
{
	struct seccomp_thread *from = seccomp_thread_of(parent);
	TRY(stub_await(parent, &from->parked)); /* a template may still be starting */
	OWNED(platform_space) *copy = NULL;
	OWNED(host_fd) memfd = {
	        share_memory ? -1 : TRY(slots_space_new(seccomp_space_of(parent->space)->lane, &copy))};

	/* A copy inherits its parent's signal stack, so it keeps the slot. */
	OWNED(platform_thread) *child = NULL;
	TRY(seccomp_thread_new(copy ? copy : parent->space, copy ? from->slot : 0, &child));
	uint8_t image[PLATFORM_FPU_MAX_BYTES];
	TRY(platform_fpu_get(parent, image));
	TRY(seccomp_thread_fpu_set(child, image));
	TRY(child_start(from, seccomp_thread_of(child), memfd.number));
	*out = TAKE(child);
	return 0;
}
