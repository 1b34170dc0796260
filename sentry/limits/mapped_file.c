#include "sentry/limits/mapped_file.h"

#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/mm/memory_object.h"

/* Past this part of the limit, one file after another is being overdrawn, and every hole is a danger. */
#define TOTAL_OVERDRAFT_DIVISOR 4

void mapped_file_add(struct mapped_file *file)
{
	file->overdraft_bytes = 0;
	LIST_INSERT_HEAD(&kernel.limits.mapped_files, file, link);
}

void mapped_file_remove(struct mapped_file *file)
{
	LIST_REMOVE(file, link);
}

bool mapped_files_measure(void)
{
	bool any_grew = false;
	bool has_holes = false;
	uint64_t total_bytes = 0;
	struct mapped_file *file;
	LIST_FOREACH (file, &kernel.limits.mapped_files, link) {
		const uint64_t overdraft_bytes = file->measure(file, &has_holes);
		file->object->is_overdrawn = overdraft_bytes > file->overdraft_bytes;
		file->overdraft_bytes = overdraft_bytes;
		any_grew |= file->object->is_overdrawn;
		total_bytes += overdraft_bytes;
	}
	if (any_grew && total_bytes > memory_limit_bytes() / TOTAL_OVERDRAFT_DIVISOR) {
		LIST_FOREACH (file, &kernel.limits.mapped_files, link) {
			file->measure(file, &has_holes);
			file->object->is_overdrawn |= has_holes;
		}
	}
	return any_grew;
}
