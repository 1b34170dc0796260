/*
 * Shares the vCPUs among any number of threads, round robin. A thread holds one only while it is in the
 * guest. Back from a call that did not block, it gets the same one again until its time slice has ended.
 */
#pragma once

#include "platform/kvm/thread.h"

MUST_CHECK int scheduler_start(int device, unsigned core_count);

/* Blocks until the thread holds a vCPU that has its FPU state. -EINTR if it is interrupted first. */
MUST_CHECK int scheduler_acquire(struct thread *thread);
/* The vCPU has been prepared. */
void scheduler_enter(struct thread *thread);
/* Blocks until the vCPU is outside the guest, or the thread has posted a call. */
void scheduler_await(struct thread *thread);
/* Stops and gives up the thread's vCPU, if it holds one. */
void scheduler_release(struct thread *thread);

/* Does that, and takes its FPU state out of the vCPU that has it: into its context, or for good. */
void scheduler_evict(struct thread *thread, bool saves_fpu);

/* Whether a core is left over by the threads that are in the guest. */
bool scheduler_has_spare_core(void);
