/* Host threads. They are all started before the process is confined, and never end. */
#pragma once

#include "base/error.h"

MUST_CHECK int thread_start(void (*body)(void *argument), void *argument);

/*
 * Returns once every thread has entered its body, so that none has start-up calls left for a filter to
 * refuse.
 */
void threads_await_start(void);

/*
 * Defines `type *name(void)`, which gives each host thread a zeroed value of its own. A fiber may change
 * threads at any blocking point, and the compiler would keep a plain thread-local's address across one.
 */
#define DEFINE_THREAD_LOCAL(type, name)                                                                      \
	static __attribute__((noinline)) __typeof__(type) *name(void)                                        \
	{                                                                                                    \
		static _Thread_local type value;                                                             \
		__typeof__(type) *address = &value;                                                          \
		__asm__ volatile("" : "+r"(address));                                                        \
		return address;                                                                              \
	}
