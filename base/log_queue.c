#include "base/log_queue.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/log.h"
#include "base/math.h"

#define QUEUE_MAX_BYTES (256 * KIB)

static uint8_t queue[QUEUE_MAX_BYTES];
static size_t queued_bytes;
static size_t written_bytes;
static uint64_t dropped_count;

static void line_add(const char *message)
{
	struct writer line = writer_over(queue + queued_bytes, sizeof queue - queued_bytes);
	struct bytes whole;
	writer_bytes(&line, bytes_of_string("sentry: "));
	log_escape(&line, bytes_of_string(message));
	writer_u8(&line, '\n');
	if (writer_finish(&line, &whole) == 0)
		queued_bytes += whole.length;
	else
		dropped_count++;
}

void log_queue_add(const char *message)
{
	line_add(message);
	log_queue_flush();
}

/* A line at a time, since a pipe takes that much whole or not at all. */
static bool lines_write(void)
{
	while (written_bytes < queued_bytes) {
		const uint8_t *line = queue + written_bytes;
		const size_t length =
		        (const uint8_t *)memchr(line, '\n', queued_bytes - written_bytes) + 1 - line;
		const long count =
		        log_has_room() ? host_call(SYS_write, STDERR_FILENO, line, length) : -EAGAIN;
		if (count == -EAGAIN || count == -EINTR)
			return true;
		written_bytes += count > 0 ? (size_t)count : length;
	}
	queued_bytes = written_bytes = 0;
	return false;
}

bool log_queue_flush(void)
{
	const bool lines_wait = lines_write();
	if (lines_wait || dropped_count == 0)
		return lines_wait;
	char summary[sizeof "18446744073709551615 lines were dropped while stderr was full"];
	snprintf(summary, sizeof summary, "%" PRIu64 " lines were dropped while stderr was full",
	         dropped_count);
	dropped_count = 0;
	line_add(summary);
	return lines_write();
}
