#include "launcher/actions/shield.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/host.h"
#include "launcher/actions/neutraliser.h"
#include "launcher/host_file.h"
#include "launcher/refuse.h"
#include "sentry/fs/host/memory_device.h"

#define FIRST_SPARE_FD 3

/* The descriptors of a copier, which is the process that runs a neutraliser. */
enum {
	COPIER_SOURCE,
	COPIER_TARGET,
	COPIER_SOCKET,
	COPIER_FD_COUNT
};

/* What a copier sends when it ends, or is asked to. */
struct copier_report {
	int error; /* of a write to the target */
	bool has_changed_output;
	bool has_ended;
};

struct copier {
	pid_t id; /* 0 if there is none */
	int socket;
};

/*
 * For stdout and stderr. If they are one file, the first takes both, since their writes can join into one
 * line.
 */
static struct copier copiers[2];
static int original_stderr = -1;

static void copy_once(struct neutraliser *neutraliser, struct copier_report *report)
{
	static uint8_t input[PIPE_BYTES];
	static uint8_t output[NEUTRALISER_OUTPUT_BYTES(PIPE_BYTES)];
	struct writer writer = writer_over(output, sizeof output);
	const long length = host_call(SYS_read, COPIER_SOURCE, input, sizeof input);
	if (length > 0)
		neutraliser_feed(neutraliser, (struct bytes){input, length}, &writer);
	else if (length != -EAGAIN)
		neutraliser_end(neutraliser, &writer);

	report->error = host_file_write(COPIER_TARGET, (struct bytes){output, writer.length});
	report->has_changed_output = neutraliser->has_changed_output;
	report->has_ended = report->error < 0 || (length <= 0 && length != -EAGAIN);
}

_Noreturn static void copier_run(void)
{
	struct neutraliser neutraliser = {0};
	struct copier_report report = {0};
	struct pollfd watches[] = {{.fd = COPIER_SOURCE, .events = POLLIN},
	                           {.fd = COPIER_SOCKET, .events = POLLIN}};
	while (!report.has_ended) {
		IGNORE(poll(watches, ARRAY_SIZE(watches), -1));
		copy_once(&neutraliser, &report);
		if (!watches[1].revents || report.has_ended)
			continue;
		/* The first read has emptied the pipe, and a second tells whether any writer is left. */
		copy_once(&neutraliser, &report);
		IGNORE(send(COPIER_SOCKET, &report, sizeof report, MSG_NOSIGNAL));
		watches[1].fd = -1;
	}
	IGNORE(send(COPIER_SOCKET, &report, sizeof report, MSG_NOSIGNAL));
	_exit(0);
}

/* In the child. Signals for the job must not end it before the workload's last words. */
_Noreturn static void copier_become(int source, int target, int socket)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	if (dup2(target, COPIER_TARGET) < 0 || dup2(source, COPIER_SOURCE) < 0 ||
	    dup2(socket, COPIER_SOCKET) < 0 || fcntl(COPIER_SOURCE, F_SETFL, O_NONBLOCK) < 0 ||
	    chdir("/") < 0)
		_exit(EXIT_OWN_FAILURE);
	closefrom(COPIER_FD_COUNT);
	copier_run();
}

/* Takes both. They must not be left in the place of a closed stream. */
static int ends_move_up(const int ends[2], struct host_fd *one, struct host_fd *other)
{
	one->number = host_call(SYS_fcntl, ends[0], F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
	other->number = host_call(SYS_fcntl, ends[1], F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
	host_close(ends[0]);
	host_close(ends[1]);
	TRY(one->number);
	return other->number;
}

static int copier_start(struct copier *copier, int stream)
{
	OWNED(host_fd) source = {-1};
	OWNED(host_fd) sink = {-1};
	OWNED(host_fd) own_socket = {-1};
	OWNED(host_fd) its_socket = {-1};
	int ends[2] = {-1, -1};
	TRY(host_call(SYS_pipe2, ends, 0));
	TRY(ends_move_up(ends, &source, &sink));
	TRY(host_call(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET, 0, ends));
	TRY(ends_move_up(ends, &own_socket, &its_socket));

	const pid_t id = fork();
	if (id < 0)
		return -errno;
	if (id == 0)
		copier_become(source.number, stream, its_socket.number);
	*copier = (struct copier){id, host_fd_take(&own_socket)};
	return host_call(SYS_dup3, sink.number, stream, 0);
}

static bool stream_takes_output(int stream, struct stat *status)
{
	const int flags = fcntl(stream, F_GETFL);
	return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY && fstat(stream, status) == 0 &&
	       !memory_device_path(status);
}

static bool are_one_file(int stream, int other)
{
	struct stat first;
	struct stat second;
	return stream_takes_output(stream, &first) && stream_takes_output(other, &second) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* A terminal is open for writing on stdin too. What cannot be opened anew gives no input. */
static int input_make_read_only(void)
{
	struct stat status;
	if (!stream_takes_output(STDIN_FILENO, &status) ||
	    !(isatty(STDIN_FILENO) || are_one_file(STDIN_FILENO, STDOUT_FILENO) ||
	      are_one_file(STDIN_FILENO, STDERR_FILENO)))
		return 0;
	OWNED(host_fd) input = {host_file_reopen(STDIN_FILENO, O_RDONLY | O_NOCTTY)};
	if (input.number < 0)
		input.number = TRY(host_call(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY));
	return host_call(SYS_dup3, input.number, STDIN_FILENO, 0);
}

static int streams_redirect(enum output_kind kind)
{
	struct stat status;
	const bool are_joined = are_one_file(STDOUT_FILENO, STDERR_FILENO);
	const bool guards_stdout = stream_takes_output(STDOUT_FILENO, &status) && kind != OUTPUT_PROTOCOL &&
	                           (kind == OUTPUT_WORKLOAD || are_joined || !S_ISREG(status.st_mode));
	if (kind == OUTPUT_WORKLOAD)
		TRY(input_make_read_only());
	if (guards_stdout)
		TRY(copier_start(&copiers[0], STDOUT_FILENO));
	if (!stream_takes_output(STDERR_FILENO, &status))
		return 0;
	return guards_stdout && are_joined ? host_call(SYS_dup3, STDOUT_FILENO, STDERR_FILENO, 0)
	                                   : copier_start(&copiers[1], STDERR_FILENO);
}

int shield_raise(enum output_kind kind)
{
	const char *marker = getenv("GITHUB_ACTIONS");
	if (!marker || strcmp(marker, "true") != 0)
		return 0;
	original_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, FIRST_SPARE_FD);
	const int error = streams_redirect(kind);
	return error < 0 ? REFUSE("cannot guard the output against workflow commands: %s", error_text(error))
	                 : 0;
}

static struct copier_report copier_await(const struct copier *copier)
{
	struct copier_report report = {0};
	if (!copier->id)
		return report;
	shutdown(copier->socket, SHUT_WR);
	long length;
	do
		length = host_call(SYS_read, copier->socket, &report, sizeof report);
	while (length == -EINTR);
	if (length != sizeof report)
		report = (struct copier_report){.error = -ESRCH, .has_ended = true};
	if (report.has_ended)
		waitpid(copier->id, NULL, 0);
	return report;
}

int shield_lower(void)
{
	if (!copiers[0].id && !copiers[1].id)
		return 0;
	host_close(STDOUT_FILENO);
	if (original_stderr >= 0)
		dup2(original_stderr, STDERR_FILENO);

	const struct copier_report output = copier_await(&copiers[0]);
	const struct copier_report errors = copier_await(&copiers[1]);
	if (output.has_changed_output || errors.has_changed_output)
		log_line("a space was put into each workflow command in the output, since GITHUB_ACTIONS is "
		         "set");
	return output.error < 0 && output.error != -EPIPE
	               ? REFUSE("cannot write to stdout: %s", error_text(output.error))
	               : 0;
}
