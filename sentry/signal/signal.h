/*
 * Sending and masking signals. Nothing here blocks or checks permission. Signal numbers are valid: callers
 * check those that come from the workload. A signal to a task or process that has exited is dropped.
 */
#pragma once

#include "sentry/signal/state.h"

struct cred;
struct process;
struct process_group;
struct task;

static inline bool signal_is_valid(int64_t number)
{
	return number >= 1 && number <= LX_SIGNAL_MAX;
}

/* Signals from the kernel itself (SI_KERNEL). `group` may be NULL. */
void signal_task(struct task *task, int number);
void signal_process(struct process *process, int number);
void signal_group(struct process_group *group, int number);
/* The same for a process that has used up some processor time. A running task takes it, if one can. */
void signal_for_cpu_time(struct process *process, int number);

/* A signal that a task's own call earns it, such as SIGPIPE or SIGXFSZ: SI_USER, with itself as sender. */
void signal_self(struct task *task, int number);

/*
 * The general forms. Ids in `info` are as the receiver sees them. They fail with -EAGAIN if a real-time
 * signal would pass RLIMIT_SIGPENDING.
 */
MUST_CHECK int signal_send_task(struct task *task, const struct lx_siginfo *info);
MUST_CHECK int signal_send_process(struct process *process, const struct lx_siginfo *info);

/* A siginfo that names `sender`, by the ids that `receiver` knows it by. */
struct lx_siginfo signal_info_from(const struct task *sender, const struct task *receiver, int number,
                                   int code);

/* For a fault or a seccomp trap of the calling task: if the signal is blocked or ignored, it kills. */
void signal_force(struct task *task, const struct lx_siginfo *info);

/*
 * Makes pending an entry that the caller owns, that is not pending, and whose `info` and `dequeued` are set.
 * It goes to `task`, or to the process if that is NULL. Returns false if the signal was dropped as ignored.
 * An entry that is discarded later just stops being pending, with no callback.
 */
bool signal_send_queued(struct process *process, struct task *task, struct queued_signal *entry);
/* Withdraws the entry if it is pending. Call it before freeing the entry. */
void signal_cancel_queued(struct queued_signal *entry);

/* Whether kill(2) by `sender` may reach `target`. */
bool signal_is_permitted(const struct task *sender, const struct task *target, int number);

/* For a terminal, before it raises SIGTTIN or SIGTTOU. */
bool signal_is_blocked_or_ignored(const struct task *task, int number);

/* For /proc: the signals whose action is SIG_IGN, those with a handler, and the user's queued signals. */
lx_sigset signals_ignored(const struct process *process);
lx_sigset signals_caught(const struct process *process);
uint64_t signals_queued_for_user(const struct task *task);

/* Sets the calling task's mask. */
void signal_mask_set(struct task *task, lx_sigset blocked);

/*
 * The temporary mask of ppoll and the like: reads it from the workload and applies it, unless the address is
 * null. There is nothing to undo. The old mask is back when the syscall has returned; if it returns -EINTR or
 * a restart code, a signal that the temporary mask lets through is delivered first.
 */
MUST_CHECK int signal_mask_during_call(struct task *task, guest_addr mask_addr, uint64_t mask_size);
