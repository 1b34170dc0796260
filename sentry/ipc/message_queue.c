/* System V message queues. */
#include <inttypes.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/ipc/system_v.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/mm/copy.h"

enum {
	EVENT_MESSAGE = 1 << 0,
	EVENT_ROOM = 1 << 1
};

struct message {
	TAILQ_ENTRY(message) link;
	int64_t type;
	size_t size;
	uint8_t text[];
};

struct message_queue {
	struct ipc_object object;
	TAILQ_HEAD(, message) messages;
	uint64_t message_count;
	uint64_t used_bytes;
	uint64_t capacity_bytes;
	int64_t send_time;
	int64_t receive_time;
	struct pid *last_sender;
	struct pid *last_receiver;
	struct wait_queue waiters;
};

static struct message_queue *queue_of(struct ipc_object *object)
{
	return CONTAINER_OF(object, struct message_queue, object);
}

static struct ipc_table *table_of(const struct task *task)
{
	return &task_ipc_namespace(task)->message_queues;
}

static void queue_removed(struct ipc_object *object)
{
	wait_queue_close(&queue_of(object)->waiters);
}

static void queue_free(struct ipc_object *object)
{
	struct message_queue *queue = queue_of(object);
	struct message *message, *next;
	TAILQ_FOREACH_SAFE (message, &queue->messages, link, next)
		memory_free(message);
	pid_cleanup(&queue->last_sender);
	pid_cleanup(&queue->last_receiver);
	memory_free(queue);
}

const struct ipc_kind message_queue_kind = {.removed = queue_removed, .free = queue_free};

int message_queue_get(struct task *task, int32_t key, uint32_t flags)
{
	struct ipc_namespace *ipc = task_ipc_namespace(task);
	struct ipc_object *object;
	TRY(ipc_table_find_key(&ipc->message_queues, key, flags, &object));
	if (object) {
		TRY(ipc_object_check(object, task->cred, flags));
		return object->id;
	}

	TRY(ipc_table_check_room(&ipc->message_queues, (uint64_t)ipc->limits.msgmni));
	struct message_queue *queue = memory_new(struct message_queue);
	if (!queue)
		return -ENOMEM;
	TAILQ_INIT(&queue->messages);
	queue->capacity_bytes = (uint64_t)ipc->limits.msgmnb;
	return ipc_table_add(&ipc->message_queues, &queue->object, task->cred, key, flags);
}

/* Waits once. The queue is still in its table, and open to the task, if this succeeds. */
static int wait_for(struct task *task, struct message_queue *queue, uint32_t event, uint32_t access)
{
	OWNED(ipc_object) *held = ipc_object_ref(&queue->object);
	const int result = wait_on(task, &queue->waiters, event, DEADLINE_NEVER);
	if (!held->table)
		return -EIDRM;
	return result < 0 ? -ERESTARTNOHAND : ipc_object_check(held, task->cred, access);
}

/* An empty message counts as a byte, so that their number is bounded too. */
static bool has_room(const struct message_queue *queue, size_t size)
{
	return queue->used_bytes + size <= queue->capacity_bytes &&
	       queue->message_count < queue->capacity_bytes;
}

int message_queue_send(struct task *task, int32_t id, guest_addr buffer, uint64_t size, uint32_t flags)
{
	int64_t type;
	TRY(copy_in(task, &type, buffer, sizeof type));
	if (size > (uint64_t)task_ipc_namespace(task)->limits.msgmax || id < 0 || type < 1)
		return -EINVAL;
	SCOPED struct message *message = memory_alloc_uninitialised(sizeof *message + size);
	if (!message)
		return -ENOMEM;
	*message = (struct message){.type = type, .size = size};
	TRY(copy_in(task, message->text, GUEST_OFFSET(buffer, sizeof type), size));

	struct ipc_object *object;
	TRY(ipc_table_get(table_of(task), task->cred, id, IPC_WRITE, &object));
	struct message_queue *queue = queue_of(object);
	while (!has_room(queue, size))
		TRY(flags & LX_IPC_NOWAIT ? -EAGAIN : wait_for(task, queue, EVENT_ROOM, IPC_WRITE));

	struct message *queued = TAKE(message);
	TAILQ_INSERT_TAIL(&queue->messages, queued, link);
	queue->message_count++;
	queue->used_bytes += size;
	queue->send_time = ipc_now();
	ipc_remember_pid(&queue->last_sender, task->process->pid);
	wait_queue_wake(&queue->waiters, EVENT_MESSAGE);
	return 0;
}

/* With MSG_COPY, `type` is a position. A negative one asks for the lowest type up to its magnitude. */
static struct message *find_message(const struct message_queue *queue, int64_t type, uint32_t flags)
{
	struct message *message, *lowest = NULL;
	int64_t position = 0;
	TAILQ_FOREACH (message, &queue->messages, link) {
		if (flags & LX_MSG_COPY) {
			if (position++ == type)
				return message;
		} else if (type < 0) {
			if (-message->type >= type && (!lowest || message->type < lowest->type))
				lowest = message;
		} else if (type == 0 || (message->type == type) == !(flags & LX_MSG_EXCEPT)) {
			return message;
		}
	}
	return lowest;
}

static long message_copy_out(struct task *task, guest_addr buffer, uint64_t capacity,
                             const struct message *message)
{
	const size_t size = MIN(message->size, capacity);
	TRY(copy_out(task, buffer, &message->type, sizeof message->type));
	TRY(copy_out(task, GUEST_OFFSET(buffer, sizeof message->type), message->text, size));
	return (long)size;
}

long message_queue_receive(struct task *task, int32_t id, guest_addr buffer, uint64_t size, int64_t type,
                           uint32_t flags)
{
	if (size > INT64_MAX ||
	    ((flags & LX_MSG_COPY) && ((flags & LX_MSG_EXCEPT) || !(flags & LX_IPC_NOWAIT))))
		return -EINVAL;
	struct ipc_object *object;
	TRY(ipc_table_get(table_of(task), task->cred, id, IPC_READ, &object));
	struct message_queue *queue = queue_of(object);

	struct message *message;
	while (!(message = find_message(queue, type, flags)))
		TRY(flags & LX_IPC_NOWAIT ? -ENOMSG : wait_for(task, queue, EVENT_MESSAGE, IPC_READ));
	if (message->size > size && !(flags & LX_MSG_NOERROR))
		return -E2BIG;
	if (flags & LX_MSG_COPY)
		return message->size > size ? -EINVAL : message_copy_out(task, buffer, size, message);

	TAILQ_REMOVE(&queue->messages, message, link);
	queue->message_count--;
	queue->used_bytes -= message->size;
	queue->receive_time = ipc_now();
	ipc_remember_pid(&queue->last_receiver, task->process->pid);
	wait_queue_wake(&queue->waiters, EVENT_ROOM);

	const long result = message_copy_out(task, buffer, size, message);
	memory_free(message);
	return result;
}

static struct lx_msqid_ds queue_status(const struct message_queue *queue, const struct task *viewer)
{
	return (struct lx_msqid_ds){
	        .permissions = ipc_object_permissions(&queue->object, viewer->cred),
	        .send_time = queue->send_time,
	        .receive_time = queue->receive_time,
	        .change_time = queue->object.change_time,
	        .used_bytes = queue->used_bytes,
	        .message_count = queue->message_count,
	        .capacity_bytes = queue->capacity_bytes,
	        .last_sender = pid_number(viewer, queue->last_sender),
	        .last_receiver = pid_number(viewer, queue->last_receiver),
	};
}

static int control_stat(struct task *task, int32_t id, enum ipc_stat_kind kind, guest_addr buffer)
{
	struct ipc_object *object;
	const int result = TRY(ipc_table_get_for_stat(table_of(task), task->cred, id, kind, &object));
	const struct lx_msqid_ds status = queue_status(queue_of(object), task);
	TRY(copy_out(task, buffer, &status, sizeof status));
	return result;
}

static int control_set(struct task *task, int32_t id, guest_addr buffer)
{
	struct lx_msqid_ds wanted;
	TRY(copy_in(task, &wanted, buffer, sizeof wanted));
	struct ipc_object *object;
	TRY(ipc_table_get_owned(table_of(task), task->cred, id, &object));
	if (wanted.capacity_bytes > (uint64_t)task_ipc_namespace(task)->limits.msgmnb &&
	    !cred_capable(task->cred, LX_CAP_SYS_RESOURCE))
		return -EPERM;
	TRY(ipc_object_set_permissions(object, task->cred, &wanted.permissions));
	queue_of(object)->capacity_bytes = wanted.capacity_bytes;
	wait_queue_wake(&queue_of(object)->waiters, WAIT_ANY_EVENT);
	return 0;
}

static int control_info(struct task *task, bool wants_usage, guest_addr buffer)
{
	/* The members that Linux does not use have its fixed values. */
	struct lx_msginfo info = {
	        .msgpool = 512000, .msgmap = 16384, .msgssz = 16, .msgtql = 16384, .msgseg = 0xffff};
	struct ipc_namespace *ipc = task_ipc_namespace(task);
	info.msgmax = ipc->limits.msgmax;
	info.msgmnb = ipc->limits.msgmnb;
	info.msgmni = ipc->limits.msgmni;
	if (wants_usage) {
		uint64_t messages = 0, bytes = 0;
		IPC_FOR_EACH(object, &ipc->message_queues)
		{
			messages += queue_of(object)->message_count;
			bytes += queue_of(object)->used_bytes;
		}
		info.msgpool = (int32_t)ipc->message_queues.count;
		info.msgmap = (int32_t)MIN(messages, INT32_MAX);
		info.msgtql = (int32_t)MIN(bytes, INT32_MAX);
	}
	TRY(copy_out(task, buffer, &info, sizeof info));
	return ipc_table_highest_index(&ipc->message_queues);
}

int message_queue_control(struct task *task, int32_t id, int32_t command, guest_addr buffer)
{
	struct ipc_object *object;
	if (id < 0)
		return -EINVAL;
	switch (command) {
	case LX_IPC_STAT:
		return control_stat(task, id, STAT_BY_ID, buffer);
	case LX_MSG_STAT:
		return control_stat(task, id, STAT_BY_INDEX, buffer);
	case LX_MSG_STAT_ANY:
		return control_stat(task, id, STAT_ANY_BY_INDEX, buffer);
	case LX_IPC_INFO:
	case LX_MSG_INFO:
		return control_info(task, command == LX_MSG_INFO, buffer);
	case LX_IPC_SET:
		return control_set(task, id, buffer);
	case LX_IPC_RMID:
		TRY(ipc_table_get_owned(table_of(task), task->cred, id, &object));
		ipc_object_remove(object);
		return 0;
	default:
		return -EINVAL;
	}
}

void message_queues_print(struct task *reader, struct text *text)
{
	text_printf(text,
	            "       key      msqid perms      cbytes       qnum lspid lrpid   uid   gid  cuid  cgid"
	            "      stime      rtime      ctime\n");
	IPC_FOR_EACH(object, table_of(reader))
	{
		const struct lx_msqid_ds status = queue_status(queue_of(object), reader);
		const struct lx_ipc_permissions *owners = &status.permissions;
		text_printf(text, "%10d %10d  %4o  %10" PRIu64 " %10" PRIu64 " %5d %5d", object->key,
		            object->id, object->mode, status.used_bytes, status.message_count,
		            status.last_sender, status.last_receiver);
		text_printf(text, " %5u %5u %5u %5u %10" PRId64 " %10" PRId64 " %10" PRId64 "\n",
		            owners->user, owners->group, owners->creator_user, owners->creator_group,
		            status.send_time, status.receive_time, status.change_time);
	}
}
