/* What sentry/kernel, the signal syscalls and the files of sentry/signal need beyond sending. */
#pragma once

#include "sentry/kernel/process.h"
#include "sentry/signal/signal.h"

#define SIGNALS_ALL UINT64_MAX
#define SIGNALS_UNCATCHABLE (LX_SIGNAL_BIT(LX_SIGKILL) | LX_SIGNAL_BIT(LX_SIGSTOP))
#define SIGNALS_STOPPING                                                                                     \
	(LX_SIGNAL_BIT(LX_SIGSTOP) | LX_SIGNAL_BIT(LX_SIGTSTP) | LX_SIGNAL_BIT(LX_SIGTTIN) |                 \
	 LX_SIGNAL_BIT(LX_SIGTTOU))

/* queue.c */

void signal_queue_init(struct signal_queue *queue);
/* Adds a copy of `info`, charged to the receiver's user. Fails with -EAGAIN. */
MUST_CHECK int signal_queue_add(struct signal_queue *queue, const struct task *receiver,
                                const struct lx_siginfo *info);
void signal_queue_add_entry(struct signal_queue *queue, struct queued_signal *entry);
/* Removes the most urgent of the `wanted` signals. False if none is pending. */
bool signal_queue_take(struct signal_queue *queue, lx_sigset wanted, struct lx_siginfo *out);
void signal_queue_discard(struct signal_queue *queue, lx_sigset unwanted);

/* action.c */

enum signal_effect {
	EFFECT_NONE,
	EFFECT_HANDLER,
	EFFECT_STOP,
	EFFECT_TERMINATE,
	EFFECT_DUMP_CORE,
};

enum signal_effect signal_effect_on(const struct process *process, int number);

/* A copy of `original`, or with NULL the defaults. */
MUST_CHECK int signal_actions_new(const struct signal_actions *original, struct signal_actions **out);
struct signal_actions *signal_actions_ref(struct signal_actions *actions);
void signal_actions_unref(struct signal_actions *actions);
/* Ignored signals stay so, and all others get their default. */
void signal_actions_drop_handlers(struct signal_actions *actions);
/* sigaction, for a signal that can be caught. */
void signal_action_set(struct process *process, int number, const struct lx_sigaction *action);
MUST_CHECK int signals_reset_for_exec(struct task *task);

/* pending.c: which task takes which signal */

void task_signals_init(struct task_signals *signals);
lx_sigset signals_pending_for(const struct task *task);
/* Whether the task would take the signal now. */
bool task_wants_signal(const struct task *task, int number);
void task_choose_for_signals(struct task *task);
/* Makes the calling task the chosen one if it can take a pending signal, and otherwise not. */
void signals_reconsider(struct task *task);
/* Leaves these of the process's pending signals to its other tasks. */
void signals_pass_on(struct task *task, lx_sigset signals);
/* Removes a pending signal of the task's, or else of its process's. */
bool signal_take(struct task *task, lx_sigset wanted, struct lx_siginfo *out);
/* Blocks. sigtimedwait: returns the number, -EAGAIN at the deadline, or -EINTR. */
MUST_CHECK int signal_await(struct task *task, lx_sigset wanted, int64_t deadline_ns, struct lx_siginfo *out);
void process_discard_signals(struct process *process, lx_sigset unwanted);
/* Ends the temporary mask of signal_mask_during_call. */
void signal_mask_restore(struct task *task);

/* send.c */

enum signal_scope {
	SCOPE_TASK,
	SCOPE_PROCESS,
	SCOPE_GROUP,
	SCOPE_EVERYONE,
};

/* A signal from the workload. */
struct signal_request {
	struct task *sender;
	struct lx_siginfo info; /* number 0 only checks; any other may be invalid */
	bool names_sender;      /* the sender's ids are to be filled in */
};

/* Checks permission and sends, as kill(2) does. `pid` names the receiver, and may be NULL. */
MUST_CHECK int signal_request_send(const struct signal_request *request, enum signal_scope scope,
                                   const struct pid *pid);

/* info.c */

MUST_CHECK int siginfo_copy_in(struct task *task, guest_addr address, struct lx_siginfo *out);
MUST_CHECK int siginfo_copy_out(struct task *task, guest_addr address, const struct lx_siginfo *info);

/* stack.c */

/* As sigaltstack reports it. */
struct lx_signal_stack signal_stack_get(const struct task *task);
MUST_CHECK int signal_stack_set(struct task *task, const struct lx_signal_stack *stack);
bool signal_stack_contains(const struct lx_signal_stack *stack, uint64_t stack_pointer);
/* Whether the task runs on its alternate stack. */
bool signal_stack_is_in_use(const struct task *task);
void signal_stack_disable(struct task_signals *signals);

/* deliver.c */

static inline bool is_restart_code(long result)
{
	return result == -ERESTARTSYS || result == -ERESTARTNOINTR || result == -ERESTARTNOHAND ||
	       result == -ERESTART_RESTARTBLOCK;
}

/*
 * Blocks. Does all that is due before the calling task runs the workload again: stops, signals, and the
 * restart of an interrupted syscall. Afterwards it is killed, or not interrupted.
 */
void signals_deliver(struct task *task);

/* x86_64/frame.c */

/* Blocks. Makes the task enter a handler, from which it returns to `mask`. */
MUST_CHECK int signal_frame_push(struct task *task, const struct lx_siginfo *info,
                                 const struct lx_sigaction *action, lx_sigset mask);
/* rt_sigreturn. The frame is distrusted. */
MUST_CHECK int signal_frame_pop(struct task *task);
