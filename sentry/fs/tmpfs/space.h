/* How much one tmpfs holds, and how much more it may. */
#pragma once

#include <stdint.h>

#include "base/containers.h"

struct tmpfs_space {
	uint64_t max_pages; /* 0 for no limit of its own, as is the next */
	uint64_t max_inodes;
	uint64_t used_pages;
	uint64_t used_inodes;
	TAILQ_HEAD(, content) hosted; /* the files that have a memfd, least recently mapped first */
	uint64_t hosted_count;
};

/* What the Sentry's limit has left for all files in memory. */
uint64_t tmpfs_affordable_bytes(void);

/* The sizes that statfs reports. */
uint64_t tmpfs_space_total_pages(const struct tmpfs_space *space);
uint64_t tmpfs_space_total_inodes(const struct tmpfs_space *space);
/* Within both its own limits and the Sentry's. */
uint64_t tmpfs_space_free_pages(const struct tmpfs_space *space);
uint64_t tmpfs_space_free_inodes(const struct tmpfs_space *space);
