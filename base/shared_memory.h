/* Reading memory that another process may be writing. */
#pragma once

#include <string.h>

/* The compiler must use the copy, and not read the shared memory again. */
static inline void copy_once(void *to, const void *from, size_t size)
{
	memcpy(to, from, size);
	__asm__ volatile("" : : "r"(to) : "memory");
}
