/*
 * Copies between the Sentry and a workload's memory. Addresses are distrusted, and so are the bytes: another
 * thread may change them at any time, so copy once and then check the copy. No copy blocks.
 */
#pragma once

#include <stddef.h>

#include "abi/types.h"
#include "base/error.h"

struct mm;
struct task;

/* All or -EFAULT. After a failure, a part may have been copied. A size of 0 always succeeds. */
MUST_CHECK int copy_in(struct task *task, void *to, guest_addr from, size_t size);
MUST_CHECK int copy_out(struct task *task, guest_addr to, const void *from, size_t size);
MUST_CHECK int copy_out_zeros(struct task *task, guest_addr to, size_t size);

/* Returns the length without the NUL, -EFAULT, or -ENAMETOOLONG if `capacity` bytes hold no NUL. */
MUST_CHECK long copy_in_string(struct task *task, char *to, guest_addr from, size_t capacity);

/*
 * For a struct that grows with Linux's versions, of which the workload gave `given_size` bytes: zeroes what
 * it left out, and fails with -E2BIG if it set anything past `size` or gave more than a page.
 */
MUST_CHECK int copy_in_extensible(struct task *task, void *to, size_t size, guest_addr from,
                                  size_t given_size);

/* The bytes copied before the first fault, or -EFAULT if there were none. `mm` may be NULL. */
MUST_CHECK long mm_copy_in(struct mm *mm, void *to, guest_addr from, size_t size);
MUST_CHECK long mm_copy_out(struct mm *mm, guest_addr to, const void *from, size_t size);

/* -EFAULT unless the range lies in the user half of the address space, mapped or not: Linux's access_ok. */
MUST_CHECK int user_range_check(guest_addr start, uint64_t length);
