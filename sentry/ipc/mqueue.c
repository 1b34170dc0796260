/* An open POSIX message queue: sending, receiving and notification. */
#include <inttypes.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/ipc/mqueue_inode.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/mm/copy.h"
#include "sentry/net/netlink_notify.h"
#include "sentry/signal/signal.h"

#define ALL_TIMES (ATTRIBUTE_ACCESS_TIME | ATTRIBUTE_MODIFY_TIME | ATTRIBUTE_CHANGE_TIME)

struct mqueue_message {
	RB_ENTRY(mqueue_message) link;
	uint32_t priority;
	uint64_t serial;
	size_t size;
	uint8_t text[];
};

static int compare_messages(const struct mqueue_message *a, const struct mqueue_message *b)
{
	return a->priority != b->priority ? COMPARE(b->priority, a->priority) : COMPARE(a->serial, b->serial);
}

DEFINE_TREE(mqueue_message_tree, mqueue_message, link, compare_messages)

static int queue_of_file(const struct file *file, struct mqueue **out)
{
	if (file->operations != &mqueue_file_operations)
		return -EBADF;
	*out = mqueue_of(file->inode);
	return 0;
}

static struct mqueue_message *take_first(struct mqueue *queue)
{
	struct mqueue_message *message = RB_MIN(mqueue_message_tree, &queue->messages);
	RB_REMOVE(mqueue_message_tree, &queue->messages, message);
	queue->message_count--;
	queue->used_bytes -= message->size;
	return message;
}

void mqueue_discard_messages(struct mqueue *queue)
{
	while (queue->message_count > 0)
		memory_free(take_first(queue));
}

/* The process that is registered, unless it has ended. */
static struct process *notified_process(const struct mqueue *queue)
{
	struct process *process = queue->notified ? queue->notified->process : NULL;
	return process && process->live_task_count > 0 ? process : NULL;
}

static void end_registration(struct mqueue *queue, uint8_t reason)
{
	OWNED(file) *socket = TAKE(queue->notice.socket);
	if (socket) {
		queue->notice.cookie[LX_NOTIFY_COOKIE_BYTES - 1] = reason;
		netlink_notify(socket, (struct bytes){queue->notice.cookie, sizeof queue->notice.cookie});
	}
	if (queue->notified)
		pid_unref(TAKE(queue->notified));
	queue->notified_through = NULL;
}

static void notify(struct mqueue *queue, const struct task *sender)
{
	struct process *process = notified_process(queue);
	const struct lx_sigevent *event = &queue->notice.event;
	if (process && event->notify == LX_SIGEV_SIGNAL && event->number != 0 &&
	    process->program_serial == queue->notified_program) {
		struct lx_siginfo info =
		        signal_info_from(sender, process->leader, event->number, LX_SI_MESGQ);
		info.sender.value = event->value;
		IGNORE(signal_send_process(process, &info));
	}
	end_registration(queue, LX_NOTIFY_WOKENUP);
}

int mqueue_notify(struct task *task, struct file *file, const struct mqueue_notice *notice)
{
	struct mqueue *queue;
	TRY(queue_of_file(file, &queue));
	if (notice && notified_process(queue))
		return -EBUSY;
	if (notice || notified_process(queue) == task->process)
		end_registration(queue, LX_NOTIFY_REMOVED);
	if (!notice)
		return 0;

	queue->notice = *notice;
	if (notice->socket)
		file_ref(notice->socket);
	queue->notified = pid_ref(task->process->pid);
	queue->notified_through = file;
	queue->notified_program = task->process->program_serial;
	return 0;
}

static uint32_t queue_poll(struct file *file)
{
	const struct mqueue *queue = mqueue_of(file->inode);
	return (queue->message_count > 0 ? LX_POLL_READABLE : 0) |
	       (queue->message_count < queue->max_messages ? LX_POLL_WRITABLE : 0);
}

static int wait_until_ready(struct task *task, struct file *file, uint32_t events, int64_t deadline_ns)
{
	int result = 0;
	while (!(queue_poll(file) & events)) {
		TRY(file->flags & LX_O_NONBLOCK ? -EAGAIN : result);
		result = wait_on(task, file->wait_queue, events, deadline_ns);
	}
	return 0;
}

int mqueue_send(struct task *task, struct file *file, guest_addr text, uint64_t size, uint32_t priority,
                int64_t deadline_ns)
{
	struct mqueue *queue;
	TRY(queue_of_file(file, &queue));
	if (!file->writable)
		return -EBADF;
	if (size > (uint64_t)queue->max_message_bytes)
		return -EMSGSIZE;
	SCOPED struct mqueue_message *message = memory_alloc_uninitialised(sizeof *message + size);
	if (!message)
		return -ENOMEM;
	*message = (struct mqueue_message){.priority = priority, .size = size};
	TRY(copy_in(task, message->text, text, size));
	TRY(wait_until_ready(task, file, LX_POLL_WRITABLE, deadline_ns));

	message->serial = ++queue->last_serial;
	RB_INSERT(mqueue_message_tree, &queue->messages, TAKE(message));
	queue->used_bytes += size;
	inode_touch(&queue->inode, ALL_TIMES);
	/* Messages that waiting receivers are about to take leave the queue as good as empty. */
	if (queue->message_count++ == queue->waiting_receivers && queue->notified)
		notify(queue, task);
	wait_queue_wake(&queue->waiters, LX_POLL_READABLE);
	return 0;
}

long mqueue_receive(struct task *task, struct file *file, guest_addr text, uint64_t capacity,
                    guest_addr priority_addr, int64_t deadline_ns)
{
	struct mqueue *queue;
	TRY(queue_of_file(file, &queue));
	if (!file->readable)
		return -EBADF;
	if (capacity < (uint64_t)queue->max_message_bytes)
		return -EMSGSIZE;

	queue->waiting_receivers++;
	const int result = wait_until_ready(task, file, LX_POLL_READABLE, deadline_ns);
	queue->waiting_receivers--;
	TRY(result);

	SCOPED struct mqueue_message *message = take_first(queue);
	inode_touch(&queue->inode, ALL_TIMES);
	wait_queue_wake(&queue->waiters, LX_POLL_WRITABLE);
	if (priority_addr.value)
		TRY(copy_out(task, priority_addr, &message->priority, sizeof message->priority));
	TRY(copy_out(task, text, message->text, message->size));
	return (long)message->size;
}

int mqueue_get_attributes(const struct file *file, struct lx_mq_attr *out)
{
	struct mqueue *queue;
	TRY(queue_of_file(file, &queue));
	*out = (struct lx_mq_attr){
	        .flags = file->flags & LX_O_NONBLOCK,
	        .max_messages = queue->max_messages,
	        .max_message_bytes = queue->max_message_bytes,
	        .message_count = queue->message_count,
	};
	return 0;
}

static long queue_read_status(struct file *file, struct io *io, int64_t offset)
{
	const struct mqueue *queue = mqueue_of(file->inode);
	const struct process *process = notified_process(queue);
	const struct lx_sigevent *event = &queue->notice.event;

	OWNED(text) status = {0};
	text_printf(&status, "QSIZE:%-10" PRIu64 " NOTIFY:%-5d SIGNO:%-5d NOTIFY_PID:%-6d\n",
	            queue->used_bytes, process ? event->notify : 0,
	            process && event->notify == LX_SIGEV_SIGNAL ? event->number : 0,
	            process_id(io->task, process));
	TRY(text_status(&status));
	return (uint64_t)offset < status.length
	               ? io_put(io, status.data + offset, status.length - (size_t)offset)
	               : 0;
}

static int queue_flush(struct file *file)
{
	struct task *task = task_current();
	return task ? mqueue_notify(task, file, NULL) : 0;
}

static void queue_release(struct file *file)
{
	struct mqueue *queue = mqueue_of(file->inode);
	if (queue->notified_through == file)
		end_registration(queue, LX_NOTIFY_REMOVED);
}

const struct file_operations mqueue_file_operations = {
        .traits = FILE_SEEKABLE,
        .release = queue_release,
        .read = queue_read_status,
        .poll = queue_poll,
        .flush = queue_flush,
};
