/* The inside of a System V semaphore set, for semop and semctl. */
#pragma once

#include "sentry/ipc/system_v.h"

struct semaphore {
	int32_t value;
	struct pid *last_user;
};

/* What one process's exit adds to each semaphore of one set. */
struct adjustments {
	struct semaphore_set *set;
	LIST_ENTRY(adjustments) set_link;
	LIST_ENTRY(adjustments) undo_link;
	int16_t values[];
};

/* One semop call. Whoever makes it possible carries it out, so that no passing state is missed. */
struct semaphore_call {
	struct task *task;
	const struct lx_sembuf *operations;
	size_t count;
	struct adjustments *adjustments;    /* NULL if no operation has SEM_UNDO */
	const struct lx_sembuf *blocked_at; /* the operation that has to wait */
	bool alters;
	bool is_waiting;
	int result;
	TAILQ_ENTRY(semaphore_call) link;
};

struct semaphore_set {
	struct ipc_object object;
	int64_t operation_time;
	TAILQ_HEAD(, semaphore_call) waiting; /* those that only wait for zero come first */
	LIST_HEAD(, adjustments) adjustments;
	uint32_t count;
	struct semaphore semaphores[];
};

static inline struct semaphore_set *semaphore_set_of(struct ipc_object *object)
{
	return CONTAINER_OF(object, struct semaphore_set, object);
}

/* After values have changed: carries out the waiting calls that now can be. */
void semaphore_set_resume(struct semaphore_set *set);
