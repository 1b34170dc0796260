/*
 * The settings and accounts that tasks and processes carry, and what becomes of them at fork, exec and exit.
 * None of the hooks fails, and only those marked so block.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi/resource.h"
#include "platform/platform.h"
#include "sentry/kernel/wait.h"
#include "sentry/mm/policy.h"
#include "sentry/time/interval_timer.h"

struct cred;
struct process;
struct task;

#define MAX_CPUS 1024

struct cpu_mask {
	uint64_t words[MAX_CPUS / 64];
};

/* Kept, inherited and reported. The host's scheduler is not told. */
struct scheduling {
	uint32_t policy;
	int32_t nice;
	uint32_t priority;
	bool reset_on_fork;
	uint64_t runtime_ns, deadline_ns, period_ns; /* of SCHED_DEADLINE */
	uint16_t io_priority;
	struct cpu_mask affinity;
};

struct usage {
	struct cpu_time cpu;
	uint64_t peak_resident_bytes;
	uint64_t minor_faults;
	uint64_t major_faults;
	uint64_t voluntary_switches;
};

struct task_attributes {
	struct scheduling scheduling;
	struct memory_policy memory_policy;
	uint32_t personality;
	int32_t parent_death_signal;
	bool no_new_privs;
	uint64_t timer_slack_ns;
	uint64_t default_timer_slack_ns;
	uint32_t machine_check_policy;
	struct seccomp_filter *seccomp_filter;
	uint32_t seccomp_mode; /* 0 for none */
	guest_addr robust_list;
	struct usage usage; /* but for that of its present platform thread */
	bool is_accounted;  /* it has exited, and its process has its usage */
};

struct process_attributes {
	struct lx_rlimit limits[LX_RLIMIT_COUNT];
	bool dumpable;
	struct user_namespace *memory_owner; /* counted: where CAP_SYS_PTRACE overrides `dumpable` */
	bool huge_pages_disabled;
	int32_t oom_score_adjustment;
	uint32_t barrier_registrations;  /* membarrier's commands */
	struct interval_timer cpu_limit; /* runs while RLIMIT_CPU is finite */
	struct process_timers *timers;   /* NULL until it has any */
	struct usage exited_threads;
	struct usage children;
	/* See usage_settle. */
	uint32_t unsettled_count; /* its own last thread, and those of children that it has reaped */
	struct process *creditor; /* counted: the parent that reaped it meanwhile */
	struct wait_queue settlements;
};

/* Defaults for the first task and its process, which are zeroed. `task->process` is set. */
void attributes_init(struct task *task, const struct lx_rlimit limits[LX_RLIMIT_COUNT]);

/*
 * Fills in a zeroed child, and its process if that is not the parent's. `child->process` is set, and its pid
 * names it. Call it after the last step of clone that can fail, or undo it with attributes_exit_task.
 */
void attributes_fork(struct task *child, const struct task *parent);

/* Past execve's point of no return. Commits `cred`; it and `secure` come from cred_for_exec. */
void attributes_exec(struct task *task, const struct cred *cred, bool secure);
/* After that, if the task may not read its program, whose file has these kernel-wide ids. */
void attributes_conceal_program(struct process *process, uint32_t owner, uint32_t group);

/*
 * Accounts for a platform thread that the task gives up, at exec or exit. Call it where `task->thread`
 * changes.
 */
void usage_add_thread(struct task *task, struct cpu_time cpu);

/*
 * The host tells a process's faults and peak size only once it has torn down its memory, and nobody should
 * have to wait for that who does not ask for them. So usage_defer marks them as due before the process
 * becomes a zombie, and usage_settle, which blocks and frees the thread, adds them afterwards, also to a
 * parent that has reaped it.
 */
void usage_defer(struct process *process);
void usage_settle(struct process *process, struct platform_thread *last_thread);
/* Blocks until nothing is due to the process's figures or to those of its children. */
void usage_await(struct task *task, struct process *process);

/* After that, at exit, while `task->process` is still set. Moves the task's usage to its process. */
void attributes_exit_task(struct task *task);
/* When the last task has exited. Ends the process's timers. */
void attributes_exit_process(struct process *process);
/* When wait reaps a child. */
void usage_add_child(struct process *parent, struct process *child);

struct usage task_usage(const struct task *task);
struct usage process_usage(const struct process *process);
/* As wait4 reports a child: with what its own reaped children used. */
struct lx_rusage process_rusage_with_children(const struct process *process);
struct lx_rusage usage_to_rusage(const struct usage *usage);

/* The soft limit. */
uint64_t task_limit(const struct task *task, enum lx_resource resource);
