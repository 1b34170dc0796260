/* System V semaphores: making a set, operating on it, and undoing that at exit. */
#include "sentry/ipc/semaphore.h"

#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"

/* Returned in place of an errno by an operation that cannot be done yet. */
#define MUST_WAIT 1
/*
 * Each call that goes through can send all the waiting ones round again, so one change gets only so much
 * work.
 */
#define MAX_RETRIED_OPERATIONS 65536

struct sem_undo {
	uint32_t references;
	LIST_HEAD(, adjustments) adjustments;
};

static void queue_leave(struct semaphore_call *call)
{
	if (call->queue)
		TAILQ_REMOVE(call->queue, call, link);
	call->queue = NULL;
}

static void finish_waiting(struct semaphore_call *call, int result)
{
	queue_leave(call);
	call->result = result;
	task_wake(call->task);
}

static void queue_abandon(struct semaphore_calls *queue)
{
	struct semaphore_call *call, *next;
	TAILQ_FOREACH_SAFE (call, queue, link, next)
		finish_waiting(call, -EIDRM);
}

static void adjustments_free(struct adjustments *adjustments)
{
	LIST_REMOVE(adjustments, set_link);
	LIST_REMOVE(adjustments, undo_link);
	memory_free(adjustments);
}

static void set_removed(struct ipc_object *object)
{
	struct semaphore_set *set = semaphore_set_of(object);
	for (uint32_t i = 0; i < set->count; i++) {
		queue_abandon(&set->semaphores[i].needing_zero);
		queue_abandon(&set->semaphores[i].needing_more);
	}
	struct adjustments *adjustments, *next;
	LIST_FOREACH_SAFE (adjustments, &set->adjustments, set_link, next)
		adjustments_free(adjustments);
	object->table->total_size -= set->count;
}

static void set_free(struct ipc_object *object)
{
	struct semaphore_set *set = semaphore_set_of(object);
	for (uint32_t i = 0; i < set->count; i++)
		pid_cleanup(&set->semaphores[i].last_user);
	memory_free(set);
}

const struct ipc_kind semaphore_set_kind = {.removed = set_removed, .free = set_free};

int semaphore_set_get(struct task *task, int32_t key, int32_t count, uint32_t flags)
{
	struct ipc_namespace *ipc = task_ipc_namespace(task);
	struct ipc_table *table = &ipc->semaphore_sets;
	if (count < 0 || count > ipc->limits.semmsl)
		return -EINVAL;
	struct ipc_object *object;
	TRY(ipc_table_find_key(table, key, flags, &object));
	if (object) {
		TRY((uint32_t)count > semaphore_set_of(object)->count
		            ? -EINVAL
		            : ipc_object_check(object, task->cred, flags));
		return object->id;
	}

	if (count == 0)
		return -EINVAL;
	if (table->total_size + (uint64_t)count > (uint64_t)ipc->limits.semmns)
		return -ENOSPC;
	TRY(ipc_table_check_room(table, (uint64_t)ipc->limits.semmni));
	struct semaphore_set *set = memory_alloc(sizeof *set + (size_t)count * sizeof set->semaphores[0]);
	if (!set)
		return -ENOMEM;
	TAILQ_INIT(&set->changed);
	for (int32_t i = 0; i < count; i++) {
		TAILQ_INIT(&set->semaphores[i].needing_zero);
		TAILQ_INIT(&set->semaphores[i].needing_more);
	}
	set->count = (uint32_t)count;
	table->total_size += set->count;
	return ipc_table_add(table, &set->object, task->cred, key, flags);
}

static int check_operation(const struct semaphore_set *set, const struct semaphore_call *call,
                           const struct lx_sembuf *operation)
{
	const int32_t value = set->semaphores[operation->index].value + operation->change;
	if (operation->change == 0 ? value != 0 : value < 0)
		return operation->flags & LX_IPC_NOWAIT ? -EAGAIN : MUST_WAIT;
	if (value > LX_SEMVMX)
		return -ERANGE;
	if (call->adjustments && (operation->flags & LX_SEM_UNDO)) {
		const int32_t adjustment = call->adjustments->values[operation->index] - operation->change;
		if (adjustment < INT16_MIN || adjustment > INT16_MAX)
			return -ERANGE;
	}
	return 0;
}

/* `direction` is 1, or -1 to take the operation back. */
static void apply(struct semaphore_set *set, struct semaphore_call *call, const struct lx_sembuf *operation,
                  int direction)
{
	const int32_t change = operation->change * direction;
	set->semaphores[operation->index].value += change;
	if (call->adjustments && (operation->flags & LX_SEM_UNDO)) {
		int16_t *adjustment = &call->adjustments->values[operation->index];
		*adjustment = (int16_t)(*adjustment - change);
	}
}

/* Does all of the call's operations or none. */
static int attempt(struct semaphore_set *set, struct semaphore_call *call)
{
	for (size_t done = 0; done < call->count; done++) {
		const int result = check_operation(set, call, &call->operations[done]);
		if (result != 0) {
			call->blocked_at = &call->operations[done];
			while (done > 0)
				apply(set, call, &call->operations[--done], -1);
			return result;
		}
		apply(set, call, &call->operations[done], 1);
	}
	for (size_t i = 0; i < call->count; i++)
		ipc_remember_pid(&set->semaphores[call->operations[i].index].last_user,
		                 call->task->process->pid);
	set->operation_time = ipc_now();
	return 0;
}

/* After an attempt that must wait. A call that stays in its queue keeps its place. */
static void queue_join(struct semaphore_set *set, struct semaphore_call *call)
{
	const struct lx_sembuf *blocked_at = call->blocked_at;
	int32_t earlier_change = 0;
	for (const struct lx_sembuf *operation = call->operations; operation < blocked_at; operation++)
		earlier_change += operation->index == blocked_at->index ? operation->change : 0;

	struct semaphore *semaphore = &set->semaphores[blocked_at->index];
	const bool needs_zero = blocked_at->change == 0 && earlier_change == 0;
	struct semaphore_calls *queue = needs_zero ? &semaphore->needing_zero : &semaphore->needing_more;
	if (queue == call->queue)
		return;
	queue_leave(call);
	call->queue = queue;
	if (call->alters)
		TAILQ_INSERT_TAIL(queue, call, link);
	else
		TAILQ_INSERT_HEAD(queue, call, link);
}

static bool may_retry(const struct semaphore_set *set)
{
	return set->retried_operations < MAX_RETRIED_OPERATIONS;
}

/* True if the call has been carried out. */
static bool retry(struct semaphore_set *set, struct semaphore_call *call)
{
	set->retried_operations += call->count;
	const int result = attempt(set, call);
	if (result == MUST_WAIT)
		queue_join(set, call);
	else
		finish_waiting(call, result);
	return result == 0;
}

void semaphore_note_change(struct semaphore_set *set, uint32_t index)
{
	struct semaphore *semaphore = &set->semaphores[index];
	if (!semaphore->has_changed)
		TAILQ_INSERT_TAIL(&set->changed, semaphore, changed_link);
	semaphore->has_changed = true;

	/* Those that only look see this state before another call can end it. */
	struct semaphore_call *call, *next;
	TAILQ_FOREACH_SAFE (call, &semaphore->needing_zero, link, next) {
		if (semaphore->value != 0 || call->alters || !may_retry(set))
			break;
		retry(set, call);
	}
}

static void changes_note(struct semaphore_set *set, const struct semaphore_call *call)
{
	for (size_t i = 0; i < call->count; i++)
		if (call->operations[i].change != 0)
			semaphore_note_change(set, call->operations[i].index);
}

static struct semaphore_calls *queue_with_a_chance(struct semaphore *semaphore)
{
	return semaphore->value == 0 ? &semaphore->needing_zero : &semaphore->needing_more;
}

void semaphore_set_resume(struct semaphore_set *set)
{
	for (struct semaphore *semaphore; (semaphore = TAILQ_FIRST(&set->changed));) {
		TAILQ_REMOVE(&set->changed, semaphore, changed_link);
		semaphore->has_changed = false;
		struct semaphore_calls *queue = queue_with_a_chance(semaphore);
		struct semaphore_call *call, *next;
		TAILQ_FOREACH_SAFE (call, queue, link, next) {
			if (!may_retry(set))
				task_wake(call->task);
			else if (retry(set, call))
				changes_note(set, call);
			if (queue != queue_with_a_chance(semaphore))
				break;
		}
	}
	set->retried_operations = 0;
}

static int undo_ensure(struct process *process)
{
	if (process->sem_undo)
		return 0;
	process->sem_undo = memory_new(struct sem_undo);
	if (!process->sem_undo)
		return -ENOMEM;
	process->sem_undo->references = 1;
	return 0;
}

/* A value that an adjustment would take out of range stops at the bound. */
static void undo_unref(struct sem_undo *undo, struct pid *by)
{
	if (--undo->references > 0)
		return;
	struct adjustments *adjustments, *next;
	LIST_FOREACH_SAFE (adjustments, &undo->adjustments, undo_link, next) {
		struct semaphore_set *set = adjustments->set;
		for (uint32_t i = 0; i < set->count; i++) {
			struct semaphore *semaphore = &set->semaphores[i];
			if (adjustments->values[i] == 0)
				continue;
			semaphore->value = MIN(MAX(semaphore->value + adjustments->values[i], 0), LX_SEMVMX);
			ipc_remember_pid(&semaphore->last_user, by);
		}
		for (uint32_t i = 0; i < set->count; i++)
			if (adjustments->values[i] != 0)
				semaphore_note_change(set, i);
		adjustments_free(adjustments);
		set->operation_time = ipc_now();
		semaphore_set_resume(set);
	}
	memory_free(undo);
}

int sem_undo_share(struct process *parent, struct process *child)
{
	TRY(undo_ensure(parent));
	parent->sem_undo->references++;
	child->sem_undo = parent->sem_undo;
	return 0;
}

void sem_undo_release(struct process *process)
{
	if (process->sem_undo)
		undo_unref(TAKE(process->sem_undo), process->pid);
}

static int find_adjustments(struct process *process, struct semaphore_set *set, struct adjustments **out)
{
	TRY(undo_ensure(process));
	struct adjustments *adjustments;
	LIST_FOREACH (adjustments, &process->sem_undo->adjustments, undo_link) {
		if (adjustments->set == set)
			break;
	}
	if (!adjustments) {
		adjustments = memory_alloc(sizeof *adjustments + set->count * sizeof adjustments->values[0]);
		if (!adjustments)
			return -ENOMEM;
		adjustments->set = set;
		LIST_INSERT_HEAD(&set->adjustments, adjustments, set_link);
		LIST_INSERT_HEAD(&process->sem_undo->adjustments, adjustments, undo_link);
	}
	*out = adjustments;
	return 0;
}

/* For a waiter that a resume had no time for. */
static void retry_alone(struct semaphore_set *set, struct semaphore_call *call)
{
	if (retry(set, call))
		changes_note(set, call);
	semaphore_set_resume(set);
}

/* The set is touched only while the call is in a queue, which it leaves when the set is removed. */
static int wait_for_turn(struct semaphore_set *set, struct semaphore_call *call, int64_t deadline_ns)
{
	/* Another thread may give up the process's adjustments meanwhile. */
	struct sem_undo *undo = call->adjustments ? call->task->process->sem_undo : NULL;
	if (undo)
		undo->references++;

	queue_join(set, call);
	while (call->queue) {
		const int result = task_block(call->task, deadline_ns);
		if (result < 0 && call->queue)
			finish_waiting(call, result == -ETIMEDOUT ? -EAGAIN : -EINTR);
		else if (call->queue)
			retry_alone(set, call);
	}

	if (undo)
		undo_unref(undo, call->task->process->pid);
	return call->result;
}

int semaphore_set_operate(struct task *task, int32_t id, const struct lx_sembuf *operations, size_t count,
                          int64_t deadline_ns)
{
	struct ipc_object *object;
	TRY(ipc_table_get(&task_ipc_namespace(task)->semaphore_sets, task->cred, id, 0, &object));
	struct semaphore_set *set = semaphore_set_of(object);

	struct semaphore_call call = {.task = task, .operations = operations, .count = count};
	bool undoes = false;
	for (size_t i = 0; i < count; i++) {
		if (operations[i].index >= set->count)
			return -EFBIG;
		call.alters |= operations[i].change != 0;
		undoes |= (operations[i].flags & LX_SEM_UNDO) != 0;
	}
	TRY(ipc_object_check(object, task->cred, call.alters ? IPC_WRITE : IPC_READ));
	if (undoes)
		TRY(find_adjustments(task->process, set, &call.adjustments));

	if (TRY(attempt(set, &call)) == MUST_WAIT)
		return wait_for_turn(set, &call, deadline_ns);
	changes_note(set, &call);
	semaphore_set_resume(set);
	return 0;
}
