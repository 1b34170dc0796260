/* Running a thread in the guest until it needs the kernel. Page faults and preemption end here. */
#pragma once

#include "platform/kvm/thread.h"

/* Blocks. Ends early once the thread is `interrupted`. */
MUST_CHECK int guest_run(struct thread *thread, struct registers *registers, struct trap *trap);

/* Blocks. For a word in a view, which the Sentry must not touch. */
MUST_CHECK int guest_compare_and_swap(struct thread *thread, uint64_t address, uint32_t expected,
                                      uint32_t desired, uint32_t *found);
