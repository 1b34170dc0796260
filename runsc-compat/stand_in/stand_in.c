#include "runsc-compat/stand_in/stand_in.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/message.h"
#include "launcher/refuse.h"
#include "runsc-compat/cgroup/statistics.h"
#include "runsc-compat/host/files.h"
#include "runsc-compat/host/namespaces.h"
#include "runsc-compat/stand_in/channel.h"
#include "runsc-compat/stand_in/nursery.h"

#define PID_FILE_MODE 0644
#define ABANDON_PATIENCE_MS 10000

struct stand_in_child stand_in_child_none(void)
{
	return (struct stand_in_child){.channel = {-1}, .console = console_none()};
}

void stand_in_child_cleanup(struct stand_in_child *stand_in)
{
	host_fd_cleanup(&stand_in->channel);
	console_cleanup(&stand_in->console);
}

int stand_in_check_console(const struct process_spec *process, const char *console_socket, bool is_detached)
{
	if (is_detached && process->has_terminal && !console_socket)
		return REFUSE("cannot allocate tty if " RUNTIME_NAME
		              " will detach without setting console socket");
	if (console_socket && !(is_detached && process->has_terminal))
		return REFUSE("cannot use console socket if " RUNTIME_NAME
		              " will not detach or allocate tty");
	return 0;
}

int stand_in_check_descriptors(uint32_t count)
{
	if (count > PROCESS_MAX_STREAMS - STDIO_COUNT)
		return REFUSE("--preserve-fds is at most %d", PROCESS_MAX_STREAMS - STDIO_COUNT);
	/* The runtime's own are all close-on-exec, and an inherited one cannot be. */
	for (uint32_t number = STDIO_COUNT; number < STDIO_COUNT + count; number++)
		if (fcntl(number, F_GETFD) != 0)
			return REFUSE("--preserve-fds: descriptor %u is not open", number);
	return 0;
}

int stand_in_fork(struct stand_in_child *stand_in, const struct stand_in_plan *plan)
{
	if (plan->process->has_terminal)
		TRY(console_open(&stand_in->console, plan->process));
	if (plan->console_socket)
		TRY(console_send(&stand_in->console, plan->console_socket));
	else if (plan->process->has_terminal)
		console_copy_size(&stand_in->console);

	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return REFUSE("cannot make a socket pair: %s", error_text(-errno));
	stand_in->channel.number = ends[0];
	OWNED(host_fd) other_end = {ends[1]};
	const pid_t child = fork();
	if (child < 0)
		return REFUSE("cannot fork: %s", error_text(-errno));
	if (child == 0) {
		host_close(ends[0]);
		_exit(stand_in_main(plan, other_end.number, &stand_in->console));
	}
	stand_in->id = child;
	host_close(host_fd_take(&stand_in->console.slave));
	return 0;
}

static int proceed(const struct stand_in_child *stand_in)
{
	return message_send(stand_in->channel.number, (struct bytes){&(uint8_t){CHANNEL_PROCEED}, 1}, -1, 0);
}

static int silent_end_explain(const struct stand_in_plan *plan)
{
	if (plan->spec && cgroup_oom_kills(&plan->container->record.cgroup))
		return REFUSE("container init was OOM-killed (memory limit too low?)");
	return REFUSE("the sandbox ended before the process could start; its stderr may say why");
}

static int nursery_take(const struct stand_in_plan *plan, struct bytes wire)
{
	struct reader reader = reader_over(wire);
	int32_t ids[PLATFORM_NURSERY_MAX_PROCESSES];
	unsigned count = 0;
	while (count < PLATFORM_NURSERY_MAX_PROCESSES && reader_i32(&reader, &ids[count]) == 0)
		count++;
	return nursery_place(plan, ids, count);
}

int stand_in_boot(struct stand_in_child *stand_in, const struct stand_in_plan *plan)
{
	bool is_explained = false;
	IGNORE(proceed(stand_in));
	for (;;) {
		char message[CHANNEL_MAX_BYTES + 1];
		const long length =
		        message_receive(stand_in->channel.number, message, CHANNEL_MAX_BYTES, NULL, 0);
		if (length < 0)
			return is_explained ? -ECHILD : silent_end_explain(plan);
		message[length] = '\0';

		if (message[0] == CHANNEL_READY)
			return 0;
		if (message[0] == CHANNEL_WANTS_ID_MAPS) {
			TRY(namespace_map_ids(stand_in->id, &plan->spec->user_map, &plan->spec->group_map));
			IGNORE(proceed(stand_in));
		} else if (message[0] == CHANNEL_NURSERY) {
			TRY(nursery_take(plan, (struct bytes){(uint8_t *)message + 1, length - 1}));
		} else {
			report(message[0], "%s", message + 1);
			is_explained |= message[0] == LEVEL_ERROR;
		}
	}
}

int stand_in_release(struct stand_in_child *stand_in, const char *pid_file)
{
	char number[sizeof "-2147483648"];
	snprintf(number, sizeof number, "%d", stand_in->id);
	const int error =
	        pid_file ? file_replace(AT_FDCWD, pid_file, bytes_of_string(number), PID_FILE_MODE) : 0;
	if (error < 0)
		return REFUSE("cannot write the pid file %s: %s", pid_file, error_text(error));
	if (proceed(stand_in) < 0)
		return REFUSE("the container was killed while it was being made");
	host_close(host_fd_take(&stand_in->channel));
	return 0;
}

void stand_in_abandon(struct stand_in_child *stand_in)
{
	struct process_identity process;
	host_close(host_fd_take(&stand_in->channel));
	if (!stand_in->id)
		return;
	if (process_identify(stand_in->id, &process) < 0 || !process_await(process, ABANDON_PATIENCE_MS))
		kill(stand_in->id, SIGKILL);
	waitpid(stand_in->id, NULL, 0);
	stand_in->id = 0;
}
