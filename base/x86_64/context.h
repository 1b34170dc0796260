/* Switching stacks on x86-64. A context is the stack pointer of a suspended caller of context_switch. */
#pragma once

#include <stdint.h>
#include <string.h>

/* Suspends the caller into `save` and carries on with `resume`. */
void context_switch(void **save, void *resume);

/* A context that calls `entry`, which must not return. `stack_top` is aligned to 16 bytes. */
static inline void *context_make(void *stack_top, void (*entry)(void))
{
	/* Six callee-saved registers, where to go, and a null return address that ends backtraces. */
	const uintptr_t frame[8] = {[6] = (uintptr_t)entry};
	return memcpy((char *)stack_top - sizeof frame, frame, sizeof frame);
}

static inline void processor_pause(void)
{
	__builtin_ia32_pause();
}
