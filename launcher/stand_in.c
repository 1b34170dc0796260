#include "launcher/stand_in.h"

#include <sys/socket.h>

#include "base/message.h"
#include "launcher/file_gofer.h"
#include "launcher/refuse.h"
#include "launcher/signals.h"
#include "launcher/stdio/relay_server.h"

#define LARGEST_EXIT_STATUS 255

struct stand_in stand_in_empty(void)
{
	return (struct stand_in){.streams = streams_empty(), .signals = {-1}, .control = {-1}, .relay = {-1}};
}

int stand_in_prepare(struct stand_in *stand_in, struct process_description *process,
                     const struct attach_options *options)
{
	if (process->extra_stream_count > PROCESS_MAX_STREAMS - STDIO_COUNT)
		return REFUSE("a process can be given at most %d descriptors", PROCESS_MAX_STREAMS);
	stand_in->options = *options;
	TRY(streams_prepare(&stand_in->streams, process->streams, process_stream_count(process)));
	if (options->has_log)
		stand_in->streams.log = options->log;
	stand_in->signals.number = signals_capture(options->is_for_engine);
	if (stand_in->signals.number < 0)
		return REFUSE("cannot watch for signals: %s", error_text(stand_in->signals.number));
	return 0;
}

int stand_in_start_gofer(struct stand_in *stand_in, const struct description *description,
                         struct child *gofer)
{
	OWNED(host_fd) gofer_end = {-1};
	OWNED(host_fd) sentry_end = {-1};
	TRY(socket_pair_new(&gofer_end, &sentry_end));
	const struct file_gofer_request request = {
	        .mounts = description->container.mounts,
	        .mount_count = description->container.mount_count,
	        .guard = &description->guard,
	        .socket = gofer_end.number,
	        .log_fd = stand_in->streams.log,
	        .null_fd = stand_in->streams.null.number,
	};
	TRY(file_gofer_start(&request, &gofer->id));
	return host_fd_take(&sentry_end);
}

static int descriptor_give(const struct stand_in *stand_in, uint32_t subject, int fd)
{
	const struct control_message message = {CONTROL_GIVE, .subject = subject};
	const int error = fd < 0 ? 0 : control_send_with(stand_in->control.number, message, fd);
	return error < 0 ? REFUSE("cannot pass a descriptor to the sandbox: %s", error_text(error)) : 0;
}

int stand_in_offer(struct stand_in *stand_in, int description_file, int gofer_socket)
{
	OWNED(host_fd) control = {-1};
	OWNED(host_fd) relay = {-1};
	TRY(socket_pair_new(&stand_in->control, &control));
	TRY(socket_pair_new(&stand_in->relay, &relay));

	TRY(descriptor_give(stand_in, ATTACHMENT_FD_DESCRIPTION, description_file));
	TRY(descriptor_give(stand_in, ATTACHMENT_FD_GOFER, gofer_socket));
	for (uint32_t number = 0; number < stand_in->streams.count; number++)
		TRY(descriptor_give(stand_in, ATTACHMENT_FD_FIRST_STREAM + number,
		                    stand_in->streams.each[number].for_sentry.number));
	TRY(descriptor_give(stand_in, ATTACHMENT_FD_RELAY, relay.number));
	return host_fd_take(&control);
}

static int misbehaviour_explain(struct stand_in *stand_in, int error)
{
	terminal_resume_output(&stand_in->streams.terminal);
	return REFUSE("the sandbox is ended because its kernel misbehaved: %s", error_text(error));
}

static void command_stopped(struct stand_in *stand_in, uint32_t stop_signal)
{
	const int control = stand_in->control.number;
	if (stand_in->options.is_for_engine)
		return;
	/* Where no shell could continue it, Linux lets only SIGSTOP stop a process. */
	if (!signals_stop_with_command(control) && stop_signal != SIGSTOP)
		IGNORE(control_send(control,
		                    (struct control_message){CONTROL_SIGNAL_JOB, .subject = SIGCONT}));
}

static int command_ready(struct stand_in *stand_in)
{
	if (stand_in->is_ready)
		return misbehaviour_explain(stand_in, -EALREADY);
	stand_in->is_ready = true;
	const struct attach_options *options = &stand_in->options;
	if (options->place)
		TRY(options->place(options->context, stand_in->nursery, stand_in->nursery_count));
	return options->ready ? options->ready(options->context) : 0;
}

static int message_act_on(struct stand_in *stand_in, struct control_message message)
{
	if (message.kind == CONTROL_READY)
		return command_ready(stand_in);
	if (message.kind == CONTROL_COMMAND_STOPPED) {
		command_stopped(stand_in, message.subject);
	} else if (message.kind == CONTROL_NURSERY_PROCESS &&
	           stand_in->nursery_count < PLATFORM_NURSERY_MAX_PROCESSES) {
		stand_in->nursery[stand_in->nursery_count++] = message.subject;
	} else if (message.kind == CONTROL_COMMAND_ENDED && message.subject <= LARGEST_EXIT_STATUS) {
		stand_in->knows_outcome = true;
		stand_in->outcome.status = message.subject;
	} else if (control_is_failure(message.kind)) {
		stand_in->knows_outcome = true;
		stand_in->outcome = (struct sandbox_outcome){EXIT_OWN_FAILURE, .failed_to_boot = true,
		                                             .failure = message};
	} else if (message.kind != CONTROL_COMMAND_CONTINUED) {
		return misbehaviour_explain(stand_in, -EBADMSG);
	}
	return 0;
}

static int control_serve(struct stand_in *stand_in)
{
	struct control_message message;
	int error = control_receive(stand_in->control.number, &message);
	/* A peer that closes with messages unread is reported ahead of what it had sent. */
	if (error == -EPIPE)
		error = control_receive(stand_in->control.number, &message);
	if (error == -EPIPE)
		host_close(host_fd_take(&stand_in->control));
	if (error < 0)
		return error == -EPIPE || error == -EAGAIN ? 0 : misbehaviour_explain(stand_in, error);
	return message_act_on(stand_in, message);
}

static void signals_pass_on(const struct stand_in *stand_in)
{
	signals_forward(stand_in->signals.number, stand_in->control.number, stand_in->options.is_for_engine);
}

static int relay_serve_one(struct stand_in *stand_in)
{
	const int socket = stand_in->relay.number;
	uint8_t request[RELAY_MAX_REQUEST_BYTES];
	const long length = message_receive(socket, request, sizeof request, NULL, MSG_DONTWAIT);
	if (length == -EPIPE)
		host_close(host_fd_take(&stand_in->relay));
	if (length < 0)
		return length == -EPIPE || length == -EAGAIN ? 0 : length;

	static struct relay_reply reply;
	TRY(relay_serve(&stand_in->streams, (struct bytes){request, length}, &reply));
	if (reply.result == -EINTR)
		signals_pass_on(stand_in);
	const int error = message_send(socket, (struct bytes){reply.wire, reply.length}, -1, MSG_DONTWAIT);
	return error == -EPIPE ? 0 : error;
}

static void stream_notify(struct stand_in *stand_in, uint32_t number)
{
	stand_in->streams.each[number].notifies = false;
	IGNORE(control_send(stand_in->control.number,
	                    (struct control_message){CONTROL_STREAM_READY, .subject = number}));
}

size_t stand_in_watch(const struct stand_in *stand_in, struct pollfd watches[STAND_IN_MAX_WATCHES])
{
	watches[STAND_IN_WATCH_SIGNALS] = (struct pollfd){stand_in->signals.number, .events = POLLIN};
	watches[STAND_IN_WATCH_CONTROL] = (struct pollfd){stand_in->control.number, .events = POLLIN};
	watches[STAND_IN_WATCH_RELAY] = (struct pollfd){stand_in->relay.number, .events = POLLIN};
	for (uint32_t number = 0; number < stand_in->streams.count; number++) {
		const struct stream *stream = &stand_in->streams.each[number];
		watches[STAND_IN_WATCH_FIRST_STREAM + number] =
		        (struct pollfd){stream->notifies ? stream->input.number : -1, .events = POLLIN};
	}
	return STAND_IN_WATCH_FIRST_STREAM + stand_in->streams.count;
}

int stand_in_serve(struct stand_in *stand_in, const struct pollfd *watches)
{
	if (watches[STAND_IN_WATCH_CONTROL].revents)
		TRY(control_serve(stand_in));
	if (watches[STAND_IN_WATCH_SIGNALS].revents)
		signals_pass_on(stand_in);
	for (uint32_t number = 0; number < stand_in->streams.count; number++)
		if (watches[STAND_IN_WATCH_FIRST_STREAM + number].revents)
			stream_notify(stand_in, number);
	const int error = watches[STAND_IN_WATCH_RELAY].revents ? relay_serve_one(stand_in) : 0;
	return error < 0 ? misbehaviour_explain(stand_in, error) : 0;
}

void stand_in_hang_up(struct stand_in *stand_in)
{
	terminal_resume_output(&stand_in->streams.terminal);
	host_close(host_fd_take(&stand_in->control));
	host_close(host_fd_take(&stand_in->relay));
}

void stand_in_cleanup(struct stand_in *stand_in)
{
	stand_in_hang_up(stand_in);
	if (stand_in->signals.number >= 0)
		signals_release(stand_in->signals.number);
	host_fd_cleanup(&stand_in->signals);
	streams_cleanup(&stand_in->streams);
}
