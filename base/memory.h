/*
 * The heap, under a budget. Every allocation counts against one limit, so that input which makes a process
 * grow ends in ENOMEM and not in the host's OOM killer. In the Sentry, callers hold the kernel lock.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Each returns NULL past the limit. Only memory_new, memory_alloc and memory_array zero what they return. */
#define memory_new(type) ((type *)memory_alloc(sizeof(type)))
MUST_CHECK void *memory_alloc(size_t size);
MUST_CHECK void *memory_array(size_t count, size_t size);
MUST_CHECK void *memory_alloc_uninitialised(size_t size);
MUST_CHECK void *memory_resize(void *block, size_t size);
MUST_CHECK char *memory_copy_string(const char *string);

void memory_free(void *block);

/* `SCOPED char *buffer = memory_alloc(size);` frees the block at the end of the scope. */
#define SCOPED __attribute__((cleanup(memory_cleanup)))
void memory_cleanup(void *address_of_pointer);

/* Counts memory that is held outside the heap, such as a memfd's pages. Fails with -ENOMEM. */
MUST_CHECK int memory_charge(uint64_t bytes);
void memory_uncharge(uint64_t bytes);

/* There is no limit until one is set. */
void memory_set_limit(uint64_t bytes);
/* Refuses the last `bytes` of the limit, to leave them for what is counted elsewhere. */
void memory_set_reserve(uint64_t bytes);
uint64_t memory_limit_bytes(void);
uint64_t memory_used_bytes(void);
