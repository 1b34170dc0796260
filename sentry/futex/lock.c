#include "sentry/futex/lock.h"

#include "base/fiber.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/task.h"

enum attempt {
	ATTEMPT_AGAIN, /* it blocked, so anything may have changed */
	ATTEMPT_TAKEN,
	ATTEMPT_BUSY,
};

static int take(struct futex_waiter *waiter, struct futex_word word, uint32_t value, uint32_t died)
{
	struct task *task = waiter->task;
	const bool others_wait = futex_first(&waiter->key) != waiter || futex_next(waiter);
	const uint32_t mine = task_id(task, task) | died | (others_wait ? LX_FUTEX_WAITERS : 0);
	return TRY(futex_word_replace(task, word, value, mine)) ? ATTEMPT_TAKEN : ATTEMPT_AGAIN;
}

/*
 * Looks at the word for a queued waiter. If the lock is busy, `owner` is set to who has it. An owner that is
 * gone has died if anyone was already waiting for it, and otherwise never existed.
 */
static int attempt(struct futex_waiter *waiter, struct futex_word word, struct pid **owner)
{
	struct task *task = waiter->task;
	uint32_t value;
	TRY(futex_word_read(task, word, &value));
	const int32_t tid = value & LX_FUTEX_TID_MASK;
	if (tid == 0)
		return take(waiter, word, value, value & LX_FUTEX_OWNER_DIED);
	if (tid == task_id(task, task))
		return -EDEADLK;

	const struct task *holder = task_find(task, tid);
	if (!holder || holder->life >= TASK_ZOMBIE) {
		const bool has_died = *owner || futex_first(&waiter->key) != waiter;
		return has_died ? take(waiter, word, value, LX_FUTEX_OWNER_DIED) : -ESRCH;
	}
	pid_cleanup(owner);
	*owner = pid_ref(holder->pid);
	if (value & LX_FUTEX_WAITERS)
		return ATTEMPT_BUSY;
	TRY(futex_word_replace(task, word, value, value | LX_FUTEX_WAITERS));
	return ATTEMPT_AGAIN;
}

/* The owner holds a pointer to the waiter meanwhile, so not even death may end this wait. */
static void await_grant(const struct futex_waiter *waiter)
{
	while (waiter->is_being_granted)
		fiber_park();
}

/* Each waiter watches the owner that it last saw. The first is nudged whenever the owner changes. */
static int acquire(struct futex_waiter *waiter, struct futex_word word, int64_t deadline_ns)
{
	OWNED(pid) *owner = NULL;
	int failure = 0;
	for (;;) {
		await_grant(waiter);
		if (waiter->owns_lock)
			return 0;
		TRY(failure);

		const int outcome = attempt(waiter, word, &owner);
		if (outcome == ATTEMPT_TAKEN)
			waiter->owns_lock = true;
		else if (outcome == ATTEMPT_BUSY)
			failure = wait_on(waiter->task, &owner->exits, WAIT_ANY_EVENT, deadline_ns);
		else if (outcome < 0)
			failure = outcome;
		else if (task_is_killed(waiter->task))
			failure = -ERESTARTSYS;
	}
}

/* The first waiter for a lock, or NULL; -EINVAL if the word is waited on as a plain futex. */
static int first_for_lock(const struct futex_key *key, struct futex_waiter **out)
{
	*out = futex_first(key);
	return *out && (*out)->wish != WISH_LOCK ? -EINVAL : 0;
}

int futex_lock(struct task *task, struct futex_word word, int64_t deadline_ns)
{
	struct futex_key key;
	struct futex_waiter *first;
	TRY(futex_word_key(task, word, &key));
	TRY(first_for_lock(&key, &first));

	OWNED(futex_waiter) waiter = {.task = task, .wish = WISH_LOCK};
	futex_enqueue(&waiter, &key);
	const int result = acquire(&waiter, word, deadline_ns);
	return result == -ERESTARTSYS ? -ERESTARTNOINTR : result;
}

int futex_try_lock(struct task *task, struct futex_word word)
{
	const int result = futex_lock(task, word, 0);
	return result == -ETIMEDOUT ? -EAGAIN : result;
}

/* Returns as futex_word_replace does. */
static int hand_over(struct task *task, struct futex_word word, uint32_t value, struct futex_waiter *heir)
{
	heir->is_being_granted = true;
	const int result =
	        futex_word_replace(task, word, value, task_id(heir->task, heir->task) | LX_FUTEX_WAITERS);
	heir->is_being_granted = false;
	if (result == 1) {
		heir->owns_lock = true;
		futex_dequeue(heir);
	}
	task_wake(heir->task);
	fiber_wake(heir->task->fiber);
	return result;
}

int futex_unlock(struct task *task, struct futex_word word)
{
	for (;;) {
		uint32_t value;
		TRY(futex_word_read(task, word, &value));
		if ((int32_t)(value & LX_FUTEX_TID_MASK) != task_id(task, task))
			return -EPERM;
		struct futex_key key;
		struct futex_waiter *heir;
		TRY(futex_word_key(task, word, &key));
		TRY(first_for_lock(&key, &heir));
		/* Only a word that was rewritten behind our back lets two owners unlock at once. */
		if (heir && heir->is_being_granted)
			return -EINVAL;

		const int released =
		        heir ? hand_over(task, word, value, heir) : futex_word_replace(task, word, value, 0);
		futex_nudge_first(&key);
		if (released != 0)
			return released < 0 ? released : 0;
		if (task_is_interrupted(task))
			return -ERESTARTNOINTR;
	}
}

int futex_wait_then_lock(struct task *task, struct futex_wait wait, struct futex_word lock,
                         int64_t deadline_ns)
{
	OWNED(futex_waiter) waiter = {.task = task, .wish = WISH_REQUEUE_TO_LOCK};
	struct futex_key key;
	TRY(futex_word_key(task, lock, &waiter.lock_key));
	TRY(futex_word_key(task, wait.word, &key));
	if (futex_keys_equal(&key, &waiter.lock_key))
		return -EINVAL;

	int result = futex_wait_as(&waiter, wait, deadline_ns);
	if (result < 0)
		return result == -ERESTARTSYS ? -ERESTARTNOINTR : result;
	/* Once it has been moved, the first word is of no use for starting over. */
	result = acquire(&waiter, lock, deadline_ns);
	return result == -ERESTARTSYS ? -EAGAIN : result;
}

int futex_requeue_to_lock(struct task *task, const struct futex_transfer *transfer, uint32_t expected)
{
	struct futex_key from, to;
	TRY(futex_word_key(task, transfer->first, &from));
	TRY(futex_word_key(task, transfer->second, &to));
	if (transfer->first_limit != 1 || transfer->second_limit < 0 || futex_keys_equal(&from, &to))
		return -EINVAL;
	TRY(futex_word_expect(task, transfer->first, expected));

	int moved = 0;
	for (struct futex_waiter *waiter; moved <= transfer->second_limit && (waiter = futex_first(&from));
	     moved++) {
		if (waiter->wish != WISH_REQUEUE_TO_LOCK || !futex_keys_equal(&waiter->lock_key, &to))
			return -EINVAL;
		waiter->wish = WISH_LOCK;
		futex_enqueue(waiter, &to);
		task_wake(waiter->task);
	}
	return moved;
}
