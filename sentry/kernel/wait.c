#include "sentry/kernel/wait.h"

#include "sentry/kernel/lifecycle.h"

void wait_queue_add(struct wait_queue *queue, struct waiter *waiter)
{
	CHECK(!waiter->queue);
	if (TAILQ_EMPTY(&queue->waiters))
		TAILQ_INIT(&queue->waiters);
	TAILQ_INSERT_TAIL(&queue->waiters, waiter, link);
	waiter->queue = queue;
}

void wait_queue_remove(struct waiter *waiter)
{
	if (!waiter->queue)
		return;
	TAILQ_REMOVE(&waiter->queue->waiters, waiter, link);
	waiter->queue = NULL;
}

void waiter_cleanup(struct waiter *waiter)
{
	wait_queue_remove(waiter);
}

bool wait_queue_is_empty(const struct wait_queue *queue)
{
	return TAILQ_EMPTY(&queue->waiters);
}

static void waiter_wake(struct waiter *waiter, uint32_t events)
{
	if (waiter->callback)
		waiter->callback(waiter, events);
	else
		task_wake(waiter->task);
}

void wait_queue_wake(struct wait_queue *queue, uint32_t events)
{
	struct waiter *waiter;
	struct waiter *next;
	TAILQ_FOREACH_SAFE (waiter, &queue->waiters, link, next) {
		if (waiter->events & events)
			waiter_wake(waiter, events);
	}
}

void wait_queue_close(struct wait_queue *queue)
{
	struct waiter *waiter;
	while ((waiter = TAILQ_FIRST(&queue->waiters))) {
		wait_queue_remove(waiter);
		waiter_wake(waiter, WAIT_ANY_EVENT);
	}
}

static bool task_is_blocked(const struct task *task)
{
	return task->activity == TASK_BLOCKED || task->activity == TASK_BLOCKED_KILLABLE;
}

void task_wake(struct task *task)
{
	task->was_woken = true;
	if (task_is_blocked(task))
		task_resume(task);
}

bool task_is_killed(const struct task *task)
{
	return task->killed;
}

bool task_is_interrupted(const struct task *task)
{
	return task->killed || task->must_stop || task->must_trap || task->signals.is_chosen;
}

struct block_timeout {
	struct timer timer;
	struct task *task;
	bool has_expired;
};

static void block_timeout_expired(struct timer *timer)
{
	struct block_timeout *timeout = CONTAINER_OF(timer, struct block_timeout, timer);
	timeout->has_expired = true;
	if (task_is_blocked(timeout->task))
		task_resume(timeout->task);
}

/*
 * A wake-up outranks the other reasons, so that the caller looks at its condition once more: wait4 must
 * return the child whose SIGCHLD came along with the wake-up.
 */
static int block_as(struct task *task, enum task_activity activity, int64_t deadline_ns)
{
	const bool is_killable = activity == TASK_BLOCKED_KILLABLE;
	const int interrupted = is_killable ? -EINTR : -ERESTARTSYS;
	if (deadline_ns != DEADLINE_NEVER && deadline_ns <= monotonic_now_ns())
		return -ETIMEDOUT;
	if (is_killable ? task_is_killed(task) : task_is_interrupted(task))
		return interrupted;

	struct block_timeout timeout = {.timer.expired = block_timeout_expired, .task = task};
	if (deadline_ns != DEADLINE_NEVER)
		timer_arm(&timeout.timer, deadline_ns);
	task->was_woken = false;
	task_suspend(task, activity);
	timer_cancel(&timeout.timer);

	if (task->was_woken)
		return 0;
	if (timeout.has_expired)
		return -ETIMEDOUT;
	return task_is_interrupted(task) ? interrupted : 0;
}

int task_block(struct task *task, int64_t deadline_ns)
{
	return block_as(task, TASK_BLOCKED, deadline_ns);
}

int task_block_killable(struct task *task, int64_t deadline_ns)
{
	return block_as(task, TASK_BLOCKED_KILLABLE, deadline_ns);
}

int wait_on(struct task *task, struct wait_queue *queue, uint32_t events, int64_t deadline_ns)
{
	OWNED(waiter) waiter = {.events = events, .task = task};
	wait_queue_add(queue, &waiter);
	return task_block(task, deadline_ns);
}

int wait_on_killable(struct task *task, struct wait_queue *queue, uint32_t events, int64_t deadline_ns)
{
	OWNED(waiter) waiter = {.events = events, .task = task};
	wait_queue_add(queue, &waiter);
	return task_block_killable(task, deadline_ns);
}

long task_restart_with(struct task *task, const struct restart_block *block)
{
	task->restart = *block;
	return -ERESTART_RESTARTBLOCK;
}
