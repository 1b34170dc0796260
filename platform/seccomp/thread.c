#include "platform/seccomp/thread.h"

#include <string.h>
#include <sys/syscall.h>

#include "platform/seccomp/x86_64/parcel.h"
#include "platform/stub/template.h"

/* The host searches a listener's pending notifications one by one, so there must never be many. */
#define MAX_RINGING 48

static struct lane *lane_of(const struct seccomp_thread *thread)
{
	return seccomp_space_of(thread->base.space)->lane;
}

static void ring_drop(struct seccomp_thread *thread)
{
	struct lane *lane = lane_of(thread);
	if (!thread->ringing)
		return;
	thread->ringing = false;
	TAILQ_REMOVE(&lane->ringing, thread, ringing_link);
	lane->ringing_count--;
}

static void ring_answer(struct seccomp_thread *thread, uint32_t command, bool here)
{
	ring_drop(thread);
	lane_answer(lane_of(thread), thread->ring, command, here);
}

static void order_write(struct seccomp_thread *thread, const struct stub_call *call)
{
	thread->orders[0] = *call;
	thread->order_count = 1;
	thread->mailbox->number = call->number;
	memcpy(thread->mailbox->arguments, call->arguments, sizeof call->arguments);
}

static void thread_doze(struct seccomp_thread *thread)
{
	const uint64_t signals = template_address(stub_doze_signals);
	order_write(thread, &(struct stub_call){SYS_rt_sigtimedwait, {signals, 0, 0, sizeof(uint64_t)}});
	thread->dozing = true;
	ring_answer(thread, COMMAND_CALL, true);
}

/* Blocks. Comes before any write to the mailbox, which a dozing thread still uses. */
static int thread_rouse(struct seccomp_thread *thread)
{
	int result = thread->base.reaped ? -ESRCH : 0;
	while (result == 0 && thread->dozing) {
		thread->parked = false;
		stub_nudge(&thread->base);
		result = stub_await(&thread->base, &thread->parked);
		timer_cancel(&thread->base.reminder);
	}
	return result;
}

int seccomp_thread_new(struct platform_space *space, unsigned slot, struct platform_thread **out)
{
	OWNED(platform_thread) *base = stub_thread_new(sizeof(struct seccomp_thread), space);
	if (!base)
		return -ENOMEM;
	struct seccomp_thread *thread = seccomp_thread_of(base);
	thread->slot = TRY(slot_take(seccomp_space_of(space), slot));
	thread->mailbox = slot_mailbox(seccomp_space_of(space), thread->slot);
	frame_init(&thread->frame, thread->mailbox, slot_mailbox_address(thread->slot));
	*out = TAKE(base);
	return 0;
}

void seccomp_thread_release(struct platform_thread *base)
{
	spinner_forget(seccomp_thread_of(base));
	escort_dismiss(seccomp_thread_of(base));
	ring_drop(seccomp_thread_of(base));
	const unsigned slot = seccomp_thread_of(base)->slot;
	if (slot)
		slot_give_back(seccomp_space_of(base->space), slot);
}

bool notification_is(const struct seccomp_notif *notification, const struct stub_call *call)
{
	return (uint64_t)notification->data.nr == call->number &&
	       memcmp(notification->data.args, call->arguments, sizeof call->arguments) == 0;
}

/*
 * The host restarts a call that a stop or a freeze interrupted. A transfer can safely run again, but a clone
 * must never have two children.
 */
static bool is_restarted(const struct seccomp_thread *thread, const struct seccomp_notif *notification)
{
	const uint64_t number = thread->orders[0].number;
	if (thread->orders_approved != 1 || !notification_is(notification, &thread->orders[0]))
		return false;
	if (number == SYS_clone)
		return thread->base.may_have_stray && !stub_has_stray(&thread->base);
	return number == SYS_pread64 || number == SYS_pwrite64;
}

static void thread_park(struct seccomp_thread *thread)
{
	thread->parked = true;
	thread->resumed = false;
	stub_wake(&thread->base);
}

bool seccomp_thread_posted(struct seccomp_thread *thread)
{
	if (!thread->resumed || thread->owed)
		return false;
	thread_park(thread);
	return true;
}

static void ring_take(struct seccomp_thread *thread, uint64_t id)
{
	if (thread->resumed)
		spinner_note_miss(thread);
	if (!thread->dozing)
		thread->result = __atomic_load_n(&thread->mailbox->result, __ATOMIC_RELAXED);
	struct lane *lane = lane_of(thread);
	ring_drop(thread);
	if (lane->ringing_count == MAX_RINGING)
		thread_doze(TAILQ_FIRST(&lane->ringing));
	TAILQ_INSERT_TAIL(&lane->ringing, thread, ringing_link);
	lane->ringing_count++;

	thread->ringing = true;
	thread->dozing = false;
	thread->ring = id;
	thread->order_count = thread->orders_approved = 0;
	thread_park(thread);
}

void seccomp_thread_notified(struct seccomp_thread *thread, const struct seccomp_notif *notification)
{
	const bool has_order = thread->orders_approved < thread->order_count;
	if (thread->base.killed)
		return;
	if (thread->owed && notification->data.nr == SYS_getppid) {
		thread->owed = false;
		lane_answer(lane_of(thread), notification->id, thread->command, true);
	} else if (!has_order && notification->data.nr == SYS_getppid) {
		ring_take(thread, notification->id);
	} else if (has_order && notification_is(notification, &thread->orders[thread->orders_approved])) {
		thread->orders_approved++;
		lane_approve(lane_of(thread), notification->id);
	} else if (is_restarted(thread, notification)) {
		lane_approve(lane_of(thread), notification->id);
	} else {
		stub_expel(&thread->base);
	}
}

static void command_send(struct seccomp_thread *thread, uint32_t command, bool here)
{
	if (thread->ringing) {
		ring_answer(thread, command, here);
		return;
	}
	uint32_t taken = STATE_TAKEN;
	thread->command = thread->mailbox->command = command;
	thread->owed = !__atomic_compare_exchange_n(&thread->mailbox->state, &taken, STATE_ANSWERED, false,
	                                            __ATOMIC_RELEASE, __ATOMIC_RELAXED);
}

static void parcel_dispatch(struct seccomp_thread *thread, uint32_t command)
{
	struct platform_space *space = thread->base.space;
	if (command == COMMAND_RETURN && space->parcel_holder == &thread->base) {
		space->parcel_holder = NULL;
		parcel_send(&thread->frame);
	}
	stub_parcel_settle(space);
}

static int command_run(struct seccomp_thread *thread, uint32_t command, bool here)
{
	CHECK(thread->parked);
	parcel_dispatch(thread, command);
	thread->parked = false;
	thread->resumed = command == COMMAND_RESUME || command == COMMAND_RETURN;
	command_send(thread, command, here);
	return stub_await(&thread->base, &thread->parked);
}

int seccomp_thread_run(struct platform_thread *base, struct registers *registers, struct trap *trap)
{
	struct seccomp_thread *thread = seccomp_thread_of(base);
	TRY(thread_rouse(thread));
	const int64_t now_ns = monotonic_now_ns();
	TRY(spinner_admit(thread, now_ns));
	TRY(thread_rouse(thread)); /* it may have waited for its turn */
	if (base->interrupted) {   /* meanwhile, and the doze may have taken the signal */
		*trap = (struct trap){.kind = TRAP_INTERRUPT};
		return 0;
	}
	const uint32_t command = frame_write(&thread->frame, registers, base->space->uses_direct_entry);
	lane_of(thread)->running++;
	const bool here = placement_begin_run(&thread->whereabouts, now_ns);
	escort_review(thread, here);
	const int result = command_run(thread, command, here);
	spinner_note_trap(thread);
	placement_end_run(&thread->whereabouts);
	lane_of(thread)->running--;
	TRY(result);
	frame_read(&thread->frame, registers, trap);
	return 0;
}

/* Waiting for an order is no sleep. */
static int order_run(struct seccomp_thread *thread, uint32_t command)
{
	const uint64_t park_count = fiber_park_count();
	const int result = command_run(thread, command, true);
	thread->whereabouts.park_count += fiber_park_count() - park_count;
	return result;
}

long seccomp_thread_call(struct platform_thread *base, const struct stub_call *call)
{
	struct seccomp_thread *thread = seccomp_thread_of(base);
	TRY(thread_rouse(thread));
	order_write(thread, call);
	TRY(order_run(thread, COMMAND_CALL));
	return thread->result;
}

long seccomp_thread_compare_and_swap(struct platform_thread *base, guest_addr address, uint32_t expected,
                                     uint32_t desired)
{
	struct seccomp_thread *thread = seccomp_thread_of(base);
	TRY(thread_rouse(thread));
	const uint64_t arguments[] = {address.value, expected, desired};
	memcpy(thread->mailbox->arguments, arguments, sizeof arguments);
	TRY(order_run(thread, COMMAND_COMPARE_AND_SWAP));
	return (uint32_t)thread->result;
}

int seccomp_thread_fpu_get(struct platform_thread *base, void *image)
{
	frame_fpu_get(&seccomp_thread_of(base)->frame, image);
	return 0;
}

int seccomp_thread_fpu_set(struct platform_thread *base, const void *image)
{
	frame_fpu_set(&seccomp_thread_of(base)->frame, image);
	return 0;
}

bool seccomp_thread_parcel_take(struct platform_thread *base, void *to, guest_addr from, size_t length)
{
	return parcel_take(&seccomp_thread_of(base)->frame, to, from, length);
}

bool seccomp_thread_parcel_pack(struct platform_thread *base, guest_addr to, const void *from, size_t length)
{
	return parcel_pack(&seccomp_thread_of(base)->frame, to, from, length);
}

void seccomp_thread_parcel_deliver(struct platform_thread *base)
{
	parcel_deliver(&seccomp_thread_of(base)->frame, base->space);
}
