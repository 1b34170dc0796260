#include "runsc-compat/stand_in/foreground.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher/refuse.h"
#include "runsc-compat/host/files.h"

#define RELAY_BYTES 4096
#define STATUS_OF_SIGNAL 128

enum {
	WATCH_SIGNALS,
	WATCH_KEYS,
	WATCH_MASTER,
	WATCH_COUNT,
};

struct relay {
	int master; /* negative once the other side has closed */
	bool keys_have_ended;
	uint8_t keys[RELAY_BYTES];
	struct bytes waiting; /* those of them that the terminal has not taken yet */
};

int foreground_capture(void)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	const int fd = signalfd(-1, &all, SFD_CLOEXEC);
	return fd < 0 ? REFUSE("cannot watch for signals: %s", error_text(-errno)) : fd;
}

static void signal_pass(const struct stand_in_child *stand_in, int signal_fd)
{
	struct signalfd_siginfo info;
	if (read(signal_fd, &info, sizeof info) != sizeof info || info.ssi_signo == SIGCHLD ||
	    info.ssi_pid == (uint32_t)getpid())
		return;
	if (info.ssi_signo == SIGWINCH && stand_in->console.master.number >= 0)
		console_copy_size(&stand_in->console);
	else
		kill(stand_in->id, info.ssi_signo);
}

static void keys_read(struct relay *relay)
{
	const ssize_t length = read(STDIN_FILENO, relay->keys, sizeof relay->keys);
	relay->keys_have_ended = length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR);
	relay->waiting = (struct bytes){relay->keys, length > 0 ? length : 0};
}

static void keys_write(struct relay *relay)
{
	const ssize_t written = write(relay->master, relay->waiting.data, relay->waiting.length);
	if (written > 0)
		relay->waiting =
		        (struct bytes){relay->waiting.data + written, relay->waiting.length - written};
}

/* Returns whether there was any. */
static bool output_copy(struct relay *relay)
{
	uint8_t output[RELAY_BYTES];
	const ssize_t length = read(relay->master, output, sizeof output);
	if (length > 0)
		IGNORE(stream_write(STDOUT_FILENO, (struct bytes){output, length}));
	else if (length == 0 || errno != EAGAIN)
		relay->master = -1;
	return length > 0;
}

static void events_serve(const struct stand_in_child *stand_in, int signal_fd, struct relay *relay)
{
	const bool wants_keys = relay->master >= 0 && !relay->keys_have_ended && relay->waiting.length == 0;
	struct pollfd watches[WATCH_COUNT] = {
	        [WATCH_SIGNALS] = {.fd = signal_fd, .events = POLLIN},
	        [WATCH_KEYS] = {.fd = wants_keys ? STDIN_FILENO : -1, .events = POLLIN},
	        [WATCH_MASTER] = {.fd = relay->master,
	                          .events = POLLIN | (relay->waiting.length ? POLLOUT : 0)},
	};
	poll(watches, WATCH_COUNT, -1);
	if (watches[WATCH_SIGNALS].revents)
		signal_pass(stand_in, signal_fd);
	if (watches[WATCH_KEYS].revents)
		keys_read(relay);
	if (watches[WATCH_MASTER].revents & POLLOUT)
		keys_write(relay);
	if (watches[WATCH_MASTER].revents & ~POLLOUT)
		output_copy(relay);
}

int foreground_wait(struct stand_in_child *stand_in, int signal_fd)
{
	struct relay relay = {.master = stand_in->console.master.number};
	if (relay.master >= 0) {
		fcntl(relay.master, F_SETFL, O_NONBLOCK);
		console_take_keys(&stand_in->console);
	}

	int status = 0;
	while (waitpid(stand_in->id, &status, WNOHANG) == 0)
		events_serve(stand_in, signal_fd, &relay);
	while (relay.master >= 0 && output_copy(&relay))
		continue;
	stand_in->id = 0;
	console_cleanup(&stand_in->console);
	return WIFSIGNALED(status) ? STATUS_OF_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}
