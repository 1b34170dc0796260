/* The inside of a System V semaphore set, for semop and semctl. */
#pragma once

#include "sentry/ipc/system_v.h"

TAILQ_HEAD(semaphore_calls, semaphore_call);

/* A call waits on the one semaphore that stopped it, so a change costs nothing for the others' waiters. */
struct semaphore {
	int32_t value;
	bool has_changed; /* and so is on its set's list */
	struct pid *last_user;
	struct semaphore_calls needing_zero; /* those that alter nothing come first */
	struct semaphore_calls needing_more;
	TAILQ_ENTRY(semaphore) changed_link;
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
	struct semaphore_calls *queue;      /* NULL unless it waits */
	bool alters;
	int result;
	TAILQ_ENTRY(semaphore_call) link;
};

struct semaphore_set {
	struct ipc_object object;
	int64_t operation_time;
	uint64_t retried_operations; /* since it last resumed */
	TAILQ_HEAD(, semaphore) changed;
	LIST_HEAD(, adjustments) adjustments;
	uint32_t count;
	struct semaphore semaphores[];
};

static inline struct semaphore_set *semaphore_set_of(struct ipc_object *object)
{
	return CONTAINER_OF(object, struct semaphore_set, object);
}

/*
 * After values have changed: note each, then resume, which carries out the waiting calls that now can be. If
 * that takes long, it wakes the rest to try for themselves.
 */
void semaphore_note_change(struct semaphore_set *set, uint32_t index);
void semaphore_set_resume(struct semaphore_set *set);
