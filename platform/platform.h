/*
 * How the Sentry runs workload code: address spaces made of regions, and threads that run in them until they
 * trap. Everything that a platform reports of a thread (registers, traps, the results of memory operations)
 * may have been forged by that thread's address space, and can mislead only about that address space.
 *
 * Callers hold the kernel lock. Functions marked "blocks" park the calling fiber until the host has acted.
 * They take a thread that is not inside platform_thread_run, usually the caller's own, and fail with -ESRCH
 * if it died. Callers keep two operations on one address space's regions, or a clone and one, from
 * overlapping.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/types.h"
#include "abi/x86_64/registers.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/owned.h"

struct platform_nursery;
struct platform_space;
struct platform_thread;

enum platform_kind {
	PLATFORM_FASTEST,
	PLATFORM_SECCOMP,
	PLATFORM_PTRACE,
	PLATFORM_KVM, /* never chosen unasked */
};

/* Workload addresses lie in [PLATFORM_LOWEST_ADDRESS, platform_address_limit()). */
#define PLATFORM_LOWEST_ADDRESS 0x10000ULL
uint64_t platform_address_limit(void);

struct platform_range {
	guest_addr start;
	uint64_t length;
};

/*
 * Nurseries. Every address space of a nursery descends from its few host processes, so a host cgroup into
 * which they have been moved holds all that is made afterwards.
 */

#define PLATFORM_NURSERY_MAX_PROCESSES 8

/* Blocks. -ENOTSUP on a platform whose address spaces are not host processes. */
MUST_CHECK int platform_nursery_new(struct platform_nursery **out);
/* Nothing may be making a thread from it. Those that it has made live on. */
void platform_nursery_free(struct platform_nursery *nursery);
DEFINE_OWNED(platform_nursery, platform_nursery_free)
/* The ids of its processes, as the Sentry sees them. Returns how many. */
unsigned platform_nursery_processes(const struct platform_nursery *nursery,
                                    int32_t ids[PLATFORM_NURSERY_MAX_PROCESSES]);

/* Threads */

/*
 * Blocks. Makes an empty address space and its first thread, whose FPU is in its initial state. `nursery` may
 * be NULL.
 */
MUST_CHECK int platform_thread_new(struct platform_nursery *nursery, struct platform_thread **out);

/* Blocks. Makes a thread with the parent's FPU state, in its address space or in a copy-on-write copy. */
MUST_CHECK int platform_thread_clone(struct platform_thread *parent, bool share_memory,
                                     struct platform_thread **out);

/* Ends a thread that nothing is waiting for. An address space ends with its last thread. */
void platform_thread_free(struct platform_thread *thread);
DEFINE_OWNED(platform_thread, platform_thread_free)

/* Valid while the space has a thread, or a reference. Copies fail with -EFAULT once it has no thread. */
struct platform_space *platform_thread_space(const struct platform_thread *thread);
struct platform_space *platform_space_ref(struct platform_space *space);
void platform_space_unref(struct platform_space *space);

/*
 * Blocks. Interrupts the space's threads and keeps them out of workload code until the release, which must
 * follow either way. False if one did not stop within a bound.
 */
bool platform_space_hold(struct platform_space *space);
void platform_space_release(struct platform_space *space);

enum trap_kind {
	TRAP_SYSCALL,         /* orig_rax holds its number, and rip points past it */
	TRAP_FOREIGN_SYSCALL, /* the same through the 32-bit ABI */
	TRAP_FAULT,
	TRAP_INTERRUPT, /* after platform_thread_interrupt, or for no reason */
};

struct trap {
	enum trap_kind kind;
	/* For a fault: SIGSEGV, SIGBUS, SIGFPE, SIGILL or SIGTRAP, as the host would report it. */
	int32_t signal;
	int32_t code;
	guest_addr address;
	uint64_t vector;     /* sigcontext's trapno */
	uint64_t error_code; /* sigcontext's err */
};

/* Blocks. Runs the thread from `registers` until it traps, and updates them. Segments cannot be changed. */
MUST_CHECK int platform_thread_run(struct platform_thread *thread, struct registers *registers,
                                   struct trap *trap);

/*
 * An address to which workload code can jump in place of a syscall instruction, with the address to come back
 * to in r11. That is quicker, and otherwise the same. 0 if the platform has none.
 */
uint64_t platform_direct_entry(void);
/* Readies the space's threads for it, from their next run on. Copies of the space inherit this. */
void platform_space_use_direct_entry(struct platform_space *space);

/* Makes a run that is under way end soon. Does nothing otherwise. A hostile thread can ignore it. */
void platform_thread_interrupt(struct platform_thread *thread);

/* Interrupts the thread, and from now on kills it if it keeps the Sentry waiting. For SIGKILL. */
void platform_thread_doom(struct platform_thread *thread);

/* `died` is called, like a timer's callback, if the thread dies unasked, as by the host's OOM killer. */
void platform_thread_on_death(struct platform_thread *thread, void (*died)(void *argument), void *argument);

/*
 * Ends the thread at once, as the host's OOM killer would: its `died` callback follows later, and nothing
 * changes meanwhile.
 */
void platform_thread_kill(struct platform_thread *thread);

struct cpu_time {
	int64_t user_ns;
	int64_t system_ns;
};

/* The processor time that a thread has used. The sum is exact and never falls; the split is sampled. */
struct cpu_time platform_thread_cpu_time(struct platform_thread *thread);

struct memory_usage {
	uint64_t resident_bytes; /* of the thread's address space */
	uint64_t resident_file_bytes;
	uint64_t peak_resident_bytes;
	uint64_t minor_faults; /* of the thread */
	uint64_t major_faults;
};

/* Asks another process, so it is too slow for every exit. */
MUST_CHECK int platform_thread_memory_usage(struct platform_thread *thread, struct memory_usage *out);

/*
 * The memory that the thread's address space holds and no file backs, page tables included. Pages that a fork
 * left shared count in full, or with `proportional`, which is much slower, by share. Never blocks.
 */
MUST_CHECK int platform_thread_footprint(struct platform_thread *thread, bool proportional, uint64_t *bytes);

enum page_state {
	PAGE_RESIDENT = 1 << 0,
	PAGE_FILE_OR_SHARED = 1 << 1,
	PAGE_EXCLUSIVE = 1 << 2, /* nothing else maps it */
};

#define PLATFORM_PAGE_STATES_MAX 4096

/* Asks another process too. One byte of enum page_state for each page of the range. */
MUST_CHECK int platform_thread_page_states(struct platform_thread *thread, struct platform_range range,
                                           uint8_t *states);

/*
 * Blocks. Frees a thread once the host has reaped it, and reports its peak resident size and faults. Nothing
 * is resident any more.
 */
void platform_thread_finish(struct platform_thread *thread, struct memory_usage *out);

/* FPU state, in the format of a Linux signal frame: XSAVE's standard form, with the magic words. */

#define PLATFORM_FPU_MAX_BYTES 4096
size_t platform_fpu_size(void);
/* None blocks, and the thread is not running. `image` has platform_fpu_size() bytes. */
MUST_CHECK int platform_fpu_get(struct platform_thread *thread, void *image);
/* Takes 512 bytes of FXSAVE, or a whole image. -EINVAL if the processor would refuse it. */
MUST_CHECK int platform_fpu_set(struct platform_thread *thread, struct bytes image);
MUST_CHECK int platform_fpu_reset(struct platform_thread *thread);

/*
 * Regions. Ranges are page-aligned and within the limits above. `protection` is PROT_READ, _WRITE and _EXEC.
 */

struct platform_mapping {
	struct platform_range range;
	uint32_t protection;
	bool shared;     /* needs a descriptor */
	bool no_reserve; /* the host is not to count it against overcommit */
	int host_fd;     /* negative for private zeros; needed only during the call */
	uint64_t offset;
};

enum platform_advice {
	ADVICE_DISCARD,        /* private pages go back to zeros, or to the file's */
	ADVICE_POPULATE,       /* fault the pages in for reading */
	ADVICE_POPULATE_WRITE, /* and for writing */
	ADVICE_ZERO_ON_FORK,   /* a copy of the address space has zeros there */
	ADVICE_KEEP_ON_FORK,   /* undoes it */
};

/* All of these block. */

/* Replaces whatever is there. */
MUST_CHECK int platform_map(struct platform_thread *thread, const struct platform_mapping *mapping);
MUST_CHECK int platform_unmap(struct platform_thread *thread, struct platform_range range);
MUST_CHECK int platform_protect(struct platform_thread *thread, struct platform_range range,
                                uint32_t protection);
/*
 * Moves pages with their contents over whatever is at `to`, which is as long and does not overlap. -EFAULT,
 * with nothing moved, if the host holds `from` as several regions: move it in pieces.
 */
MUST_CHECK int platform_move(struct platform_thread *thread, struct platform_range from, guest_addr to);
MUST_CHECK int platform_advise(struct platform_thread *thread, struct platform_range range,
                               enum platform_advice advice);
/* As mincore, into workload memory at `vector`. */
MUST_CHECK int platform_residency(struct platform_thread *thread, struct platform_range range,
                                  guest_addr vector);
/*
 * Stores `desired` if the aligned word holds `expected`, atomically; `found` gets what it held. The caller
 * has checked that the word is writable: a fault may kill the thread.
 */
MUST_CHECK int platform_compare_and_swap(struct platform_thread *thread, guest_addr address,
                                         uint32_t expected, uint32_t desired, uint32_t *found);

enum platform_direction {
	PLATFORM_FROM_FILE,
	PLATFORM_TO_FILE,
};

struct platform_transfer {
	enum platform_direction direction;
	struct platform_range buffer; /* need not be aligned */
	int host_fd;                  /* of a regular file; needed only during the call */
	int64_t offset;
};

/* As pread or pwrite. The count is at most the buffer's length. -ENOTSUP if the platform cannot do it. */
MUST_CHECK long platform_transfer(struct platform_thread *thread, const struct platform_transfer *transfer);

/*
 * Copies honour page protection and never block. They return the bytes copied before the first fault, or
 * -EFAULT if there were none.
 */
MUST_CHECK long platform_copy_in(struct platform_space *space, void *to, guest_addr from, size_t length);
MUST_CHECK long platform_copy_out(struct platform_space *space, guest_addr to, const void *from,
                                  size_t length);

/*
 * Quicker ways to copy a few bytes for the syscall that `thread` is in. Each may decline, and none blocks.
 * Input is as it was when the call began. Output lands before the thread runs on, and before any other copy
 * or change of its address space; the caller has checked that it can be written.
 */
bool platform_parcel_take(struct platform_thread *thread, void *to, guest_addr from, size_t length);
bool platform_parcel_give(struct platform_thread *thread, guest_addr to, const void *from, size_t length);
