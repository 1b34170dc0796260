/* Workload threads, which take turns on the vCPUs. Contracts are platform.h's. */
#pragma once

#include "base/timer.h"
#include "platform/kvm/space.h"
#include "platform/kvm/vcpu.h"

struct thread {
	struct space *space;
	struct thread_context context;
	struct vcpu *vcpu;      /* the one that it holds */
	struct vcpu *residence; /* the one that has its FPU state; the context has it otherwise */
	struct fiber *waiter;
	bool in_workload;
	bool interrupted; /* during this run */
	bool dead;
	struct cpu_time cpu_time;
	uint64_t fault_count;

	struct mailbox *mailbox; /* the one that its GS points to while it holds a vCPU, or NULL */
	bool has_posted;         /* its call was taken from there, and the vCPU is waiting for the answer */
	struct registers posted;
	struct {
		unsigned length; /* calls in quick succession */
		int64_t last_run_ns;
		uint64_t park_count;
	} streak;

	void (*died)(void *argument);
	void *died_argument;
	struct timer death_notice;
	LIST_ENTRY(thread) space_link;
	TAILQ_ENTRY(thread) queue_link;
};

/* Its FPU state is to be set before it runs. */
MUST_CHECK int thread_new(struct space *space, struct thread **out);
void thread_free(struct thread *thread);

MUST_CHECK int thread_run(struct thread *thread, struct registers *registers, struct trap *trap);
void thread_interrupt(struct thread *thread);
void thread_kill(struct thread *thread);
MUST_CHECK int thread_compare_and_swap(struct thread *thread, uint64_t address, uint32_t expected,
                                       uint32_t desired, uint32_t *found);

/* Blocks. */
bool threads_hold(struct space *space);
