#include "sentry/futex/wait.h"

#include "base/math.h"
#include "base/memory.h"
#include "sentry/futex/futex.h"
#include "sentry/kernel/wait.h"

int futex_wait_as(struct futex_waiter *waiter, struct futex_wait wait, int64_t deadline_ns)
{
	struct futex_key key;
	TRY(futex_word_key(waiter->task, wait.word, &key));
	TRY(futex_word_expect(waiter->task, wait.word, wait.expected));
	futex_enqueue(waiter, &key);
	for (;;) {
		const int result = task_block(waiter->task, deadline_ns);
		if (!waiter->is_queued || waiter->wish == WISH_LOCK)
			return 0;
		TRY(result);
	}
}

int futex_wait(struct task *task, struct futex_wait wait, uint32_t bitset, int64_t deadline_ns)
{
	if (bitset == 0)
		return -EINVAL;
	OWNED(futex_waiter) waiter = {.task = task, .bitset = bitset};
	return futex_wait_as(&waiter, wait, deadline_ns);
}

static int block_on_all(struct task *task, struct futex_waiter *waiters, const struct futex_wait *waits,
                        size_t count, int64_t deadline_ns)
{
	for (size_t i = 0; i < count; i++) {
		struct futex_key key;
		TRY(futex_word_key(task, waits[i].word, &key));
		waiters[i] = (struct futex_waiter){.task = task, .bitset = LX_FUTEX_BITSET_MATCH_ANY};
		futex_enqueue(&waiters[i], &key);
	}
	for (size_t i = 0; i < count; i++)
		TRY(futex_word_expect(task, waits[i].word, waits[i].expected));

	for (;;) {
		const int result = task_block(task, deadline_ns);
		for (size_t i = count; i > 0; i--)
			if (!waiters[i - 1].is_queued)
				return i - 1;
		TRY(result);
	}
}

int futex_wait_any(struct task *task, const struct futex_wait *waits, size_t count, int64_t deadline_ns)
{
	SCOPED struct futex_waiter *waiters = memory_array(count, sizeof *waiters);
	if (!waiters)
		return -ENOMEM;
	const int result = block_on_all(task, waiters, waits, count, deadline_ns);
	for (size_t i = 0; i < count; i++)
		futex_dequeue(&waiters[i]);
	return result;
}

static int wake_up_to(const struct futex_key *key, uint32_t bitset, int32_t limit)
{
	int32_t count = 0;
	for (struct futex_waiter *waiter = futex_first(key), *next; waiter && count < limit; waiter = next) {
		next = futex_next(waiter);
		if (waiter->wish != WISH_WAKE)
			return -EINVAL;
		if (!(waiter->bitset & bitset))
			continue;
		futex_dequeue(waiter);
		task_wake(waiter->task);
		count++;
	}
	return count;
}

int futex_wake(struct task *task, struct futex_word word, uint32_t bitset, int32_t limit)
{
	if (bitset == 0)
		return -EINVAL;
	struct futex_key key;
	TRY(futex_word_key(task, word, &key));
	return wake_up_to(&key, bitset, MAX(limit, 1));
}

void futex_wake_one(struct task *task, guest_addr address)
{
	IGNORE(futex_wake(task, (struct futex_word){address, true}, LX_FUTEX_BITSET_MATCH_ANY, 1));
}

int futex_requeue(struct task *task, const struct futex_transfer *transfer, const uint32_t *expected)
{
	if (transfer->first_limit < 0 || transfer->second_limit < 0)
		return -EINVAL;
	struct futex_key from, to;
	TRY(futex_word_key(task, transfer->first, &from));
	TRY(futex_word_key(task, transfer->second, &to));
	if (expected)
		TRY(futex_word_expect(task, transfer->first, *expected));

	const int woken = TRY(wake_up_to(&from, LX_FUTEX_BITSET_MATCH_ANY, transfer->first_limit));
	int moved = 0;
	for (struct futex_waiter *waiter = futex_first(&from), *next;
	     waiter && moved < transfer->second_limit; waiter = next, moved++) {
		next = futex_next(waiter);
		if (waiter->wish != WISH_WAKE)
			return -EINVAL;
		if (!futex_keys_equal(&from, &to))
			futex_enqueue(waiter, &to);
	}
	return woken + moved;
}

/* The signed 12 bits from `shift` up. */
static int32_t operand_at(uint32_t encoded, unsigned shift)
{
	return (int32_t)(encoded << (20 - shift)) >> 20;
}

static int operation_apply(uint32_t encoded, uint32_t old, uint32_t *new)
{
	const uint32_t operation = encoded >> 28;
	uint32_t operand = operand_at(encoded, 12);
	if (operation & LX_FUTEX_OP_OPARG_SHIFT)
		operand = 1U << operand % 32;

	const uint32_t results[] = {
	        [LX_FUTEX_OP_SET] = operand,       [LX_FUTEX_OP_ADD] = old + operand,
	        [LX_FUTEX_OP_OR] = old | operand,  [LX_FUTEX_OP_ANDN] = old & ~operand,
	        [LX_FUTEX_OP_XOR] = old ^ operand,
	};
	const uint32_t index = operation & ~LX_FUTEX_OP_OPARG_SHIFT;
	if (index >= ARRAY_SIZE(results))
		return -ENOSYS;
	*new = results[index];
	return 0;
}

/* Returns 1 if it holds, and 0 if not. */
static int comparison_apply(uint32_t encoded, int32_t old)
{
	const int32_t operand = operand_at(encoded, 0);
	const bool results[] = {
	        [LX_FUTEX_OP_CMP_EQ] = (old == operand), [LX_FUTEX_OP_CMP_NE] = (old != operand),
	        [LX_FUTEX_OP_CMP_LT] = (old < operand),  [LX_FUTEX_OP_CMP_LE] = (old <= operand),
	        [LX_FUTEX_OP_CMP_GT] = (old > operand),  [LX_FUTEX_OP_CMP_GE] = (old >= operand),
	};
	const uint32_t index = encoded >> 24 & 0xf;
	return index < ARRAY_SIZE(results) ? results[index] : -ENOSYS;
}

int futex_modify_and_wake(struct task *task, const struct futex_transfer *transfer, uint32_t encoded)
{
	struct futex_key first, second;
	TRY(futex_word_key(task, transfer->first, &first));
	TRY(futex_word_key(task, transfer->second, &second));

	uint32_t old, new;
	for (;;) {
		TRY(futex_word_read(task, transfer->second, &old));
		TRY(operation_apply(encoded, old, &new));
		if (TRY(futex_word_replace(task, transfer->second, old, new)))
			break;
		if (task_is_interrupted(task))
			return -ERESTARTNOINTR;
	}

	const bool wakes_second = TRY(comparison_apply(encoded, old));
	const int woken = TRY(wake_up_to(&first, LX_FUTEX_BITSET_MATCH_ANY, MAX(transfer->first_limit, 1)));
	if (!wakes_second)
		return woken;
	return woken + TRY(wake_up_to(&second, LX_FUTEX_BITSET_MATCH_ANY, MAX(transfer->second_limit, 1)));
}
