#include "sentry/poll/eventfd.h"

#include <inttypes.h>

#include "abi/epoll.h"
#include "base/memory.h"
#include "sentry/kernel/wait.h"
#include "sentry/vfs/file.h"

#define EVENTFD_OVERFLOWED UINT64_MAX

struct eventfd {
	uint64_t count;
	bool is_semaphore;
	struct wait_queue waiters;
};

static long eventfd_read(struct file *file, struct io *io, UNUSED int64_t offset)
{
	struct eventfd *eventfd = file->data;
	const uint64_t taken = eventfd->is_semaphore ? 1 : eventfd->count;
	if (io->remaining < sizeof taken)
		return -EINVAL;
	if (eventfd->count == 0)
		return -EAGAIN;
	eventfd->count -= taken;
	wait_queue_wake(&eventfd->waiters, LX_POLLOUT);
	TRY(io_put_all(io, &taken, sizeof taken));
	return sizeof taken;
}

static long eventfd_write(struct file *file, struct io *io, UNUSED int64_t offset)
{
	struct eventfd *eventfd = file->data;
	uint64_t added;
	if (io->remaining != sizeof added)
		return -EINVAL;
	struct io ahead = *io;
	TRY(io_get_all(&ahead, &added, sizeof added));
	if (added == EVENTFD_OVERFLOWED)
		return -EINVAL;
	if (EVENTFD_OVERFLOWED - eventfd->count <= added)
		return -EAGAIN;
	*io = ahead;
	eventfd->count += added;
	wait_queue_wake(&eventfd->waiters, LX_POLLIN);
	return sizeof added;
}

static uint32_t eventfd_poll(struct file *file)
{
	const uint64_t count = ((struct eventfd *)file->data)->count;
	return (count > 0 ? LX_POLLIN : 0) | (count < EVENTFD_OVERFLOWED - 1 ? LX_POLLOUT : 0) |
	       (count == EVENTFD_OVERFLOWED ? LX_POLLERR : 0);
}

static void eventfd_describe(struct file *file, struct text *out)
{
	const struct eventfd *eventfd = file->data;
	text_printf(out, "eventfd-count: %16" PRIx64 "\neventfd-semaphore: %d\n", eventfd->count,
	            eventfd->is_semaphore);
}

static void eventfd_release(struct file *file)
{
	memory_free(file->data);
}

static const struct file_operations eventfd_operations = {
        .traits = FILE_IGNORES_SEEK,
        .release = eventfd_release,
        .read = eventfd_read,
        .write = eventfd_write,
        .poll = eventfd_poll,
        .describe = eventfd_describe,
};

int eventfd_new(struct task *task, uint32_t count, uint32_t flags, struct file **out)
{
	SCOPED struct eventfd *eventfd = memory_new(struct eventfd);
	if (!eventfd)
		return -ENOMEM;
	eventfd->count = count;
	eventfd->is_semaphore = flags & LX_EFD_SEMAPHORE;
	TRY(file_new_anonymous(task, "[eventfd]", &eventfd_operations, LX_O_RDWR | (flags & LX_O_NONBLOCK),
	                       eventfd, out));
	(*out)->wait_queue = &TAKE(eventfd)->waiters;
	return 0;
}

bool file_is_eventfd(const struct file *file)
{
	return file->operations == &eventfd_operations;
}

void eventfd_signal(struct file *file)
{
	struct eventfd *eventfd = file->data;
	if (eventfd->count < EVENTFD_OVERFLOWED)
		eventfd->count++;
	wait_queue_wake(&eventfd->waiters, LX_POLLIN);
}
