/*
 * vCPUs. Each has a host thread that runs the guest without the kernel lock. Everything else about a vCPU is
 * done under the lock, by whichever host thread has it, while that vCPU is outside the guest.
 */
#pragma once

#include <sys/types.h>

#include "platform/kvm/x86_64/processor.h"
#include "platform/platform.h"

#define MAX_VCPUS 64U

struct vcpu {
	unsigned number;
	struct processor processor;
	uint32_t state;
	long result; /* of its last KVM_RUN; -ECANCELED if it was stopped before that */
	const struct tables *tables;
	pid_t host_thread;
	int kick_timer;

	/* Where the host thread's processor time is being added up, or NULL. */
	int64_t *account_ns;
	int64_t accounted_ns;

	/* The scheduler's. */
	struct thread *holder;
	struct thread *resident; /* whose FPU state it has */
	int64_t slice_end_ns;
};

extern struct vcpu vcpus[MAX_VCPUS];
extern unsigned vcpu_count;

/*
 * `serve` runs on a vCPU's host thread, under the lock, after each exit. It is followed by kernel_leave.
 * `cancelled` is told of a vCPU that was stopped before it had entered.
 */
struct vcpu_events {
	void (*serve)(struct vcpu *vcpu);
	void (*cancelled)(struct vcpu *vcpu);
};

MUST_CHECK int vcpus_start(int device, unsigned count, const struct vcpu_events *events);

/* Has the host thread enter the guest, as prepared. `is_awake` saves a host call where it is the caller. */
void vcpu_enter(struct vcpu *vcpu, const struct tables *tables, bool is_awake);
bool vcpu_is_outside(const struct vcpu *vcpu);

/* Makes it leave the guest soon. The guest cannot prevent that. */
void vcpu_kick(const struct vcpu *vcpu);
/* Returns once it is outside. This holds on to the kernel lock, so it is not a blocking point. */
void vcpu_stop(struct vcpu *vcpu);
void vcpus_evacuate(const struct tables *tables);

/* Brings the current account up to date, and goes on with another, or none. */
void vcpu_account(struct vcpu *vcpu, int64_t *account_ns);
