#include "launcher/named/capture.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "launcher/host_file.h"
#include "launcher/json.h"

#define RESULT_FD 3

static _Noreturn void child_run(const struct entry *entry, const struct named_command *command, int input,
                                const struct host_fd sinks[CAPTURE_SOURCE_COUNT], pid_t parent)
{
	struct entry own = *entry;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent || dup2(input, STDIN_FILENO) < 0 ||
	    dup2(sinks[CAPTURE_STDOUT].number, STDOUT_FILENO) < 0 ||
	    dup2(sinks[CAPTURE_STDERR].number, STDERR_FILENO) < 0 ||
	    dup2(sinks[CAPTURE_RESULT].number, RESULT_FD) < 0)
		_exit(EXIT_OWN_FAILURE);
	closefrom(RESULT_FD + 1);
	own.record_file.number = open(entry->record_path, O_RDWR | O_CLOEXEC);

	const struct command_result result = named_command_run(&own, command);
	const uint8_t wire[] = {result.status, result.has_timed_out};
	_exit(write(RESULT_FD, wire, sizeof wire) < 0 ? EXIT_OWN_FAILURE : 0);
}

static int pipes_open(struct capture *capture, struct host_fd sinks[CAPTURE_SOURCE_COUNT])
{
	for (int source = 0; source < CAPTURE_SOURCE_COUNT; source++) {
		int ends[2] = {-1, -1};
		TRY(host_call(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK));
		capture->sources[source].number = ends[0];
		sinks[source].number = ends[1];
	}
	return 0;
}

int capture_start(const struct entry *entry, const struct named_command *command, int input,
                  struct capture **out)
{
	OWNED(capture) *capture = memory_new(struct capture);
	if (!capture)
		return -ENOMEM;
	struct host_fd sinks[CAPTURE_SOURCE_COUNT];
	for (int source = 0; source < CAPTURE_SOURCE_COUNT; source++)
		capture->sources[source] = sinks[source] = (struct host_fd){-1};

	const pid_t parent = getpid();
	int error = pipes_open(capture, sinks);
	const pid_t child = error < 0 ? -1 : fork();
	if (child == 0)
		child_run(entry, command, input, sinks, parent);
	if (child < 0 && error == 0)
		error = -errno;
	for (int source = 0; source < CAPTURE_SOURCE_COUNT; source++)
		host_fd_cleanup(&sinks[source]);
	TRY(error);

	capture->child = child;
	*out = TAKE(capture);
	return 0;
}

void capture_free(struct capture *capture)
{
	if (capture->child) {
		kill(capture->child, SIGKILL);
		waitpid(capture->child, NULL, 0);
	}
	for (int source = 0; source < CAPTURE_SOURCE_COUNT; source++)
		host_fd_cleanup(&capture->sources[source]);
	memory_free(capture);
}

void capture_watch(const struct capture *capture, struct pollfd watches[CAPTURE_SOURCE_COUNT])
{
	for (int source = 0; source < CAPTURE_SOURCE_COUNT; source++)
		watches[source] = (struct pollfd){capture->sources[source].number, .events = POLLIN};
}

static void output_read(struct capture *capture, enum capture_source source)
{
	static uint8_t chunk[PIPE_BYTES];
	const long length = host_call(SYS_read, capture->sources[source].number, chunk, sizeof chunk);
	if (length > 0)
		excerpt_add(&capture->outputs[source], (struct bytes){chunk, length});
	else if (length != -EAGAIN)
		host_close(host_fd_take(&capture->sources[source]));
}

/* The child's word ends it, and not the outputs' ends, which a broken Sentry could keep open. */
bool capture_serve(struct capture *capture, const struct pollfd watches[CAPTURE_SOURCE_COUNT])
{
	const bool has_ended = watches[CAPTURE_RESULT].revents;
	for (enum capture_source source = 0; source < CAPTURE_RESULT; source++)
		if (watches[source].revents || has_ended)
			output_read(capture, source);
	if (!has_ended)
		return false;

	uint8_t wire[] = {EXIT_OWN_FAILURE, false};
	IGNORE(read(capture->sources[CAPTURE_RESULT].number, wire, sizeof wire));
	capture->result = (struct command_result){wire[0], wire[1]};
	waitpid(capture->child, NULL, 0);
	capture->child = 0;
	return true;
}

static void excerpt_append_json(const struct excerpt *excerpt, struct text *out)
{
	OWNED(text) text = {0};
	excerpt_print(excerpt, &text);
	out->failed |= text.failed;
	json_append_bytes(out, bytes_of_text(&text));
}

void capture_append_json(const struct capture *capture, struct text *out)
{
	const struct excerpt *outputs = capture->outputs;
	const bool is_whole =
	        excerpt_is_whole(&outputs[CAPTURE_STDOUT]) && excerpt_is_whole(&outputs[CAPTURE_STDERR]);
	text_printf(out, "{\"exit_status\":%d,\"timed_out\":%s,\"stdout\":", capture->result.status,
	            capture->result.has_timed_out ? "true" : "false");
	excerpt_append_json(&outputs[CAPTURE_STDOUT], out);
	text_printf(out, ",\"stderr\":");
	excerpt_append_json(&outputs[CAPTURE_STDERR], out);
	text_printf(out, ",\"truncated\":%s}", is_whole ? "false" : "true");
}
