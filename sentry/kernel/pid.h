/* Process ids, and the namespaces that number them. Numbers from the workload are distrusted. */
#pragma once

#include "sentry/kernel/wait.h"
#include "sentry/namespace/namespace.h"

#define PID_NAMESPACE_MAX_DEPTH 32
#define PID_MAX_LOWEST 301
#define PID_MAX_HIGHEST (4 * 1024 * 1024)

struct user_namespace;

struct pid_number {
	int32_t value;
	struct pid_namespace *namespace;
	struct pid *pid;
	RB_ENTRY(pid_number) link;
};

/*
 * The identity of a task, and of the process, group and session that are named after it. Its numbers can be
 * reused once it names none of the four, but a reference never comes to name anything else.
 */
struct pid {
	uint32_t references;
	uint64_t serial; /* never reused */
	struct task *task;
	struct process *process;
	struct process_group *group;
	struct session *session;
	struct wait_queue exits; /* woken when the task or process exits, and when it is reaped */
	bool is_listed;          /* lookups find it */
	uint32_t depth;
	struct pid_number numbers[]; /* one for each namespace, from the root's down to that at `depth` */
};

struct pid_namespace {
	struct namespace namespace;
	struct pid_namespace *parent;
	uint32_t depth;
	RB_HEAD(pid_tree, pid_number) numbers;
	int32_t last_number;
	uint32_t task_count;  /* here and beneath, zombies included */
	struct process *init; /* NULL before it is forked and after it is reaped */
	bool is_dying;        /* its init has exited, so it takes no new process */
};

struct pid *pid_ref(struct pid *pid);
void pid_unref(struct pid *pid);
DEFINE_OWNED(pid, pid_unref)

/* 0 if `pid` is NULL, or has no number in that namespace, or in the viewer's. */
int32_t pid_number_in(const struct pid_namespace *namespace, const struct pid *pid);
int32_t pid_number(const struct task *viewer, const struct pid *pid);

/* Borrowed, or NULL. */
struct pid *pid_find(struct pid_namespace *namespace, int32_t number);
/* The one with the lowest number that is at least `number`, or NULL. */
struct pid *pid_find_from(struct pid_namespace *namespace, int32_t number);

/* Visits each pid in a namespace, in order. The body must not block. Any of `pid->task` etc. may be NULL. */
#define PID_FOR_EACH(pid, namespace)                                                                         \
	for ((pid) = pid_find_from(namespace, 1); (pid);                                                     \
	     (pid) = pid_find_from(namespace, pid_number_in(namespace, pid) + 1))

/* The namespace that the task lives in, as opposed to the one that its children will. */
struct pid_namespace *task_pid_namespace(const struct task *task);

/* A NULL `parent` makes the root. Fails with -ENOSPC past PID_NAMESPACE_MAX_DEPTH. */
MUST_CHECK int pid_namespace_new(struct user_namespace *owner, struct pid_namespace *parent,
                                 struct pid_namespace **out);
/* Whether `inner` is `outer`, or lies beneath it. */
bool pid_namespace_contains(const struct pid_namespace *outer, const struct pid_namespace *inner);

/*
 * Makes a listed pid. The first `wanted_count` namespaces, from `namespace` upwards, get the numbers in
 * `wanted`. Give it a task or call pid_unlist_if_unused before dropping it.
 */
MUST_CHECK int pid_new(struct pid_namespace *namespace, const int32_t *wanted, size_t wanted_count,
                       struct pid **out);
/* Frees the numbers for reuse if the pid names nothing. */
void pid_unlist_if_unused(struct pid *pid);
