/*
 * Containers: the processes that descend from those started in one root. A process never changes container,
 * whatever namespaces it enters, and leaves it when its last task has exited.
 */
#pragma once

#include "sentry/kernel/process.h"

struct container {
	uint32_t references; /* it holds one itself, until container_end */
	char *id;
	LIST_ENTRY(container) link;
	struct namespace_set *namespaces; /* what a process from outside starts in; NULL once it is ending */
	struct limit_group *limits;       /* counted */
	LIST_HEAD(, process) processes;
	struct process *first;     /* counted; NULL if it was made empty, and once it is ending */
	struct wait_queue changes; /* woken when a process leaves, and when any of the fields below changes */

	bool is_from_engine;
	bool denies_fuse;
	bool is_built;     /* its mounts are complete */
	bool awaits_start; /* its first process has found its program, and may not yet execute it */
	bool is_paused;
	int start_error; /* why its first process could not execute its program */
};

#define CONTAINER_FOR_EACH_PROCESS(process, container)                                                       \
	LIST_FOREACH (process, &(container)->processes, container_link)

/* Takes its own references. Fails with -EEXIST if the id is taken. */
MUST_CHECK int container_new(const char *id, struct namespace_set *namespaces, struct limit_group *limits,
                             struct container **out);
struct container *container_ref(struct container *container);
void container_unref(struct container *container);
DEFINE_OWNED(container, container_unref)

/* Borrowed, or NULL. One that is ending is not found. */
struct container *container_find(const char *id);

void container_join(struct container *container, struct process *process);
void container_leave(struct process *process);

/* Blocks a fiber, which need not be a task's, until `changes` is woken. */
void container_await_change(struct container *container);
void container_announce_change(struct container *container);

/* Blocks until none of its tasks is in workload code, or it is resumed. */
void container_pause(struct container *container);
void container_resume(struct container *container);

/* Kills its processes, and blocks until they have exited. */
void container_end(struct container *container);
