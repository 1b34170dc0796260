/* pipe and eventfd. */
#include "sentry/fs/pipe/pipe.h"

#include "abi/epoll.h"
#include "sentry/mm/copy.h"
#include "sentry/poll/eventfd.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

/* Descriptors become visible only after the last step that can fail. */
long sys_pipe2(struct task *task, guest_addr fds_addr, uint32_t flags)
{
	if (flags & ~(LX_O_CLOEXEC | LX_O_NONBLOCK | LX_O_DIRECT | LX_O_EXCL))
		return -EINVAL;
	if (flags & LX_O_EXCL) /* O_NOTIFICATION_PIPE, as on a Linux built without it */
		return -ENOPKG;

	OWNED(file) *read_end = NULL;
	OWNED(file) *write_end = NULL;
	TRY(pipe_new(task, flags, &read_end, &write_end));

	OWNED(fd_slot) read_slot = {0};
	OWNED(fd_slot) write_slot = {0};
	TRY(fd_reserve(task, &read_slot));
	TRY(fd_reserve(task, &write_slot));

	const int32_t fds[2] = {read_slot.fd, write_slot.fd};
	TRY(copy_out(task, fds_addr, fds, sizeof fds));

	fd_install(&read_slot, TAKE(read_end), flags & LX_O_CLOEXEC);
	fd_install(&write_slot, TAKE(write_end), flags & LX_O_CLOEXEC);
	return 0;
}

long sys_pipe(struct task *task, guest_addr fds_addr)
{
	return sys_pipe2(task, fds_addr, 0);
}

long sys_eventfd2(struct task *task, uint32_t count, uint32_t flags)
{
	if (flags & ~(LX_O_CLOEXEC | LX_O_NONBLOCK | LX_EFD_SEMAPHORE))
		return -EINVAL;
	OWNED(file) *file = NULL;
	TRY(eventfd_new(task, count, flags, &file));
	return fd_add(task, file, flags & LX_O_CLOEXEC);
}

long sys_eventfd(struct task *task, uint32_t count)
{
	return sys_eventfd2(task, count, 0);
}
