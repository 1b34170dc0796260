/* An IPC namespace: System V message queues, semaphores and shared memory, and POSIX message queues. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/owned.h"

struct ipc_namespace;
struct namespace;
struct process;
struct task;
struct text;
struct user_namespace;

/* Empty, with one reference, which namespace_unref drops. */
MUST_CHECK int ipc_namespace_new(struct user_namespace *owner, struct ipc_namespace **out);
/* The embedded struct namespace is the first member, so a cast converts too. */
struct namespace *ipc_namespace_base(struct ipc_namespace *ipc);
struct ipc_namespace *ipc_namespace_of(struct namespace *base);

/* /proc/sys/kernel/{msg*,sem,shm*} and /proc/sys/fs/mqueue. Any value that is not negative may be stored. */
struct ipc_limits {
	uint64_t shmmax, shmall, shmmni;
	int32_t msgmax, msgmnb, msgmni;
	int32_t semmsl, semmns, semopm, semmni;
	int32_t msg_next_id, sem_next_id, shm_next_id; /* or -1 */
	int32_t queues_max, msg_max, msgsize_max, msg_default, msgsize_default;
};

struct ipc_limits *ipc_namespace_limits(struct ipc_namespace *ipc);

/* /proc/sysvipc/{msg,sem,shm} of the reader's namespace. */
void message_queues_print(struct task *reader, struct text *text);
void semaphore_sets_print(struct task *reader, struct text *text);
void shared_segments_print(struct task *reader, struct text *text);

/* A process's SEM_UNDO adjustments, in `process->sem_undo`, which starts as NULL. */
struct sem_undo;

/* For a new process made with CLONE_SYSVSEM. */
MUST_CHECK int sem_undo_share(struct process *parent, struct process *child);
/* At the exit of a process, at unshare(CLONE_SYSVSEM) and on leaving an IPC namespace. Does not block. */
void sem_undo_release(struct process *process);
