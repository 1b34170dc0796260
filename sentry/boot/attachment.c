#include "sentry/boot/attachment.h"

#include <sys/epoll.h>
#include <sys/wait.h>

#include "base/fiber.h"
#include "base/log.h"
#include "base/memory.h"
#include "platform/start.h"
#include "sentry/boot/command.h"
#include "sentry/boot/container_setup.h"
#include "sentry/boot/wire_file.h"
#include "sentry/fs/gofer/gofer.h"
#include "sentry/kernel/init.h"
#include "sentry/kernel/notice.h"
#include "sentry/signal/signal.h"

/* Those whose process has yet to end. */
static LIST_HEAD(, attachment) attachments;

/* A stand-in that has gone needs no news. */
static void stand_in_tell(const struct attachment *attachment, struct control_message message)
{
	IGNORE(control_send(attachment->control.fd, message));
}

int attachment_step(struct attachment *attachment, enum control_kind failure, uint32_t subject, int error)
{
	if (error < 0 && !attachment->failure.error)
		attachment->failure = (struct control_message){failure, subject, error};
	return error;
}

void attachment_announce_ready(struct attachment *attachment)
{
	stand_in_tell(attachment, (struct control_message){.kind = CONTROL_READY});
}

static struct process_group *foreground_group(const struct attachment *attachment)
{
	return attachment->streams.terminal ? tty_foreground_group(attachment->streams.terminal) : NULL;
}

static void signal_deliver(struct attachment *attachment, enum control_kind kind, int number)
{
	struct process *command = attachment->process;
	if (kind == CONTROL_SIGNAL_COMMAND || !command->has_executed)
		command_signal(command, number);
	else if (kind == CONTROL_SIGNAL_FOREGROUND && foreground_group(attachment))
		signal_group(foreground_group(attachment), number);
	else
		signal_group(command->group, number);
}

/* As when a terminal's window is closed, but the command's own job cannot survive it. */
static void job_abandon(struct attachment *attachment)
{
	signal_group(foreground_group(attachment), LX_SIGHUP);
	signal_group(attachment->process->group, LX_SIGKILL);
}

static void messages_receive(void *owner)
{
	struct attachment *attachment = owner;
	if (attachment->has_ended)
		return;
	struct control_message message;
	int error;
	while ((error = control_receive(attachment->control.fd, &message)) == 0) {
		if (message.kind == CONTROL_STREAM_READY)
			host_streams_notice(&attachment->streams, message.subject);
		else if (message.kind >= CONTROL_SIGNAL_COMMAND &&
		         message.kind <= CONTROL_SIGNAL_FOREGROUND && signal_is_valid(message.subject))
			signal_deliver(attachment, message.kind, message.subject);
	}
	if (error != -EAGAIN)
		job_abandon(attachment);
}

static void control_ready(struct host_watch *watch, UNUSED uint32_t events)
{
	struct attachment *attachment = CONTAINER_OF(watch, struct attachment, control);
	if (attachment->has_ended)
		fiber_wake(attachment->fiber);
	else
		messages_receive(attachment);
}

static void streams_notice_all(void *owner)
{
	struct host_streams *streams = &((struct attachment *)owner)->streams;
	for (uint32_t number = 0; number < streams->count; number++)
		host_streams_notice(streams, number);
}

static int guest_load(struct attachment *attachment, int file)
{
	if (attachment->description)
		return -EBADMSG;
	attachment->description = &attachment->guest;
	const long length = TRY(wire_file_load(file, DESCRIPTION_MAX_BYTES, &attachment->guest_wire));
	return description_decode_guest((struct bytes){attachment->guest_wire, length}, &attachment->guest);
}

static int descriptor_keep(struct attachment *attachment, uint32_t subject, struct host_fd *given)
{
	TRY(given->number == -1 ? -EBADMSG : given->number);
	if (subject == ATTACHMENT_FD_DESCRIPTION)
		return guest_load(attachment, given->number);
	if (subject == ATTACHMENT_FD_RELAY) {
		const struct relay_setup setup = {attachment->is_first, messages_receive, streams_notice_all,
		                                  attachment};
		return relay_new(host_fd_take(given), &setup, &attachment->streams.relay);
	}
	if (subject >= ATTACHMENT_FD_FIRST_STREAM + PROCESS_MAX_STREAMS)
		return -EBADMSG;

	struct host_fd *place =
	        subject == ATTACHMENT_FD_GOFER
	                ? &attachment->gofer_socket
	                : &attachment->streams.descriptors[subject - ATTACHMENT_FD_FIRST_STREAM];
	host_close(place->number);
	place->number = host_fd_take(given);
	return 0;
}

/* The relay's socket comes last. */
static int descriptors_receive(struct attachment *attachment)
{
	while (!attachment->streams.relay) {
		struct control_message message;
		OWNED(host_fd) given = {-1};
		TRY(control_receive_with(attachment->control.fd, &message, &given));
		TRY(message.kind == CONTROL_GIVE ? descriptor_keep(attachment, message.subject, &given)
		                                 : -EBADMSG);
	}
	if (!attachment->description)
		return -EBADMSG;
	attachment->streams.descriptions = attachment->description->process.streams;
	attachment->streams.count = process_stream_count(&attachment->description->process);
	return 0;
}

static bool has_command(const struct attachment *attachment)
{
	return attachment->description->process.arguments.count > 0;
}

static int container_look_up(struct attachment *attachment)
{
	struct container *container = container_find(attachment->description->container.id);
	if (!container || !container->is_built)
		return -ENOENT;
	if (container->is_paused)
		return -EBUSY;
	attachment->container = container_ref(container);
	return 0;
}

static int process_spawn(struct attachment *attachment)
{
	const struct process_description *process = &attachment->description->process;
	if ((!has_command(attachment) && !attachment->is_first) ||
	    (process->awaits_start && !attachment->owns_container))
		return -EINVAL;
	const struct spawn_request request = {
	        .container = attachment->container,
	        .session = process->leads_session ? SPAWN_AS_SESSION_LEADER
	                   : attachment->is_first ? SPAWN_IN_INITS_SESSION
	                                          : SPAWN_IN_NEW_SESSION,
	        .start = command_start,
	        .argument = attachment,
	};
	TRY(host_watch_add(&attachment->control, EPOLLIN | EPOLLET));
	TRY(init_spawn(&request, &attachment->process));
	if (attachment->owns_container && has_command(attachment))
		attachment->container->first = process_ref(attachment->process);
	LIST_INSERT_HEAD(&attachments, attachment, link);
	return 0;
}

/* Does not block, so no message is served before there is a process. */
static int attachment_begin(struct attachment *attachment)
{
	TRY(attachment_step(attachment, CONTROL_PROCESS_FAILED, 0, descriptors_receive(attachment)));
	const bool has_mounts = attachment->description->container.mount_count > 0;
	TRY(attachment_step(attachment, CONTROL_CONTAINER_FAILED, 0,
	                    has_mounts ? container_make(attachment) : container_look_up(attachment)));
	return attachment_step(attachment, CONTROL_PROCESS_FAILED, 0, process_spawn(attachment));
}

/* A failure that a signal brought about is not worth telling. */
static struct control_message end_message(const struct attachment *attachment)
{
	const int status = attachment->status;
	if (WIFSIGNALED(status))
		return (struct control_message){CONTROL_COMMAND_ENDED,
		                                .subject = EXIT_SIGNAL_BASE + WTERMSIG(status)};
	if (attachment->failure.error)
		return attachment->failure;
	return (struct control_message){CONTROL_COMMAND_ENDED, .subject = WEXITSTATUS(status)};
}

static _Noreturn void sandbox_end(const struct attachment *attachment)
{
	gofer_mappings_write_back();
	notices_flush();
	const struct control_message end = end_message(attachment);
	if (!control_is_failure(end.kind))
		platform_exit(end.subject);
	stand_in_tell(attachment, end);
	platform_exit(EXIT_OWN_FAILURE);
}

/* Blocks while the socket is full, as when the command has stopped often and the stand-in has not read. */
static void end_tell(struct attachment *attachment)
{
	const struct control_message end = end_message(attachment);
	if (control_send(attachment->control.fd, end) != -EAGAIN ||
	    host_watch_add(&attachment->control, EPOLLOUT | EPOLLET) < 0)
		return;
	while (control_send(attachment->control.fd, end) == -EAGAIN)
		fiber_park();
	host_watch_remove(&attachment->control);
}

/* Blocks. The stand-in hears of the end only when the Sentry holds nothing of it any more. */
static void attachment_finish(struct attachment *attachment)
{
	host_watch_remove(&attachment->control);
	if (!attachment->is_first)
		container_unmake(attachment);
	host_streams_cut_off(&attachment->streams);
	if (attachment->is_first)
		attachment_announce_ready(attachment);
	else
		end_tell(attachment);
}

static void attachment_free(struct attachment *attachment)
{
	host_close(attachment->control.fd);
	host_fd_cleanup(&attachment->gofer_socket);
	container_cleanup(&attachment->container);
	process_cleanup(&attachment->process);
	description_cleanup(&attachment->guest);
	memory_free(attachment->guest_wire);
	memory_free(attachment);
}

static void attachment_serve(void *argument)
{
	struct attachment *attachment = argument;
	if (attachment_begin(attachment) < 0)
		attachment->has_ended = true;
	while (!attachment->has_ended)
		fiber_park();

	/* A sandbox without a command lives on, once its container is built. */
	if (attachment->is_first &&
	    (has_command(attachment) || attachment->failure.error || attachment->status))
		sandbox_end(attachment);
	attachment_finish(attachment);
	attachment_free(attachment);
}

void attachment_accept(int socket, const struct description *first)
{
	SCOPED struct attachment *attachment = memory_new(struct attachment);
	if (!attachment || fiber_new(attachment_serve, attachment, &attachment->fiber) < 0) {
		IGNORE(control_send(socket,
		                    (struct control_message){CONTROL_PROCESS_FAILED, .error = -ENOMEM}));
		host_close(socket);
		if (first)
			platform_exit(EXIT_OWN_FAILURE);
		return;
	}
	attachment->control = (struct host_watch){socket, control_ready};
	attachment->is_first = first;
	attachment->description = first;
	attachment->gofer_socket.number = -1;
	host_streams_init(&attachment->streams);
	fiber_wake(TAKE(attachment)->fiber);
}

void attachment_command_changed(struct process *command, int status)
{
	struct attachment *attachment = LIST_FIRST(&attachments);
	while (attachment->process != command)
		attachment = LIST_NEXT(attachment, link);

	if (WIFSTOPPED(status)) {
		stand_in_tell(attachment,
		              (struct control_message){CONTROL_COMMAND_STOPPED, .subject = WSTOPSIG(status)});
	} else if (WIFCONTINUED(status)) {
		stand_in_tell(attachment, (struct control_message){.kind = CONTROL_COMMAND_CONTINUED});
	} else {
		LIST_REMOVE(attachment, link);
		attachment->has_ended = true;
		attachment->status = status;
		fiber_wake(attachment->fiber);
	}
}
