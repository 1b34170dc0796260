#include "sentry/fs/fuse/connection.h"

#include <string.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/task.h"

#define OLDEST_MINOR 12
#define MIN_WRITE_BYTES 4096
/* Requests have even numbers. An interrupt has its request's, with this bit. */
#define INTERRUPT_BIT 1ULL
/* From here on, error numbers are the kernel's own. */
#define FIRST_INTERNAL_ERROR 512

/* Lives on the caller's stack. */
struct caller {
	struct task *task;
	struct fuse_request *request; /* NULL once answered */
	void *reply;
	size_t capacity;
	long result;
};

/* Owned by the connection: it is in `unread`, then in `unanswered`. */
struct fuse_request {
	struct caller *caller; /* NULL if nobody waits */
	bool was_read;
	bool interrupted;
	TAILQ_ENTRY(fuse_request) unread_link;
	RB_ENTRY(fuse_request) unanswered_link;
	struct lx_fuse_in_header header; /* the rest of the message follows it */
};

static int request_compare(const struct fuse_request *a, const struct fuse_request *b)
{
	return COMPARE(a->header.unique, b->header.unique);
}

DEFINE_TREE(request_tree, fuse_request, unanswered_link, request_compare)

struct bytes bytes_of_name(const char *name)
{
	return (struct bytes){(const uint8_t *)name, strlen(name) + 1};
}

int fuse_connection_new(struct fuse_connection **out)
{
	struct fuse_connection *connection = memory_new(struct fuse_connection);
	if (!connection)
		return -ENOMEM;
	connection->references = 1;
	TAILQ_INIT(&connection->unread);
	*out = connection;
	return 0;
}

struct fuse_connection *fuse_connection_ref(struct fuse_connection *connection)
{
	connection->references++;
	return connection;
}

void fuse_connection_unref(struct fuse_connection *connection)
{
	if (--connection->references > 0)
		return;
	fuse_connection_end(connection);
	wait_queue_close(&connection->servers);
	if (connection->user_namespace)
		user_namespace_unref(connection->user_namespace);
	memory_free(connection);
}

static void request_finish(struct fuse_connection *connection, struct fuse_request *request, long result)
{
	if (request->was_read)
		RB_REMOVE(request_tree, &connection->unanswered, request);
	else
		TAILQ_REMOVE(&connection->unread, request, unread_link);
	if (request->caller) {
		request->caller->request = NULL;
		request->caller->result = result;
		task_wake(request->caller->task);
	}
	memory_free(request);
}

void fuse_connection_end(struct fuse_connection *connection)
{
	connection->state = CONNECTION_ENDED;
	struct fuse_request *request;
	struct fuse_request *next;
	TAILQ_FOREACH_SAFE (request, &connection->unread, unread_link, next)
		request_finish(connection, request, -ECONNABORTED);
	RB_FOREACH_SAFE (request, request_tree, &connection->unanswered, next)
		request_finish(connection, request, -ECONNABORTED);
	wait_queue_wake(&connection->servers, WAIT_ANY_EVENT);
	wait_queue_wake(&connection->starters, WAIT_ANY_EVENT);
}

static struct fuse_request *request_queue(struct fuse_connection *connection,
                                          const struct fuse_message *message)
{
	size_t length = 0;
	for (size_t i = 0; i < FUSE_MAX_PARTS; i++)
		length += message->parts[i].length;
	struct fuse_request *request = memory_alloc(sizeof *request + length);
	if (!request)
		return NULL;

	struct writer body = writer_over(request + 1, length);
	for (size_t i = 0; i < FUSE_MAX_PARTS; i++)
		if (message->parts[i].length)
			writer_bytes(&body, message->parts[i]);
	connection->last_unique += 2;
	request->header = (struct lx_fuse_in_header){.length = sizeof request->header + length,
	                                             .opcode = message->opcode,
	                                             .unique = connection->last_unique,
	                                             .node_id = message->node_id};
	/* The server is owed an interrupt before any new work. */
	if (message->opcode == LX_FUSE_INTERRUPT)
		TAILQ_INSERT_HEAD(&connection->unread, request, unread_link);
	else
		TAILQ_INSERT_TAIL(&connection->unread, request, unread_link);
	wait_queue_wake(&connection->servers, LX_POLL_READABLE);
	return request;
}

void fuse_post(struct fuse_connection *connection, const struct fuse_message *message)
{
	if (connection->state == CONNECTION_READY)
		request_queue(connection, message);
}

int fuse_connection_start(struct fuse_connection *connection)
{
	const struct lx_fuse_init_in offer = {.major = LX_FUSE_MAJOR,
	                                      .minor = LX_FUSE_MINOR,
	                                      .flags = LX_FUSE_BIG_WRITES | LX_FUSE_PARALLEL_DIROPS};
	if (!request_queue(connection, &(struct fuse_message){LX_FUSE_INIT, 0, {BYTES_OF(offer)}}))
		return -ENOMEM;
	connection->state = CONNECTION_STARTING;
	return 0;
}

static void interrupt_send(struct fuse_connection *connection, const struct fuse_request *request)
{
	const struct fuse_message message = {LX_FUSE_INTERRUPT, 0, {BYTES_OF(request->header.unique)}};
	struct fuse_request *interrupt = request_queue(connection, &message);
	if (interrupt)
		interrupt->header.unique = request->header.unique | INTERRUPT_BIT;
}

static long reply_await(struct fuse_connection *connection, struct caller *caller)
{
	int woken = 0;
	while (caller->request && woken == 0)
		woken = task_block(caller->task, DEADLINE_NEVER);
	if (!caller->request)
		return caller->result;

	caller->request->interrupted = true;
	if (caller->request->was_read)
		interrupt_send(connection, caller->request);
	for (woken = 0; caller->request && woken == 0;)
		woken = task_block_killable(caller->task, DEADLINE_NEVER);
	if (!caller->request)
		return caller->result;

	caller->request->caller = NULL;
	if (!caller->request->was_read)
		request_finish(connection, caller->request, 0);
	return -EINTR;
}

long fuse_call(struct fuse_connection *connection, const struct fuse_message *message, void *reply,
               size_t capacity)
{
	struct task *task = task_current();
	if (!task)
		return -EIO;
	OWNED(fuse_connection) *held = fuse_connection_ref(connection);
	while (held->state == CONNECTION_STARTING)
		TRY(wait_on_killable(task, &held->starters, WAIT_ANY_EVENT, DEADLINE_NEVER));
	if (held->state != CONNECTION_READY)
		return -ENOTCONN;

	struct caller caller = {task, request_queue(held, message), reply, capacity, 0};
	if (!caller.request)
		return -ENOMEM;
	caller.request->caller = &caller;
	caller.request->header.user =
	        id_from_kernel(held->user_namespace, ID_USER, task->cred->user.filesystem);
	caller.request->header.group =
	        id_from_kernel(held->user_namespace, ID_GROUP, task->cred->group.filesystem);
	caller.request->header.pid = task_id(task, task);

	const long result = reply_await(held, &caller);
	if (result == -ENOSYS)
		held->unimplemented |= 1ULL << message->opcode;
	return result;
}

int fuse_call_exact(struct fuse_connection *connection, const struct fuse_message *message, void *reply,
                    size_t size)
{
	return (size_t)TRY(fuse_call(connection, message, reply, size)) == size ? 0 : -EIO;
}

long fuse_request_take(struct fuse_connection *connection, struct io *io)
{
	struct fuse_request *request = TAILQ_FIRST(&connection->unread);
	if (!request)
		return -EAGAIN;
	const size_t length = request->header.length;
	const int error = length > io->remaining ? -EINVAL : io_put_all(io, &request->header, length);
	if (error < 0 || request->header.opcode == LX_FUSE_FORGET ||
	    request->header.opcode == LX_FUSE_INTERRUPT) {
		request_finish(connection, request, -EIO);
		return error < 0 ? error : (long)length;
	}

	TAILQ_REMOVE(&connection->unread, request, unread_link);
	request->was_read = true;
	RB_INSERT(request_tree, &connection->unanswered, request);
	if (request->interrupted)
		interrupt_send(connection, request);
	return length;
}

static void greeting_take(struct fuse_connection *connection, int error, struct io *io)
{
	struct lx_fuse_init_out answer;
	if (error < 0 || io_get_all(io, &answer, sizeof answer) < 0 ||
	    answer.accepted.major != LX_FUSE_MAJOR || answer.accepted.minor < OLDEST_MINOR) {
		fuse_connection_end(connection);
		return;
	}
	const bool big = answer.accepted.flags & LX_FUSE_BIG_WRITES && answer.max_write > MIN_WRITE_BYTES;
	connection->max_write = big ? MIN(answer.max_write, FUSE_MAX_TRANSFER_BYTES) : MIN_WRITE_BYTES;
	connection->state = CONNECTION_READY;
	wait_queue_wake(&connection->starters, WAIT_ANY_EVENT);
}

/* Returns the body's length. */
static long body_take(const struct caller *caller, int error, struct io *io)
{
	const size_t length = io->remaining;
	if (length > (error < 0 ? 0 : caller->capacity))
		return -EINVAL;
	if (length)
		TRY(io_get_all(io, caller->reply, length));
	return length;
}

int fuse_reply_take(struct fuse_connection *connection, struct lx_fuse_out_header header, struct io *io)
{
	if (header.error > 0 || header.error <= -FIRST_INTERNAL_ERROR)
		return -EINVAL;
	struct fuse_request key;
	key.header.unique = header.unique & ~INTERRUPT_BIT;
	struct fuse_request *request = RB_FIND(request_tree, &connection->unanswered, &key);
	if (!request)
		return -ENOENT;
	if (header.unique & INTERRUPT_BIT) {
		if (header.error == -EAGAIN)
			interrupt_send(connection, request);
		return 0;
	}

	const bool is_greeting = request->header.opcode == LX_FUSE_INIT;
	const long length = request->caller ? body_take(request->caller, header.error, io) : 0;
	if (length < 0)
		request_finish(connection, request, -EIO);
	else
		request_finish(connection, request, header.error < 0 ? header.error : length);
	if (is_greeting)
		greeting_take(connection, header.error, io);
	return MIN(length, 0);
}
