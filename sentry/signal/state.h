/* What tasks and processes hold about signals. Only sentry/signal changes it. */
#pragma once

#include <stdbool.h>

#include "abi/signal.h"
#include "base/containers.h"
#include "sentry/kernel/wait.h"

struct user_account;

/* One pending instance of a signal. A timer embeds its own: see signal_send_queued. */
struct queued_signal {
	struct lx_siginfo info;
	/* Set if the entry is embedded. Called as it is delivered, to amend `info`; must not block. */
	void (*dequeued)(struct queued_signal *entry, struct lx_siginfo *info);
	bool is_for_cpu_time;         /* as with signal_for_cpu_time */
	struct signal_queue *queue;   /* NULL unless pending */
	struct user_account *account; /* what it is charged to, if anything */
	uint64_t arrival;
	TAILQ_ENTRY(queued_signal) link;
	RB_ENTRY(queued_signal) number_link;
};

/* A signal may be in `set` with no entry, if there was no room for one. */
struct signal_queue {
	lx_sigset set;
	uint64_t arrival_count;
	TAILQ_HEAD(, queued_signal) entries; /* oldest first */
	RB_HEAD(queued_signal_tree, queued_signal) by_number;
};

/* Shared by CLONE_SIGHAND. */
struct signal_actions {
	uint32_t references;
	struct lx_sigaction of[LX_SIGNAL_MAX + 1]; /* indexed by number */
};

struct task_signals {
	struct signal_queue pending;
	bool is_chosen; /* to take a signal that is pending for it or for its process */
	lx_sigset blocked;
	lx_sigset saved_blocked; /* to go back to after the current syscall, if `has_saved_blocked` */
	bool has_saved_blocked;
	lx_sigset awaited; /* blocked signals that sigtimedwait is waiting for */
	struct lx_signal_stack alternate_stack;
	/* The last fault, as signal frames report it. */
	uint64_t fault_vector;
	uint64_t fault_error_code;
	guest_addr fault_address;
};

struct process_signals {
	struct signal_queue pending;
	struct signal_actions *actions;
	bool is_protected;          /* as an init is, from signals that it has no handler for */
	uint64_t broadcast_count;   /* of signals that came to it as one of many */
	uint32_t running_turn;      /* which of its running tasks takes the next signal for processor time */
	struct wait_queue arrivals; /* woken for each signal to the process or to one of its tasks */
};
