/* System V IPC and POSIX message queues. */
#include "base/memory.h"
#include "sentry/ipc/mqueue.h"
#include "sentry/ipc/system_v.h"
#include "sentry/mm/copy.h"
#include "sentry/net/netlink_notify.h"
#include "sentry/signal/signal.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

long sys_msgget(struct task *task, int32_t key, uint32_t flags)
{
	return message_queue_get(task, key, flags);
}

long sys_msgsnd(struct task *task, int32_t id, guest_addr message_addr, uint64_t size, uint32_t flags)
{
	return message_queue_send(task, id, message_addr, size, flags);
}

long sys_msgrcv(struct task *task, int32_t id, guest_addr message_addr, uint64_t size, int64_t type,
                uint32_t flags)
{
	return message_queue_receive(task, id, message_addr, size, type, flags);
}

long sys_msgctl(struct task *task, int32_t id, int32_t command, guest_addr buffer_addr)
{
	return message_queue_control(task, id, command, buffer_addr);
}

long sys_semget(struct task *task, int32_t key, int32_t count, uint32_t flags)
{
	return semaphore_set_get(task, key, count, flags);
}

long sys_semtimedop(struct task *task, int32_t id, guest_addr operations_addr, uint32_t count,
                    guest_addr timeout_addr)
{
	int64_t deadline_ns;
	TRY(deadline_copy_in(task, timeout_addr, &deadline_ns));
	if (count > (uint32_t)task_ipc_namespace(task)->limits.semopm)
		return -E2BIG;
	if (count == 0)
		return -EINVAL;
	SCOPED struct lx_sembuf *operations = memory_array(count, sizeof *operations);
	if (!operations)
		return -ENOMEM;
	TRY(copy_in(task, operations, operations_addr, count * sizeof *operations));
	return semaphore_set_operate(task, id, operations, count, deadline_ns);
}

long sys_semop(struct task *task, int32_t id, guest_addr operations_addr, uint32_t count)
{
	return sys_semtimedop(task, id, operations_addr, count, GUEST_ADDR(0));
}

long sys_semctl(struct task *task, int32_t id, int32_t index, int32_t command, uint64_t argument)
{
	return semaphore_set_control(task, id, index, command, argument);
}

long sys_shmget(struct task *task, int32_t key, uint64_t size, uint32_t flags)
{
	return shared_segment_get(task, key, size, flags);
}

long sys_shmat(struct task *task, int32_t id, guest_addr address, uint32_t flags)
{
	return shared_segment_attach(task, id, address, flags);
}

long sys_shmdt(struct task *task, guest_addr address)
{
	return address.value % LX_PAGE_SIZE ? -EINVAL : shared_segment_detach(task, address);
}

long sys_shmctl(struct task *task, int32_t id, int32_t command, guest_addr buffer_addr)
{
	return shared_segment_control(task, id, command, buffer_addr);
}

long sys_mq_open(struct task *task, guest_addr name_addr, uint32_t flags, uint32_t mode,
                 guest_addr attributes_addr)
{
	struct lx_mq_attr attributes;
	if (attributes_addr.value)
		TRY(copy_in(task, &attributes, attributes_addr, sizeof attributes));
	char name[LX_PATH_MAX];
	TRY(path_copy_in(task, name, name_addr));

	OWNED(fd_slot) slot = {0};
	TRY(fd_reserve(task, &slot));
	struct file *file;
	TRY(mqueue_open(task, name, flags, mode, attributes_addr.value ? &attributes : NULL, &file));
	return fd_install(&slot, file, true);
}

long sys_mq_unlink(struct task *task, guest_addr name_addr)
{
	char name[LX_PATH_MAX];
	TRY(path_copy_in(task, name, name_addr));
	return mqueue_unlink(task, name);
}

/* From a time on CLOCK_REALTIME, or none. */
static int realtime_deadline_copy_in(struct task *task, guest_addr time_addr, int64_t *deadline_ns)
{
	int64_t realtime_ns = 0;
	if (time_addr.value)
		TRY(timespec_copy_in(task, time_addr, &realtime_ns));
	*deadline_ns = time_addr.value ? deadline_at_realtime(realtime_ns) : DEADLINE_NEVER;
	return 0;
}

long sys_mq_timedsend(struct task *task, int32_t fd, guest_addr text_addr, uint64_t size, uint32_t priority,
                      guest_addr deadline_addr)
{
	int64_t deadline_ns;
	TRY(realtime_deadline_copy_in(task, deadline_addr, &deadline_ns));
	if (priority >= LX_MQ_PRIO_MAX)
		return -EINVAL;
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	return mqueue_send(task, file, text_addr, size, priority, deadline_ns);
}

long sys_mq_timedreceive(struct task *task, int32_t fd, guest_addr text_addr, uint64_t size,
                         guest_addr priority_addr, guest_addr deadline_addr)
{
	int64_t deadline_ns;
	TRY(realtime_deadline_copy_in(task, deadline_addr, &deadline_ns));
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	return mqueue_receive(task, file, text_addr, size, priority_addr, deadline_ns);
}

/* For SIGEV_THREAD, the C library passes a socket in place of the signal, and a cookie by address. */
static int notice_copy_in(struct task *task, guest_addr event_addr, struct mqueue_notice *notice,
                          struct file **socket)
{
	const struct lx_sigevent *event = &notice->event;
	TRY(copy_in(task, &notice->event, event_addr, sizeof notice->event));
	switch (event->notify) {
	case LX_SIGEV_NONE:
		return 0;
	case LX_SIGEV_SIGNAL:
		return event->number == 0 || signal_is_valid(event->number) ? 0 : -EINVAL;
	case LX_SIGEV_THREAD:
		TRY(copy_in(task, notice->cookie, GUEST_ADDR(event->value), sizeof notice->cookie));
		TRY(fd_get(task, event->number, socket));
		notice->socket = *socket;
		return netlink_check_socket(*socket);
	default:
		return -EINVAL;
	}
}

long sys_mq_notify(struct task *task, int32_t fd, guest_addr event_addr)
{
	struct mqueue_notice notice = {0};
	OWNED(file) *socket = NULL;
	if (event_addr.value)
		TRY(notice_copy_in(task, event_addr, &notice, &socket));
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	return mqueue_notify(task, file, event_addr.value ? &notice : NULL);
}

long sys_mq_getsetattr(struct task *task, int32_t fd, guest_addr new_addr, guest_addr old_addr)
{
	struct lx_mq_attr wanted = {0};
	if (new_addr.value)
		TRY(copy_in(task, &wanted, new_addr, sizeof wanted));
	if (wanted.flags & ~(int64_t)LX_O_NONBLOCK)
		return -EINVAL;
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	struct lx_mq_attr old;
	TRY(mqueue_get_attributes(file, &old));
	if (new_addr.value)
		file->flags = (file->flags & ~LX_O_NONBLOCK) | (uint32_t)wanted.flags;
	return old_addr.value ? copy_out(task, old_addr, &old, sizeof old) : 0;
}
