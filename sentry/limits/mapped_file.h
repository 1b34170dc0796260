/*
 * Files in memory that a workload can map. Touching a hole in one makes the host allocate a page, which the
 * Sentry can neither see nor refuse, and which outlives the process.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/containers.h"

struct memory_object;

/* Embedded in its owner, who fills in the first two members. */
struct mapped_file {
	struct memory_object *object;
	/* Charges the file's pages. Returns the bytes that the limit had no room for. */
	uint64_t (*measure)(struct mapped_file *file, bool *has_holes);
	uint64_t overdraft_bytes;
	LIST_ENTRY(mapped_file) link;
};

void mapped_file_add(struct mapped_file *file);
void mapped_file_remove(struct mapped_file *file);

/* Measures them all. True if it has marked the object of any as overdrawn, so that its mappers must die. */
bool mapped_files_measure(void);
