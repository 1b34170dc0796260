/* Operations on ranges of files that do not pass through the workload's memory. Arguments are distrusted. */
#pragma once

#include "sentry/vfs/file.h"

/* sendfile. `offset` is NULL for the source's own, and is advanced. */
MUST_CHECK long file_send(struct task *task, struct file *from, int64_t *offset, struct file *to,
                          uint64_t length);
/* copy_file_range, with offsets as above. */
MUST_CHECK long file_copy_range(struct task *task, struct file *from, int64_t *from_offset, struct file *to,
                                int64_t *to_offset, uint64_t length);
/* fallocate */
MUST_CHECK int file_allocate(struct task *task, struct file *file, uint32_t mode, int64_t offset,
                             int64_t length);
/* How many pages of a range are in memory, for a file that lives there; -EOPNOTSUPP for another. */
MUST_CHECK int64_t file_count_cached_pages(struct file *file, struct lx_cachestat_range range);
