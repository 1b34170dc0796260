#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "launcher/refuse.h"
#include "runsc-compat/cli/output.h"
#include "runsc-compat/commands/commands.h"
#include "runsc-compat/host/files.h"
#include "runsc-compat/lifecycle/lifecycle.h"

#define LOCK_RETRY_MS 5
#define EXIT_FILE_MAX_BYTES 16

int start_command(struct invocation *invocation)
{
	OWNED(container) container = container_named(invocation->runtime, NULL);
	TRY(invocation_open(invocation, NULL, &container));
	return lifecycle_start(&container);
}

static int signal_parse(const char *text)
{
	int64_t number;
	if (number_parse(text, 0, NSIG - 1, &number) == 0)
		return number;
	const char *name = text + (strncasecmp(text, "SIG", strlen("SIG")) == 0 ? strlen("SIG") : 0);
	if (strcasecmp(name, "IO") == 0)
		return SIGIO;
	for (int candidate = 1; candidate < NSIG; candidate++)
		if (sigabbrev_np(candidate) && strcasecmp(sigabbrev_np(candidate), name) == 0)
			return candidate;
	return REFUSE("unknown signal \"%s\"", text);
}

int kill_command(struct invocation *invocation)
{
	bool to_all = false;
	const struct flag flags[] = {{"all", FLAG_SWITCH, &to_all, "signal each of its processes", 'a'}, {0}};
	OWNED(container) container = container_named(invocation->runtime, NULL);
	TRY(invocation_open(invocation, flags, &container));
	const struct container_request request = {
	        .kind = to_all ? REQUEST_SIGNAL_ALL : REQUEST_SIGNAL,
	        .signal = TRY(signal_parse(invocation->words[1] ? invocation->words[1] : "TERM")),
	};
	/* Nothing that a workload does to its sandbox may hold off SIGKILL. */
	if (request.signal == SIGKILL && process_is_alive(container.record.stand_in)) {
		lifecycle_kill(&container);
		return EXIT_SUCCESS;
	}
	const int error = container_request(&container, request, NULL);
	return error < 0 && !(error == -ESRCH && to_all) ? request_refuse(error) : EXIT_SUCCESS;
}

int pause_command(struct invocation *invocation)
{
	OWNED(container) container = container_named(invocation->runtime, NULL);
	TRY(invocation_open(invocation, NULL, &container));
	const int error =
	        container_request(&container, (struct container_request){.kind = REQUEST_PAUSE}, NULL);
	if (error == -ESRCH || error == -EALREADY)
		return REFUSE("container not running or created: %s",
		              container_status_name(container_status(&container)));
	return error < 0 ? request_refuse(error) : EXIT_SUCCESS;
}

int resume_command(struct invocation *invocation)
{
	OWNED(container) container = container_named(invocation->runtime, NULL);
	TRY(invocation_open(invocation, NULL, &container));
	const int error =
	        container_request(&container, (struct container_request){.kind = REQUEST_RESUME}, NULL);
	if (error == -ESRCH || error == -EALREADY)
		return REFUSE("container not paused");
	return error < 0 ? request_refuse(error) : EXIT_SUCCESS;
}

/* Whoever holds the lock may be waiting on the container, as for a hook, and gives up once that has ended. */
static int lock_by_force(struct container *container)
{
	int error;
	while ((error = container_lock(container, false)) == -EWOULDBLOCK) {
		if (container_look_up(container) == 0)
			lifecycle_kill(container);
		process_end(container_find_stray(container));
		poll(NULL, 0, LOCK_RETRY_MS);
	}
	return error;
}

static int container_delete(struct container *container, bool by_force)
{
	int error = container_look_up(container);
	if (container->folder.number < 0 || error == RECORD_TOO_NEW ||
	    (error < 0 && error != -ENOENT && !by_force))
		return error;
	TRY(by_force ? lock_by_force(container) : container_lock(container, true));

	error = container_look_up(container);
	if (by_force)
		TRY(lifecycle_end_stray(container));
	else if (container_find_stray(container).id)
		return REFUSE("container %s still runs, and its record is damaged; use --force",
		              container->id);
	if (error == -ENOENT || (error < 0 && by_force)) {
		TRY(container_forget(container));
		return -ENOENT;
	}
	TRY(error);
	const enum container_status status = by_force ? STATUS_STOPPED : container_status(container);
	if (status == STATUS_RUNNING || status == STATUS_PAUSED)
		return REFUSE("cannot delete container %s that is not stopped: %s", container->id,
		              container_status_name(status));
	return lifecycle_destroy(container);
}

int delete_command(struct invocation *invocation)
{
	bool by_force = false;
	const struct flag flags[] = {{"force", FLAG_SWITCH, &by_force, "kill it first, if it runs", 'f'},
	                             {0}};
	TRY(invocation_parse(invocation, flags));
	OWNED(container) container = container_named(invocation->runtime, invocation->words[0]);
	const int error = container_delete(&container, by_force);
	if (error == -ENOENT)
		return by_force ? EXIT_SUCCESS : REFUSE("container does not exist");
	return error;
}

/* The stand-in holds a lock on the file until it has ended. If it wrote nothing there, it was killed. */
static int exit_status_await(const struct container *container)
{
	OWNED(text) line = {0};
	OWNED(host_fd)
	file = {host_call(SYS_openat, container->folder.number, CONTAINER_EXIT_FILE, O_RDONLY | O_CLOEXEC)};
	if (file.number < 0 || !container->record.is_complete)
		return REFUSE("container not running");
	if (flock(file.number, LOCK_SH) < 0 || stream_read(file.number, EXIT_FILE_MAX_BYTES, &line) < 0)
		return REFUSE("cannot read the container's exit status");
	return isdigit((unsigned char)text_string(&line)[0]) ? (uint8_t)strtol(line.data, NULL, 10)
	                                                     : STATUS_KILLED;
}

int wait_command(struct invocation *invocation)
{
	const char *pid = "-1";
	const struct flag flags[] = {
	        {"pid", FLAG_TEXT, &pid, NULL, 0}, {"rootpid", FLAG_TEXT, &pid, NULL, 0}, {0}};
	OWNED(container) container = container_named(invocation->runtime, NULL);
	TRY(invocation_open(invocation, flags, &container));
	if (strcmp(pid, "-1") != 0 && strcmp(pid, "1") != 0)
		return REFUSE(
		        "only a container's first process can be waited for; for another, wait for the host "
		        "process that `exec --pid-file` names");
	const int status = TRY(exit_status_await(&container));

	OWNED(json_object) *result = output_new_object();
	output_string(result, "id", container.id);
	output_signed(result, "exitStatus", status);
	return output_print(result, false);
}
