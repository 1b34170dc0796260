/* Scoped ownership: a local declared with OWNED releases what it holds when it goes out of scope. */
#pragma once

#include <stddef.h>

/* `OWNED(file) *file = NULL;` calls file_cleanup(&file) on every way out of the scope. */
#define OWNED(type) __attribute__((cleanup(type##_cleanup))) struct type

/* Defines type_cleanup for a pointer that `release` gives up. */
#define DEFINE_OWNED(type, release)                                                                          \
	static inline void type##_cleanup(struct type **owner)                                               \
	{                                                                                                    \
		if (*owner)                                                                                  \
			release(*owner);                                                                     \
	}

/* Moves a pointer out of its owner, leaving NULL. */
#define TAKE(pointer)                                                                                        \
	({                                                                                                   \
		__typeof__(pointer) taken = (pointer);                                                       \
		(pointer) = NULL;                                                                            \
		taken;                                                                                       \
	})
