#include "sentry/mm/transfer.h"

#include "base/math.h"
#include "sentry/kernel/task.h"

/* Below this, an order costs more than the second copy. */
#define SMALLEST_TRANSFER_BYTES (128 * KIB)

long mm_transfer(struct io *io, enum platform_direction direction, int host_fd, int64_t offset)
{
	/*
	 * Only a transfer in one piece is atomic on the host, and an append would need an iovec in workload
	 * memory.
	 */
	const bool is_one_piece = !io->kernel_buffer && io->current.length >= io->remaining &&
	                          !(io->flags & IO_APPEND && direction == PLATFORM_TO_FILE);
	if (!is_one_piece || io->remaining < SMALLEST_TRANSFER_BYTES || io->task != task_current())
		return -ENOTSUP;

	const struct platform_transfer transfer = {
	        direction, {io->current.base, io->remaining}, host_fd, offset};
	const long count = platform_transfer(io->task->thread, &transfer);
	if (count < 0)
		return count == -ESRCH ? -EFAULT : count;
	return io_skip(io, count);
}
