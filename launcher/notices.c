#include "launcher/notices.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/log.h"
#include "base/math.h"
#include "launcher/host_file.h"

#define LINE_PREFIX "sentry: "

/* A thread collects them, so that no writer ever waits, the supervisor included. */
static struct {
	pthread_mutex_t lock;
	int source;
	uint8_t kept[NOTICES_MAX_BYTES];
	size_t length;
	uint64_t dropped_bytes;
} notices = {.lock = PTHREAD_MUTEX_INITIALIZER, .source = -1};

/* With the lock held. False once no writer is left. */
static bool pipe_drain(void)
{
	static uint8_t chunk[PIPE_BYTES];
	const long length = host_call(SYS_read, notices.source, chunk, sizeof chunk);
	if (length <= 0)
		return length == -EAGAIN;
	const size_t fitting = MIN((size_t)length, sizeof notices.kept - notices.length);
	memcpy(notices.kept + notices.length, chunk, fitting);
	notices.length += fitting;
	notices.dropped_bytes += length - fitting;
	return true;
}

static void *notices_collect(UNUSED void *argument)
{
	for (bool is_open = true; is_open;) {
		IGNORE(poll(&(struct pollfd){notices.source, .events = POLLIN}, 1, -1));
		pthread_mutex_lock(&notices.lock);
		is_open = pipe_drain();
		pthread_mutex_unlock(&notices.lock);
	}
	return NULL;
}

int notices_start(void)
{
	int ends[2] = {-1, -1};
	TRY(host_call(SYS_pipe2, ends, O_CLOEXEC));
	OWNED(host_fd) sink = {ends[1]};
	notices.source = ends[0];
	TRY(host_call(SYS_fcntl, notices.source, F_SETFL, O_NONBLOCK));

	sigset_t all;
	sigset_t earlier;
	pthread_t thread;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &earlier);
	const int error = -pthread_create(&thread, NULL, notices_collect, NULL);
	pthread_sigmask(SIG_SETMASK, &earlier, NULL);
	TRY(error);
	pthread_detach(thread);
	TRY(host_call(SYS_dup3, sink.number, STDERR_FILENO, 0));
	return 0;
}

void notices_take(struct text *out)
{
	pthread_mutex_lock(&notices.lock);
	if (notices.source >= 0)
		pipe_drain();
	text_append(out, (struct bytes){notices.kept, notices.length});
	if (notices.dropped_bytes)
		text_printf(out, "\n%lu more bytes of messages were dropped\n", notices.dropped_bytes);
	notices.length = 0;
	notices.dropped_bytes = 0;
	pthread_mutex_unlock(&notices.lock);
}

void notices_print(struct bytes lines)
{
	const size_t prefix_length = strlen(LINE_PREFIX);
	for (size_t start = 0, end; start < lines.length; start = end + 1) {
		const uint8_t *newline = memchr(lines.data + start, '\n', lines.length - start);
		end = newline ? (size_t)(newline - lines.data) : lines.length;
		if (end - start >= prefix_length &&
		    memcmp(lines.data + start, LINE_PREFIX, prefix_length) == 0)
			start += prefix_length;
		if (end > start)
			log_line("%.*s", (int)(end - start), (const char *)lines.data + start);
	}
}
