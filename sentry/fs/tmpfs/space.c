#include "sentry/fs/tmpfs/space.h"

#include "abi/types.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/boot/host_facts.h"
#include "sentry/kernel/kernel.h"

/*
 * Files leave this part of the memory limit to the kernel, so that `rm` still runs once they fill the rest.
 */
#define KERNEL_RESERVE_DIVISOR 16
/* Roughly what an inode and its name take. */
#define INODE_BYTES 512

static uint64_t budget_bytes(void)
{
	const uint64_t limit = MIN(memory_limit_bytes(), kernel.host->memory_bytes);
	return limit - limit / KERNEL_RESERVE_DIVISOR;
}

uint64_t tmpfs_affordable_bytes(void)
{
	const uint64_t budget = budget_bytes();
	return budget - MIN(memory_used_bytes(), budget);
}

static uint64_t units_total(uint64_t max_units, uint64_t unit_bytes)
{
	return max_units ? max_units : budget_bytes() / unit_bytes;
}

static uint64_t units_free(uint64_t max_units, uint64_t used_units, uint64_t unit_bytes)
{
	const uint64_t total = units_total(max_units, unit_bytes);
	const uint64_t affordable = tmpfs_affordable_bytes() / unit_bytes;
	return MIN(affordable, total - MIN(used_units, total));
}

uint64_t tmpfs_space_total_pages(const struct tmpfs_space *space)
{
	return units_total(space->max_pages, LX_PAGE_SIZE);
}

uint64_t tmpfs_space_total_inodes(const struct tmpfs_space *space)
{
	return units_total(space->max_inodes, INODE_BYTES);
}

uint64_t tmpfs_space_free_pages(const struct tmpfs_space *space)
{
	return units_free(space->max_pages, space->used_pages, LX_PAGE_SIZE);
}

uint64_t tmpfs_space_free_inodes(const struct tmpfs_space *space)
{
	return units_free(space->max_inodes, space->used_inodes, INODE_BYTES);
}
