#include "runsc-compat/host/program.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/host.h"
#include "base/math.h"
#include "launcher/refuse.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/host/files.h"

#define OUTPUT_SHOWN_BYTES 1024
#define MS_PER_S 1000
#define EXIT_CANNOT_RUN 127

static void message_print(UNUSED enum report_level level, const char *message)
{
	IGNORE(stream_write(STDERR_FILENO, bytes_of_string(message)));
}

static int child_run(const struct program *program, pid_t parent, int input, int output)
{
	sigset_t none;
	sigemptyset(&none);
	report_divert(message_print);
	if (setsid() < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent ||
	    dup2(input, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
	    dup2(output, STDERR_FILENO) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
		return EXIT_CANNOT_RUN;
	if (program->folder && chdir(program->folder) < 0)
		IGNORE(chdir("/"));

	const int result = program->prepare ? program->prepare(program->context) : 0;
	if (result < 0 || !program->path)
		return result < 0 ? EXIT_FAILURE : result;
	closefrom(STDERR_FILENO + 1);
	execve(program->path, (char *const *)program->arguments, (char *const *)program->environment);
	log_line("cannot execute %s: %s", program->path, error_text(-errno));
	return EXIT_CANNOT_RUN;
}

/* Returns why the program had to be killed, or NULL. */
static const char *child_await(const struct program *program, pid_t child)
{
	OWNED(host_fd) own = {host_call(SYS_pidfd_open, child, 0)};
	OWNED(host_fd) watched = {program->watched ? host_call(SYS_pidfd_open, program->watched, 0) : -1};
	struct pollfd ends[] = {{.fd = own.number, .events = POLLIN},
	                        {.fd = watched.number, .events = POLLIN}};
	const int timeout_ms =
	        program->timeout_s ? (int)MIN(program->timeout_s, INT32_MAX / MS_PER_S) * MS_PER_S : -1;
	while (own.number >= 0 && poll(ends, 2, timeout_ms) < 0 && errno == EINTR)
		continue;
	if (ends[0].revents)
		return NULL;
	kill(-child, SIGKILL);
	kill(child, SIGKILL);
	return own.number < 0    ? "it cannot be watched"
	       : ends[1].revents ? "the container has ended"
	                         : "it ran past its timeout";
}

static int failure_explain(const struct program *program, const char *cause, int status, int output)
{
	char shown[OUTPUT_SHOWN_BYTES] = "";
	ssize_t length = pread(output, shown, sizeof shown - 1, 0);
	while (length > 0 && shown[length - 1] == '\n')
		shown[--length] = '\0';
	const char *separator = length > 0 ? ": " : "";
	if (cause)
		return REFUSE("%s was ended because %s%s%s", program->title, cause, separator, shown);
	if (WIFSIGNALED(status))
		return REFUSE("%s died: %s%s%s", program->title, strsignal(WTERMSIG(status)), separator,
		              shown);
	return REFUSE("%s failed with exit status %d%s%s", program->title, WEXITSTATUS(status), separator,
	              shown);
}

/* Files, not pipes: nothing has to be pumped, and a daemon that the program leaves holds nothing up. */
static int stdio_make(struct bytes contents, struct host_fd *input, struct host_fd *output)
{
	input->number = TRY(host_memfd_new("input", 0));
	output->number = TRY(host_memfd_new("output", 0));
	TRY(stream_write(input->number, contents));
	return host_call(SYS_lseek, input->number, 0, SEEK_SET);
}

int program_run(const struct program *program)
{
	OWNED(host_fd) input = {-1};
	OWNED(host_fd) output = {-1};
	const int error = stdio_make(program->input, &input, &output);
	const pid_t parent = getpid();
	const pid_t child = error < 0 ? error : fork();
	if (child < 0)
		return REFUSE("cannot start %s: %s", program->title, error_text(error < 0 ? error : -errno));
	if (child == 0)
		_exit(child_run(program, parent, input.number, output.number));

	const char *cause = child_await(program, child);
	int status = 0;
	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;
	return cause || status != 0 ? failure_explain(program, cause, status, output.number) : 0;
}
