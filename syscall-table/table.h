/* The syscall table as data, generated from syscalls.table. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define SYSCALL_MAX_ARGUMENTS 6

enum syscall_support {
	SUPPORT_NONE,
	SUPPORT_PARTIAL,
	SUPPORT_FULL,
};

/* X(its word in the table, its enumerator, the type that a handler gets) */
#define SYSCALL_ARGUMENT_TYPES(X)                                                                            \
	X(fd, ARGUMENT_FD, int32_t)                                                                          \
	X(int, ARGUMENT_INT, int32_t)                                                                        \
	X(uint, ARGUMENT_UINT, uint32_t)                                                                     \
	X(flags, ARGUMENT_FLAGS, uint32_t)                                                                   \
	X(mode, ARGUMENT_MODE, uint32_t)                                                                     \
	X(long, ARGUMENT_LONG, int64_t)                                                                      \
	X(size, ARGUMENT_SIZE, uint64_t)                                                                     \
	X(word, ARGUMENT_WORD, uint64_t)                                                                     \
	X(addr, ARGUMENT_ADDR, guest_addr)                                                                   \
	X(string, ARGUMENT_STRING, guest_addr)   /* NUL-terminated input */                                  \
	X(strings, ARGUMENT_STRINGS, guest_addr) /* a NULL-terminated array of them */                       \
	X(data, ARGUMENT_DATA, guest_addr)       /* input bytes, counted by the next argument */

enum syscall_argument_type {
#define X(word, enumerator, type) enumerator,
	SYSCALL_ARGUMENT_TYPES(X)
#undef X
};

struct syscall_row {
	const char *name; /* NULL where Linux has no such number */
	const char *note; /* what is lacking; "" if nothing is */
	enum syscall_support support;
	uint8_t argument_count;
	uint8_t argument_types[SYSCALL_MAX_ARGUMENTS];
};

/* Indexed by number. */
extern const struct syscall_row syscall_rows[];
extern const size_t syscall_row_count;

/* "none", "partial" or "full". */
static inline const char *syscall_support_name(enum syscall_support support)
{
	return support == SUPPORT_FULL ? "full" : support == SUPPORT_PARTIAL ? "partial" : "none";
}
