/* The robust list: the locks that a task holds, to be marked and handed on if it dies holding them. */
#include "sentry/futex/futex.h"
#include "sentry/futex/queue.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"

#define LINK_INHERITS_PRIORITY 1ULL
/* Another thread could keep changing the word for ever. */
#define MARK_MAX_ATTEMPTS 64

static guest_addr link_target(uint64_t link)
{
	return GUEST_ADDR(link & ~LINK_INHERITS_PRIORITY);
}

static void wake_heir(struct task *task, struct futex_word word, uint64_t link)
{
	struct futex_key key;
	if (!(link & LINK_INHERITS_PRIORITY))
		futex_wake_one(task, word.address);
	else if (futex_word_key(task, word, &key) == 0)
		futex_nudge_first(&key);
}

static int release_entry(struct task *task, uint64_t link, int64_t word_offset, bool is_pending)
{
	const struct futex_word word = {GUEST_OFFSET(link_target(link), (uint64_t)word_offset), true};
	if (word.address.value % sizeof(uint32_t) != 0)
		return -EINVAL;

	for (int attempt = 0; attempt < MARK_MAX_ATTEMPTS; attempt++) {
		uint32_t value;
		TRY(futex_word_read(task, word, &value));
		const int32_t owner = value & LX_FUTEX_TID_MASK;
		/* It died between releasing the word and waking a waiter. */
		if (owner == 0 && is_pending)
			wake_heir(task, word, link);
		if (owner != task_id(task, task))
			return 0;

		const uint32_t waiters = value & LX_FUTEX_WAITERS;
		if (!TRY(futex_word_replace(task, word, value, waiters | LX_FUTEX_OWNER_DIED)))
			continue;
		if (waiters)
			wake_heir(task, word, link);
		return 0;
	}
	return -EAGAIN;
}

static int release_list(struct task *task, guest_addr head_addr)
{
	struct lx_robust_list_head head;
	TRY(copy_in(task, &head, head_addr, sizeof head));

	uint64_t link = head.first;
	for (int i = 0; i < LX_ROBUST_LIST_LIMIT && link_target(link).value != head_addr.value; i++) {
		/* Whoever gets the lock may reuse its link at once. */
		uint64_t next = 0;
		const int followed = copy_in(task, &next, link_target(link), sizeof next);
		if (link_target(link).value != link_target(head.pending).value)
			TRY(release_entry(task, link, head.word_offset, false));
		TRY(followed);
		link = next;
	}
	return link_target(head.pending).value ? release_entry(task, head.pending, head.word_offset, true)
	                                       : 0;
}

void futex_release_all(struct task *task)
{
	const guest_addr head_addr = task->attributes.robust_list;
	task->attributes.robust_list = GUEST_ADDR(0);
	if (head_addr.value)
		IGNORE(release_list(task, head_addr));
}
