#include "sentry/fs/host/relay.h"

#include <poll.h>
#include <sys/epoll.h>

#include "base/events.h"
#include "base/memory.h"
#include "base/message.h"
#include "sentry/kernel/task.h"

/* How long a launcher may keep a sandbox that is not its own from running. */
#define PATIENCE_NS (10 * NS_PER_MS)

struct relay {
	uint32_t references;
	struct relay_setup setup;
	struct host_watch watch; /* added only while stalled; negative once closed */
	bool is_stalled;         /* a reply is overdue */
	bool reply_is_wanted;    /* a task still waits for it */
	struct wait_queue changes;
};

static uint8_t reply_buffer[RELAY_REPLY_HEADER_BYTES + RELAY_MAX_DATA_BYTES];

static void relay_unref(struct relay *relay)
{
	if (--relay->references == 0)
		memory_free(relay);
}

DEFINE_OWNED(relay, relay_unref)

static bool reply_arrives(const struct relay *relay, int64_t patience_ns)
{
	struct pollfd reply = {.fd = relay->watch.fd, .events = POLLIN};
	struct timespec patience = {.tv_nsec = patience_ns};
	return host_call(SYS_ppoll, &reply, 1, &patience, NULL) > 0;
}

static void stall_end(struct relay *relay)
{
	host_watch_remove(&relay->watch);
	relay->is_stalled = false;
	wait_queue_wake(&relay->changes, WAIT_ANY_EVENT);
	relay->setup.recovered(relay->setup.owner);
}

static void overdue_reply_attend(struct relay *relay)
{
	if (relay->reply_is_wanted) {
		wait_queue_wake(&relay->changes, WAIT_ANY_EVENT);
	} else if (reply_arrives(relay, 0)) {
		IGNORE(message_receive(relay->watch.fd, reply_buffer, sizeof reply_buffer, NULL, 0));
		stall_end(relay);
	}
}

static void socket_ready(struct host_watch *watch, UNUSED uint32_t events)
{
	overdue_reply_attend(CONTAINER_OF(watch, struct relay, watch));
}

int relay_new(int socket, const struct relay_setup *setup, struct relay **out)
{
	struct relay *relay = memory_new(struct relay);
	if (!relay) {
		host_close(socket);
		return -ENOMEM;
	}
	*relay = (struct relay){.references = 1, .setup = *setup, .watch = {socket, socket_ready}};
	*out = relay;
	return 0;
}

static void socket_close(struct relay *relay)
{
	if (relay->watch.fd >= 0)
		host_watch_remove(&relay->watch);
	host_close(relay->watch.fd);
	relay->watch.fd = -1;
	relay->is_stalled = false;
	wait_queue_wake(&relay->changes, WAIT_ANY_EVENT);
}

void relay_close(struct relay *relay)
{
	socket_close(relay);
	relay_unref(relay);
}

/* Only death ends the wait, since the reply may hold input. With no `task`, the reply is given up at once. */
static int overdue_reply_await(struct relay *relay, struct task *task)
{
	if (host_watch_add(&relay->watch, EPOLLIN | EPOLLET) < 0) {
		socket_close(relay);
		return -EIO;
	}
	relay->is_stalled = true;
	if (!task)
		return -EAGAIN;

	int error = 0;
	relay->reply_is_wanted = true;
	while (error == 0 && relay->is_stalled && !reply_arrives(relay, 0))
		error = wait_on_killable(task, &relay->changes, WAIT_ANY_EVENT, DEADLINE_NEVER);
	relay->reply_is_wanted = false;
	if (!relay->is_stalled)
		return -EIO;
	if (error < 0)
		overdue_reply_attend(relay);
	return error;
}

static int request_send(struct relay *relay, struct task *task, const struct relay_request *request)
{
	while (relay->is_stalled)
		TRY(task ? wait_on(task, &relay->changes, WAIT_ANY_EVENT, DEADLINE_NEVER) : -EAGAIN);

	uint8_t buffer[RELAY_MAX_REQUEST_BYTES];
	struct writer writer = writer_over(buffer, sizeof buffer);
	relay_request_encode(request, &writer);
	struct bytes wire;
	TRY(writer_finish(&writer, &wire));
	return message_send(relay->watch.fd, wire, -1, 0) < 0 ? -EIO : 0;
}

static int reply_receive(struct relay *relay, struct bytes *data)
{
	const long length = message_receive(relay->watch.fd, reply_buffer, sizeof reply_buffer, NULL, 0);
	if (relay->is_stalled)
		stall_end(relay);
	struct reader reader = reader_over((struct bytes){reply_buffer, length < 0 ? 0 : length});
	int32_t result;
	if (reader_i32(&reader, &result) < 0)
		return -EIO;

	/* The signals must be pending before the call restarts, or the job would only stop again. */
	if (result == -EINTR) {
		relay->setup.interrupted(relay->setup.owner);
		return -ERESTARTSYS;
	}
	if (data)
		*data = reader.rest;
	return result;
}

static int relay_exchange(struct relay *relay, struct task *task, const struct relay_request *request,
                          struct bytes *data)
{
	TRY(request_send(relay, task, request));
	if (!relay->setup.may_halt_sandbox && !reply_arrives(relay, PATIENCE_NS))
		TRY(overdue_reply_await(relay, task));
	return reply_receive(relay, data);
}

int relay_call(struct relay *relay, const struct relay_request *request, struct bytes *data)
{
	relay->references++;
	OWNED(relay) *held = relay;
	if (request->call != RELAY_POLL)
		return relay_exchange(held, task_current(), request, data);
	const int events = relay_exchange(held, NULL, request, data);
	return events == -EAGAIN ? 0 : events;
}
