#include "sentry/futex/queue.h"

#include "base/math.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"

static int compare_keys(const struct futex_key *a, const struct futex_key *b)
{
	if (a->offset != b->offset)
		return COMPARE(a->offset, b->offset);
	if (a->identity.inode != b->identity.inode)
		return COMPARE(a->identity.inode, b->identity.inode);
	return COMPARE(a->identity.device, b->identity.device);
}

static int compare_waiters(const struct futex_waiter *a, const struct futex_waiter *b)
{
	const int by_key = compare_keys(&a->key, &b->key);
	if (by_key != 0)
		return by_key;
	return a->priority != b->priority ? COMPARE(b->priority, a->priority)
	                                  : COMPARE(a->arrival, b->arrival);
}

DEFINE_TREE(futex_tree, futex_waiter, link, compare_waiters)

bool futex_keys_equal(const struct futex_key *a, const struct futex_key *b)
{
	return compare_keys(a, b) == 0;
}

int futex_word_key(struct task *task, struct futex_word word, struct futex_key *out)
{
	if (!is_aligned(word.address.value, sizeof(uint32_t)))
		return -EINVAL;
	TRY(user_range_check(word.address, sizeof(uint32_t)));
	/* A shared word needs a page behind it, which a mapping past the end of its file lacks. */
	uint32_t unused;
	if (word.shared)
		TRY(futex_word_read(task, word, &unused));
	return mm_futex_key(task->mm, word.address, word.shared, out);
}

int futex_word_read(struct task *task, struct futex_word word, uint32_t *out)
{
	return copy_in(task, out, word.address, sizeof *out);
}

int futex_word_expect(struct task *task, struct futex_word word, uint32_t expected)
{
	uint32_t value;
	TRY(futex_word_read(task, word, &value));
	return value == expected ? 0 : -EAGAIN;
}

int futex_word_replace(struct task *task, struct futex_word word, uint32_t expected, uint32_t desired)
{
	uint32_t found;
	TRY(mm_compare_and_swap(task, word.address, expected, desired, &found));
	return found == expected;
}

void futex_enqueue(struct futex_waiter *waiter, const struct futex_key *key)
{
	futex_dequeue(waiter);
	waiter->key = *key;
	waiter->priority = waiter->task->attributes.scheduling.priority;
	waiter->arrival = ++kernel.futexes.arrivals;
	waiter->is_queued = true;
	RB_INSERT(futex_tree, &kernel.futexes.waiters, waiter);
}

void futex_dequeue(struct futex_waiter *waiter)
{
	if (waiter->is_queued)
		RB_REMOVE(futex_tree, &kernel.futexes.waiters, waiter);
	waiter->is_queued = false;
}

void futex_waiter_cleanup(struct futex_waiter *waiter)
{
	futex_dequeue(waiter);
	if (waiter->wish == WISH_LOCK)
		futex_nudge_first(&waiter->key);
}

struct futex_waiter *futex_first(const struct futex_key *key)
{
	struct futex_waiter before_all = {.key = *key, .priority = UINT32_MAX};
	struct futex_waiter *waiter = RB_NFIND(futex_tree, &kernel.futexes.waiters, &before_all);
	return waiter && futex_keys_equal(&waiter->key, key) ? waiter : NULL;
}

struct futex_waiter *futex_next(struct futex_waiter *waiter)
{
	struct futex_waiter *next = RB_NEXT(futex_tree, &kernel.futexes.waiters, waiter);
	return next && futex_keys_equal(&next->key, &waiter->key) ? next : NULL;
}

void futex_nudge_first(const struct futex_key *key)
{
	const struct futex_waiter *first = futex_first(key);
	if (first)
		task_wake(first->task);
}
