#include "launcher/sandbox.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/message.h"
#include "launcher/host_probe.h"
#include "launcher/processes.h"
#include "launcher/refuse.h"
#include "launcher/signals.h"
#include "launcher/stdio/relay_server.h"

/* By default the Sentry may use this share of the host's memory, as a tmpfs may. */
#define DEFAULT_MEMORY_DIVISOR 2
/* What the Sentry and the Gofer need in order to start. */
#define FEWEST_DESCRIPTORS 128

enum {
	WATCH_SIGNALS,
	WATCH_CONTROL,
	WATCH_RELAY,
	WATCH_FIRST_STREAM,
	WATCH_COUNT = WATCH_FIRST_STREAM + STDIO_COUNT
};

struct sandbox {
	struct processes processes;
	struct streams *streams;
	int signal_fd;
	bool control_has_closed;
	bool relay_has_closed;
	struct sandbox_outcome outcome;
};

static void command_stopped(struct sandbox *sandbox, uint32_t stop_signal)
{
	const int control = sandbox->processes.control.number;
	/* Where no shell could continue it, Linux lets only SIGSTOP stop a process. */
	if (!signals_stop_with_command(control) && stop_signal != SIGSTOP)
		IGNORE(control_send(control,
		                    (struct control_message){CONTROL_SIGNAL_JOB, .subject = SIGCONT}));
}

static int control_serve(struct sandbox *sandbox)
{
	struct control_message message;
	const int error = control_receive(sandbox->processes.control.number, &message);
	sandbox->control_has_closed = error == -EPIPE;
	if (error < 0)
		return error == -EPIPE || error == -EAGAIN ? 0 : error;

	switch (message.kind) {
	case CONTROL_COMMAND_STOPPED:
		command_stopped(sandbox, message.subject);
		return 0;
	case CONTROL_COMMAND_CONTINUED:
		return 0;
	case CONTROL_MOUNT_FAILED:
	case CONTROL_FOLDER_FAILED:
	case CONTROL_COMMAND_MISSING:
	case CONTROL_COMMAND_FAILED:
		sandbox->outcome.failed_to_boot = true;
		sandbox->outcome.failure = message;
		return 0;
	default:
		return -EBADMSG;
	}
}

static int relay_serve_one(struct sandbox *sandbox)
{
	const int socket = sandbox->processes.relay.number;
	uint8_t request[RELAY_MAX_REQUEST_BYTES];
	const long length = message_receive(socket, request, sizeof request, NULL, MSG_DONTWAIT);
	sandbox->relay_has_closed = length == -EPIPE;
	if (length < 0)
		return length == -EPIPE || length == -EAGAIN ? 0 : length;

	static struct relay_reply reply;
	TRY(relay_serve(sandbox->streams, (struct bytes){request, length}, &reply));
	if (reply.result == -EINTR)
		signals_forward(sandbox->signal_fd, sandbox->processes.control.number);
	const int error = message_send(socket, (struct bytes){reply.wire, reply.length}, -1, MSG_DONTWAIT);
	return error == -EPIPE ? 0 : error;
}

static void stream_notify(struct sandbox *sandbox, uint32_t number)
{
	sandbox->streams->each[number].notifies = false;
	IGNORE(control_send(sandbox->processes.control.number,
	                    (struct control_message){CONTROL_STREAM_READY, .subject = number}));
}

static void watches_fill(const struct sandbox *sandbox, struct pollfd watches[WATCH_COUNT])
{
	for (int i = 0; i < WATCH_COUNT; i++)
		watches[i] = (struct pollfd){.fd = -1, .events = POLLIN};
	watches[WATCH_SIGNALS].fd = sandbox->signal_fd;
	if (!sandbox->control_has_closed)
		watches[WATCH_CONTROL].fd = sandbox->processes.control.number;
	if (!sandbox->relay_has_closed)
		watches[WATCH_RELAY].fd = sandbox->processes.relay.number;
	for (int number = 0; number < STDIO_COUNT; number++)
		if (sandbox->streams->each[number].notifies)
			watches[WATCH_FIRST_STREAM + number].fd = sandbox->streams->each[number].input.number;
}

/* Returns when a process has ended and no message is left, or fails if the Sentry breaks a protocol. */
static int sandbox_supervise(struct sandbox *sandbox)
{
	for (;;) {
		struct pollfd watches[WATCH_COUNT];
		watches_fill(sandbox, watches);
		const bool has_ended = processes_have_ended(&sandbox->processes);
		if (poll(watches, WATCH_COUNT, has_ended ? 0 : -1) < 0 && errno != EINTR)
			return -errno;

		if (watches[WATCH_CONTROL].revents)
			TRY(control_serve(sandbox));
		if (has_ended && (!watches[WATCH_CONTROL].revents || !sandbox->processes.warden.has_ended))
			return 0;
		if (watches[WATCH_SIGNALS].revents)
			signals_forward(sandbox->signal_fd, sandbox->processes.control.number);
		for (int number = 0; number < STDIO_COUNT; number++)
			if (watches[WATCH_FIRST_STREAM + number].revents)
				stream_notify(sandbox, number);
		if (watches[WATCH_RELAY].revents)
			TRY(relay_serve_one(sandbox));
	}
}

static int sandbox_start_and_supervise(struct sandbox *sandbox, const struct description *description)
{
	TRY(processes_start(&sandbox->processes, description, sandbox->streams));
	streams_hand_over(sandbox->streams);
	const int error = sandbox_supervise(sandbox);
	return error < 0 ? REFUSE("the sandbox is ended because its kernel misbehaved: %s", error_text(error))
	                 : 0;
}

static int host_describe(struct description *description, struct text *cpuinfo)
{
	const int error = host_probe(&description->host, cpuinfo);
	if (error < 0)
		return REFUSE(
		        "cannot read the host's /proc/cpuinfo and limits: %s; sentry needs /proc mounted",
		        error_text(error));
	if (description->host.descriptor_limit < FEWEST_DESCRIPTORS)
		return REFUSE("the hard limit on open files is %u; raise it to at least %d (ulimit -n)",
		              description->host.descriptor_limit, FEWEST_DESCRIPTORS);
	if (!description->memory_limit_bytes)
		description->memory_limit_bytes = description->host.memory_bytes / DEFAULT_MEMORY_DIVISOR;
	return 0;
}

int sandbox_run(struct description *description, struct sandbox_outcome *out)
{
	OWNED(streams) streams = streams_empty();
	TRY(streams_prepare(&streams, description->process.streams));

	OWNED(text) cpuinfo = {0};
	TRY(host_describe(description, &cpuinfo));

	OWNED(host_fd) signals = {signals_capture()};
	if (signals.number < 0)
		return REFUSE("cannot watch for signals: %s", error_text(signals.number));

	struct sandbox sandbox = {.streams = &streams, .signal_fd = signals.number};
	const int error = sandbox_start_and_supervise(&sandbox, description);
	sandbox.outcome.status = processes_end(&sandbox.processes, signals.number);
	signals_release(signals.number);
	TRY(error);
	TRY(sandbox.outcome.status);
	*out = sandbox.outcome;
	return 0;
}
