#include "sentry/boot/launcher_link.h"

#include <sys/epoll.h>
#include <sys/wait.h>

#include "base/events.h"
#include "base/log.h"
#include "platform/start.h"
#include "sentry/fs/host/channel.h"
#include "sentry/kernel/process.h"
#include "sentry/signal/signal.h"
#include "sentry/tty/tty.h"

/* As a shell reports a death by a signal. */
#define EXIT_SIGNAL_BASE 128

static struct {
	struct host_watch watch;
	struct process *command;
	struct tty *terminal;
} launcher;

static void signal_deliver(enum control_kind kind, int number)
{
	struct process_group *job = launcher.command->group;
	struct process_group *foreground = launcher.terminal ? tty_foreground_group(launcher.terminal) : NULL;

	if (kind == CONTROL_SIGNAL_COMMAND)
		signal_process(launcher.command, number);
	else
		signal_group(kind == CONTROL_SIGNAL_FOREGROUND && foreground ? foreground : job, number);
}

void launcher_link_receive(void)
{
	struct control_message message;
	while (control_receive(SENTRY_FD_CONTROL, &message) == 0) {
		if (message.kind == CONTROL_STREAM_READY)
			channel_notice(message.subject);
		else if (message.kind <= CONTROL_SIGNAL_FOREGROUND && signal_is_valid(message.subject))
			signal_deliver(message.kind, message.subject);
	}
}

static void control_ready(UNUSED struct host_watch *watch, UNUSED uint32_t events)
{
	launcher_link_receive();
}

int launcher_link_start(struct process *command, struct tty *terminal)
{
	launcher.command = process_ref(command);
	launcher.terminal = terminal ? tty_ref(terminal) : NULL;
	launcher.watch = (struct host_watch){SENTRY_FD_CONTROL, control_ready};
	return host_watch_add(&launcher.watch, EPOLLIN | EPOLLET);
}

/* If the launcher has gone, the warden is already ending the sandbox. */
static void launcher_tell(struct control_message message)
{
	IGNORE(control_send(SENTRY_FD_CONTROL, message));
}

void launcher_link_command_changed(int status)
{
	if (WIFEXITED(status))
		platform_exit(WEXITSTATUS(status));
	if (WIFSIGNALED(status))
		platform_exit(EXIT_SIGNAL_BASE + WTERMSIG(status));
	if (WIFSTOPPED(status))
		launcher_tell((struct control_message){CONTROL_COMMAND_STOPPED, .subject = WSTOPSIG(status)});
	else
		launcher_tell((struct control_message){.kind = CONTROL_COMMAND_CONTINUED});
}

void launcher_link_fail(enum control_kind kind, uint32_t subject, int error)
{
	launcher_tell((struct control_message){kind, subject, error});
	platform_exit(EXIT_OWN_FAILURE);
}
