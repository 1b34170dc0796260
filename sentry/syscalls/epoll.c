/* The epoll family. */
#include "sentry/poll/epoll.h"

#include "sentry/mm/copy.h"
#include "sentry/signal/signal.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

#define EPOLL_MAX_EVENTS ((int32_t)(INT32_MAX / sizeof(struct lx_epoll_event)))
#define EPOLL_EXCLUSIVE_BITS                                                                                 \
	(LX_EPOLLEXCLUSIVE | LX_EPOLLWAKEUP | LX_EPOLLET | LX_POLLIN | LX_POLLOUT | LX_POLLERR | LX_POLLHUP)

long sys_epoll_create1(struct task *task, uint32_t flags)
{
	if (flags & ~LX_O_CLOEXEC)
		return -EINVAL;
	OWNED(file) *file = NULL;
	TRY(epoll_new(task, &file));
	return fd_add(task, file, flags & LX_O_CLOEXEC);
}

long sys_epoll_create(struct task *task, int32_t size)
{
	return size <= 0 ? -EINVAL : sys_epoll_create1(task, 0);
}

long sys_epoll_ctl(struct task *task, int32_t epoll_fd, int32_t operation, int32_t fd, guest_addr event_addr)
{
	struct lx_epoll_event event = {0};
	if (operation != LX_EPOLL_CTL_DEL)
		TRY(copy_in(task, &event, event_addr, sizeof event));
	OWNED(file) *epoll_file = NULL;
	OWNED(file) *file = NULL;
	TRY(fd_get(task, epoll_fd, &epoll_file));
	TRY(fd_get(task, fd, &file));
	if (!file->operations->poll)
		return -EPERM;
	struct epoll *epoll = epoll_of_file(epoll_file);
	if (!epoll || file == epoll_file)
		return -EINVAL;
	if ((event.events & LX_EPOLLEXCLUSIVE) &&
	    (operation != LX_EPOLL_CTL_ADD || epoll_of_file(file) || (event.events & ~EPOLL_EXCLUSIVE_BITS)))
		return -EINVAL;

	switch (operation) {
	case LX_EPOLL_CTL_ADD:
		return epoll_add(epoll, file, fd, event);
	case LX_EPOLL_CTL_MOD:
		return epoll_modify(epoll, file, fd, event);
	case LX_EPOLL_CTL_DEL:
		return epoll_remove(epoll, file, fd);
	default:
		return -EINVAL;
	}
}

static long wait_for_events(struct task *task, int32_t epoll_fd, guest_addr events_addr, int32_t capacity,
                            int64_t deadline_ns)
{
	if (capacity <= 0 || capacity > EPOLL_MAX_EVENTS)
		return -EINVAL;
	TRY(user_range_check(events_addr, capacity * sizeof(struct lx_epoll_event)));
	OWNED(file) *file = NULL;
	TRY(fd_get(task, epoll_fd, &file));
	struct epoll *epoll = epoll_of_file(file);
	return epoll ? epoll_wait_until(task, epoll, events_addr, capacity, deadline_ns) : -EINVAL;
}

long sys_epoll_wait(struct task *task, int32_t epoll_fd, guest_addr events_addr, int32_t capacity,
                    int32_t timeout_ms)
{
	return wait_for_events(task, epoll_fd, events_addr, capacity, deadline_after_ms(timeout_ms));
}

long sys_epoll_pwait(struct task *task, int32_t epoll_fd, guest_addr events_addr, int32_t capacity,
                     int32_t timeout_ms, guest_addr mask_addr, uint64_t mask_size)
{
	TRY(signal_mask_during_call(task, mask_addr, mask_size));
	return sys_epoll_wait(task, epoll_fd, events_addr, capacity, timeout_ms);
}

long sys_epoll_pwait2(struct task *task, int32_t epoll_fd, guest_addr events_addr, int32_t capacity,
                      guest_addr timeout_addr, guest_addr mask_addr, uint64_t mask_size)
{
	int64_t deadline_ns;
	TRY(deadline_copy_in(task, timeout_addr, &deadline_ns));
	TRY(signal_mask_during_call(task, mask_addr, mask_size));
	return wait_for_events(task, epoll_fd, events_addr, capacity, deadline_ns);
}
