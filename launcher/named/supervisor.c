#include "launcher/named/supervisor.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "launcher/child.h"
#include "launcher/client.h"
#include "launcher/named/registry.h"
#include "launcher/notices.h"
#include "launcher/refuse.h"
#include "launcher/run/explain.h"
#include "launcher/run/request.h"
#include "launcher/secret/secrets.h"
#include "launcher/stage/stage.h"
#include "launcher/stdio/streams.h"

/* Of the caller's descriptors, those below this are found and closed. */
#define INHERITED_FD_LIMIT (1 << 20)
#define BITS_PER_BYTE 8

/* What the supervisor sends its starter. It closes the socket instead if it has failed. */
enum verdict {
	VERDICT_READY = 1,
	VERDICT_HELP,
};

struct supervisor {
	const char *name;
	enum front_end front_end;
	char **words;
	struct entry *entry;
	struct host_fd starter;
	struct host_fd callers_stderr; /* from when stderr leads to the notices until it is ready */
	bool was_ready;
	bool was_stopped;
	uint8_t inherited[INHERITED_FD_LIMIT / BITS_PER_BYTE];
};

/* Options may name them, as in --policy /dev/fd/63, but a caller may also wait for them to close. */
static int inherited_note(struct supervisor *supervisor)
{
	DIR *listing = opendir("/proc/self/fd");
	if (!listing)
		return REFUSE("cannot list /proc/self/fd: %s; sentry needs /proc mounted",
		              error_text(-errno));
	for (const struct dirent *each; (each = readdir(listing));) {
		const long fd = strtol(each->d_name, NULL, 10);
		if (fd > STDERR_FILENO && fd < INHERITED_FD_LIMIT && fd != dirfd(listing) &&
		    fd != supervisor->starter.number)
			supervisor->inherited[fd / BITS_PER_BYTE] |= 1 << fd % BITS_PER_BYTE;
	}
	closedir(listing);
	return 0;
}

static void inherited_close(const struct supervisor *supervisor)
{
	for (int byte = 0; byte < (int)sizeof supervisor->inherited; byte++)
		for (int bit = 0; supervisor->inherited[byte] >> bit; bit++)
			if (supervisor->inherited[byte] >> bit & 1)
				host_close(byte * BITS_PER_BYTE + bit);
}

static int streams_leave(struct supervisor *supervisor)
{
	inherited_close(supervisor);
	OWNED(host_fd) null = {TRY(host_call(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR | O_CLOEXEC))};
	TRY(host_call(SYS_dup3, null.number, STDIN_FILENO, 0));
	TRY(host_call(SYS_dup3, null.number, STDOUT_FILENO, 0));
	supervisor->callers_stderr.number =
	        TRY(host_call(SYS_fcntl, STDERR_FILENO, F_DUPFD_CLOEXEC, STDIO_COUNT));
	return notices_start();
}

static void notices_show_caller(const struct supervisor *supervisor)
{
	OWNED(text) lines = {0};
	notices_take(&lines);
	dup2(supervisor->callers_stderr.number, STDERR_FILENO);
	notices_print(bytes_of_text(&lines));
}

static int verdict_send(struct supervisor *supervisor, uint8_t verdict)
{
	OWNED(host_fd) starter = {host_fd_take(&supervisor->starter)};
	return host_call(SYS_write, starter.number, &verdict, sizeof verdict) < 0 ? -EPIPE : 0;
}

/* A sandbox whose starter has died meanwhile is ended, since nobody knows of it. */
static int sandbox_ready(void *context)
{
	struct supervisor *supervisor = context;
	TRY(entry_write(supervisor->entry));
	IGNORE(chdir("/"));
	host_close(host_fd_take(&supervisor->callers_stderr));
	TRY(verdict_send(supervisor, VERDICT_READY));
	supervisor->was_ready = true;
	return 0;
}

static void record_fill(struct entry *entry, const struct description *description)
{
	const char *variables = "=";
	for (uint32_t i = 0; description->secrets && i < description->secrets->offer.secret_count; i++)
		variables = string_pool_printf(&entry->pool, "%s%s=", variables,
		                               description->secrets->offer.secrets[i].name);
	const char *stage = stage_name_in_use();
	entry->record = (struct sandbox_record){
	        .supervisor = getpid(),
	        .started_seconds = time(NULL),
	        .folder = string_pool_printf(&entry->pool, "%s", description->process.working_folder),
	        .stage = stage ? string_pool_printf(&entry->pool, "%s", stage) : NULL,
	        .secret_variables = variables,
	};
}

static int sandbox_keep(struct supervisor *supervisor, struct description *description)
{
	struct entry *entry = supervisor->entry;
	record_fill(entry, description);
	if (entry->pool.failed)
		return REFUSE("out of memory");
	OWNED(host_fd) listener = {sandbox_listen(entry->socket_path)};
	if (listener.number < 0)
		return REFUSE("cannot listen at %s: %s", entry->socket_path, error_text(listener.number));
	int error = streams_leave(supervisor);
	if (error < 0)
		return REFUSE("cannot detach from the caller: %s", error_text(error));

	struct sandbox_outcome outcome = {0};
	const struct attach_options options = {.ready = sandbox_ready, .context = supervisor};
	error = sandbox_serve(description, listener.number, &options, &outcome);
	if (supervisor->callers_stderr.number >= 0)
		notices_show_caller(supervisor);
	supervisor->was_stopped = outcome.was_stopped;
	if (outcome.failed_to_boot)
		boot_failure_explain(description, outcome.failure);
	return error;
}

static int request_serve(struct supervisor *supervisor)
{
	OWNED(request) request = {.front_end = supervisor->front_end,
	                          .sandbox_name =
	                                  supervisor->front_end == FRONT_END_START ? supervisor->name : NULL};
	TRY(request_read(&request, supervisor->words));
	if (request.wants_help)
		return verdict_send(supervisor, VERDICT_HELP);
	const struct string_list command = request.description.process.arguments;
	if (command.count > 0)
		return REFUSE("start takes no command; start the sandbox, then use 'sentry exec %s -- %s'",
		              supervisor->name, command.strings[0]);
	return sandbox_keep(supervisor, &request.description);
}

/* The entry of one that has ended unasked stays, to say why, until `sentry stop` or the next start. */
static void entry_settle(const struct supervisor *supervisor)
{
	struct entry *entry = supervisor->entry;
	if (!supervisor->was_ready || supervisor->was_stopped || supervisor->front_end == FRONT_END_MCP) {
		entry_remove(entry);
		return;
	}
	unlink(entry->socket_path);
	OWNED(text) lines = {0};
	notices_take(&lines);
	entry->record.last_words = lines.length ? text_string(&lines) : NULL;
	IGNORE(entry_write(entry));
}

static int supervisor_run(struct supervisor *supervisor, pid_t starter)
{
	TRY(inherited_note(supervisor));
	setsid();
	/* It is to end the sandbox in good order, even if the caller ignores it. */
	signal(SIGTERM, SIG_DFL);
	if (supervisor->front_end == FRONT_END_MCP &&
	    (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != starter))
		return -ESRCH;

	OWNED(entry) entry = ENTRY_EMPTY;
	TRY(entry_locate(&entry, supervisor->name));
	const int claim = entry_claim(&entry);
	if (claim == -EBUSY)
		return REFUSE("a sandbox named '%s' is running; use 'sentry exec %s -- COMMAND', or 'sentry "
		              "stop %s'",
		              entry.name, entry.name, entry.name);
	TRY(claim);

	supervisor->entry = &entry;
	const int error = request_serve(supervisor);
	entry_settle(supervisor);
	supervisor->entry = NULL;
	return error;
}

static int verdict_await(pid_t supervisor, int socket)
{
	uint8_t verdict = 0;
	while (host_call(SYS_read, socket, &verdict, sizeof verdict) == -EINTR)
		continue;
	if (verdict == VERDICT_READY)
		return supervisor;

	int status = 0;
	waitpid(supervisor, &status, 0);
	if (WIFSIGNALED(status))
		return REFUSE("the sandbox's supervisor was killed by signal %d", WTERMSIG(status));
	return verdict == VERDICT_HELP ? 0 : -ECHILD;
}

int supervisor_start(const char *name, enum front_end front_end, char **words)
{
	static struct supervisor supervisor;
	supervisor.name = name;
	supervisor.front_end = front_end;
	supervisor.words = words;
	supervisor.callers_stderr.number = -1;

	streams_fill_closed();
	signal(SIGCHLD, SIG_DFL);
	OWNED(host_fd) own_end = {-1};
	TRY(socket_pair_new(&own_end, &supervisor.starter));
	const pid_t starter = getpid();
	const pid_t id = fork();
	if (id == 0) {
		host_close(host_fd_take(&own_end));
		_exit(supervisor_run(&supervisor, starter) < 0 ? EXIT_OWN_FAILURE : 0);
	}
	const int error = id < 0 ? -errno : 0;
	host_close(host_fd_take(&supervisor.starter));
	return error < 0 ? REFUSE("cannot fork the sandbox's supervisor: %s", error_text(error))
	                 : verdict_await(id, own_end.number);
}
