/* Futexes and robust lists. */
#include "sentry/futex/lock.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/security/cred.h"
#include "sentry/time/clock.h"
#include "syscall-table/handlers.h"

static int deadline_on_clock(struct task *task, guest_addr time_addr, bool realtime, int64_t *deadline_ns)
{
	int64_t time_ns = DEADLINE_NEVER;
	if (time_addr.value)
		TRY(timespec_copy_in(task, time_addr, &time_ns));
	*deadline_ns = realtime ? deadline_at_realtime(time_ns) : time_ns;
	return 0;
}

/* `values` are whether the word is shared, what it is expected to hold, and the bitset. */
static long timed_wait_resume(struct task *task, const struct restart_block *block)
{
	const struct futex_wait wait = {{block->address, block->values[0]}, block->values[1]};
	const int result = futex_wait(task, wait, block->values[2], block->deadline_ns);
	return result == -ERESTARTSYS ? task_restart_with(task, block) : result;
}

static long wait_until(struct task *task, struct futex_wait wait, uint32_t bitset, bool timed,
                       int64_t deadline_ns)
{
	if (!timed)
		return futex_wait(task, wait, bitset, DEADLINE_NEVER);
	const struct restart_block block = {
	        timed_wait_resume, deadline_ns, wait.word.address, {wait.word.shared, wait.expected, bitset}};
	return timed_wait_resume(task, &block);
}

/* The fourth argument is a time only for the commands that wait. */
static int command_deadline(struct task *task, uint32_t command, bool realtime, guest_addr time_addr,
                            int64_t *deadline_ns)
{
	if (command == LX_FUTEX_WAIT_BITSET || command == LX_FUTEX_WAIT_REQUEUE_PI ||
	    command == LX_FUTEX_LOCK_PI2)
		return deadline_on_clock(task, time_addr, realtime, deadline_ns);
	if (command == LX_FUTEX_WAIT)
		TRY(deadline_copy_in(task, time_addr, deadline_ns));
	if (command == LX_FUTEX_LOCK_PI)
		TRY(deadline_on_clock(task, time_addr, true, deadline_ns));
	return realtime ? -ENOSYS : 0;
}

long sys_futex(struct task *task, guest_addr word_addr, uint32_t operation, uint32_t value,
               guest_addr time_or_limit, guest_addr second_addr, uint32_t third_value)
{
	const uint32_t command = operation & ~(LX_FUTEX_PRIVATE_FLAG | LX_FUTEX_CLOCK_REALTIME);
	int64_t deadline_ns = DEADLINE_NEVER;
	TRY(command_deadline(task, command, operation & LX_FUTEX_CLOCK_REALTIME, time_or_limit,
	                     &deadline_ns));

	const struct futex_word word = {word_addr, !(operation & LX_FUTEX_PRIVATE_FLAG)};
	const struct futex_wait wait = {word, value};
	const struct futex_transfer transfer = {word, {second_addr, word.shared}, value, time_or_limit.value};
	const bool has_bitset = command == LX_FUTEX_WAIT_BITSET || command == LX_FUTEX_WAKE_BITSET;
	const uint32_t bitset = has_bitset ? third_value : LX_FUTEX_BITSET_MATCH_ANY;
	switch (command) {
	case LX_FUTEX_WAIT:
	case LX_FUTEX_WAIT_BITSET:
		return wait_until(task, wait, bitset, time_or_limit.value, deadline_ns);
	case LX_FUTEX_WAKE:
	case LX_FUTEX_WAKE_BITSET:
		return futex_wake(task, word, bitset, value);
	case LX_FUTEX_REQUEUE:
		return futex_requeue(task, &transfer, NULL);
	case LX_FUTEX_CMP_REQUEUE:
		return futex_requeue(task, &transfer, &third_value);
	case LX_FUTEX_WAKE_OP:
		return futex_modify_and_wake(task, &transfer, third_value);
	case LX_FUTEX_LOCK_PI:
	case LX_FUTEX_LOCK_PI2:
		return futex_lock(task, word, deadline_ns);
	case LX_FUTEX_TRYLOCK_PI:
		return futex_try_lock(task, word);
	case LX_FUTEX_UNLOCK_PI:
		return futex_unlock(task, word);
	case LX_FUTEX_WAIT_REQUEUE_PI:
		return futex_wait_then_lock(task, wait, transfer.second, deadline_ns);
	case LX_FUTEX_CMP_REQUEUE_PI:
		return futex_requeue_to_lock(task, &transfer, third_value);
	default:
		return -ENOSYS;
	}
}

/* The newer calls name a word's size, of which Linux has only 32 bits. */
static int wait_decode(struct lx_futex_waitv given, struct futex_wait *out)
{
	if ((given.flags & ~LX_FUTEX_PRIVATE_FLAG) != LX_FUTEX2_SIZE_U32 || given.reserved ||
	    given.value > UINT32_MAX)
		return -EINVAL;
	*out = (struct futex_wait){{given.address, !(given.flags & LX_FUTEX_PRIVATE_FLAG)}, given.value};
	return 0;
}

static int waits_copy_in(struct task *task, guest_addr waits_addr, size_t count, struct futex_wait *waits)
{
	if (!waits_addr.value || count == 0 || count > LX_FUTEX_WAITV_MAX)
		return -EINVAL;
	struct lx_futex_waitv given[LX_FUTEX_WAITV_MAX];
	TRY(copy_in(task, given, waits_addr, count * sizeof given[0]));
	for (size_t i = 0; i < count; i++)
		TRY(wait_decode(given[i], &waits[i]));
	return 0;
}

static int deadline_on_named_clock(struct task *task, guest_addr time_addr, int32_t clock_id,
                                   int64_t *deadline_ns)
{
	if (time_addr.value && clock_id != LX_CLOCK_REALTIME && clock_id != LX_CLOCK_MONOTONIC)
		return -EINVAL;
	return deadline_on_clock(task, time_addr, clock_id == LX_CLOCK_REALTIME, deadline_ns);
}

long sys_futex_waitv(struct task *task, guest_addr waits_addr, uint32_t count, uint32_t flags,
                     guest_addr time_addr, int32_t clock_id)
{
	if (flags)
		return -EINVAL;
	int64_t deadline_ns;
	struct futex_wait waits[LX_FUTEX_WAITV_MAX];
	TRY(deadline_on_named_clock(task, time_addr, clock_id, &deadline_ns));
	TRY(waits_copy_in(task, waits_addr, count, waits));
	return futex_wait_any(task, waits, count, deadline_ns);
}

long sys_futex_wake(struct task *task, guest_addr word_addr, uint64_t bitset, int32_t limit, uint32_t flags)
{
	struct futex_wait decoded;
	TRY(wait_decode((struct lx_futex_waitv){bitset, word_addr, flags, 0}, &decoded));
	struct futex_key key;
	if (limit == 0 && bitset != 0)
		return futex_word_key(task, decoded.word, &key);
	return futex_wake(task, decoded.word, bitset, limit);
}

long sys_futex_wait(struct task *task, guest_addr word_addr, uint64_t expected, uint64_t bitset,
                    uint32_t flags, guest_addr time_addr, int32_t clock_id)
{
	if (bitset > UINT32_MAX)
		return -EINVAL;
	struct futex_wait wait;
	int64_t deadline_ns;
	TRY(wait_decode((struct lx_futex_waitv){expected, word_addr, flags, 0}, &wait));
	TRY(deadline_on_named_clock(task, time_addr, clock_id, &deadline_ns));
	return futex_wait(task, wait, bitset, deadline_ns);
}

long sys_futex_requeue(struct task *task, guest_addr waits_addr, uint32_t flags, int32_t wake_limit,
                       int32_t move_limit)
{
	if (flags)
		return -EINVAL;
	struct futex_wait waits[2];
	TRY(waits_copy_in(task, waits_addr, ARRAY_SIZE(waits), waits));
	const struct futex_transfer transfer = {waits[0].word, waits[1].word, wake_limit, move_limit};
	return futex_requeue(task, &transfer, &waits[0].expected);
}

long sys_set_robust_list(struct task *task, guest_addr head_addr, uint64_t size)
{
	if (size != sizeof(struct lx_robust_list_head))
		return -EINVAL;
	task->attributes.robust_list = head_addr;
	return 0;
}

long sys_get_robust_list(struct task *task, int32_t tid, guest_addr head_addr, guest_addr size_addr)
{
	const struct task *target = tid == 0 ? task : task_find(task, tid);
	if (!target)
		return -ESRCH;
	if (!task_may_inspect(task, target, INSPECT_BY_REAL_IDS))
		return -EPERM;
	const uint64_t size = sizeof(struct lx_robust_list_head);
	TRY(copy_out(task, size_addr, &size, sizeof size));
	return copy_out(task, head_addr, &target->attributes.robust_list, sizeof(guest_addr));
}
