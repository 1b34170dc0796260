/*
 * Address spaces. The Sentry's tree of regions is the authority on what is mapped; the platform does the
 * paging. Addresses and lengths are distrusted. A platform's results can mislead only about their own space.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/types.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/owned.h"
#include "sentry/mm/memory_object.h"

struct file;
struct mm;
struct platform_thread;
struct task;
struct trap;

/* /proc/sys/vm/mmap_min_addr */
#define MM_LOWEST_ADDRESS 0x10000ULL

/*
 * The loader makes new address spaces. Dropping the last reference drops the mapped files; it never blocks.
 */
struct mm *mm_ref(struct mm *mm);
void mm_unref(struct mm *mm);
DEFINE_OWNED(mm, mm_unref)

/*
 * Blocks. The memory and the platform thread for a child of the calling task: a reference to the same address
 * space, or a copy-on-write copy of it.
 */
MUST_CHECK int mm_clone(struct task *parent, bool share_memory, struct mm **mm_out,
                        struct platform_thread **thread_out);

/* Never reused. For naming an address space without keeping it alive. */
uint64_t mm_id(const struct mm *mm);

/*
 * Blocks. Looks at a TRAP_FAULT of the calling task. True if the fault is resolved, as by growing a stack,
 * and the thread is to run again. Otherwise `trap` has the signal and the code that Linux would send.
 */
bool mm_classify_fault(struct task *task, struct trap *trap);

/* Blocks. Grows a stack down to `address` if a fault there would. For use before writing a signal frame. */
void mm_grow_stack(struct task *task, guest_addr address);

/* Futexes */

/* Equal keys, member by member, are the same word. */
struct futex_key {
	struct memory_identity identity; /* of the object, or of the address space for private memory */
	uint64_t offset;
};

/* `shared` is false for FUTEX_PRIVATE_FLAG, which never fails. -EFAULT if no fit memory is there. */
MUST_CHECK int mm_futex_key(struct mm *mm, guest_addr address, bool shared, struct futex_key *out);

/* Blocks. As platform_compare_and_swap in the calling task, but -EFAULT if the word is not writable. */
MUST_CHECK int mm_compare_and_swap(struct task *task, guest_addr address, uint32_t expected, uint32_t desired,
                                   uint32_t *found);

/* Debuggers */

/*
 * Blocks. As mm_copy_in and mm_copy_out, but also where protection forbids it, as ptrace and /proc/PID/mem
 * do. Forcing needs `stopped`, a thread of `mm` that stays alive and out of platform_thread_run during the
 * call; with NULL, protection is honoured.
 */
MUST_CHECK long mm_read_forced(struct mm *mm, struct platform_thread *stopped, void *to, guest_addr from,
                               size_t size);
MUST_CHECK long mm_write_forced(struct mm *mm, struct platform_thread *stopped, guest_addr to,
                                const void *from, size_t size);

/* /proc and prctl. Nothing below blocks, and what it lends is valid until the caller does. */

struct region_info {
	uint64_t start;
	uint64_t end;
	uint32_t protection; /* LX_PROT_* */
	bool shared;
	bool locked;
	bool grows_down;
	uint64_t offset;
	struct file *file; /* NULL if no file is mapped */
	const char *name;  /* without a file: "[heap]", "[stack]", "/dev/zero (deleted)" and so on, or "" */
	uint64_t inode;    /* without a file: the number that /proc/PID/maps shows */
};

/* The first region that ends above `address`. False if there is none. */
bool mm_region_after(struct mm *mm, uint64_t address, struct region_info *out);

/* Where the loader put things, as /proc/PID/stat, cmdline and environ show and PR_SET_MM changes. */
struct mm_layout {
	uint64_t code_start, code_end;
	uint64_t data_start, data_end;
	uint64_t heap_start, heap_end; /* the break */
	uint64_t stack_start;
	uint64_t arguments_start, arguments_end;
	uint64_t environment_start, environment_end;
};

struct mm_layout *mm_layout(struct mm *mm);

/* Sizes of mappings, for /proc/PID/status and statm. platform_thread_memory_usage has what is resident. */
struct mm_usage {
	uint64_t mapped_bytes;
	uint64_t peak_mapped_bytes;
	uint64_t locked_bytes;
	uint64_t data_bytes; /* private and writable, but not stack */
	uint64_t stack_bytes;
	uint64_t executable_bytes;
};

struct mm_usage mm_usage(const struct mm *mm);

/* /proc/PID/exe and auxv. */
struct file *mm_executable(const struct mm *mm);
struct bytes mm_auxiliary_vector(const struct mm *mm);
