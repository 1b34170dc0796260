/*
 * Requests about a container, from any process that can reach the sandbox's socket. Each gets one reply. The
 * launcher distrusts replies.
 */
#pragma once

#include "base/text.h"
#include "sentry/boot/container_description.h"
#include "sentry/fs/view/wire.h"

#define REQUEST_MAX_BYTES (CONTAINER_MAX_ID_BYTES + FILE_QUESTION_MAX_BYTES + 256)
#define REQUEST_MAX_REPLY_BYTES (4 << 20)
#define REQUEST_MAX_PROCESSES 16384
#define REQUEST_COMMAND_BYTES 200

/* Each fails with -ENOENT if there is no such container, as there is not once its first process has ended. */
enum request_kind {
	REQUEST_STATE,
	REQUEST_USAGE,
	REQUEST_PROCESSES,
	/*
	 * Returns once the program has been executed, or with exec's error; -EALREADY if it was started
	 * before.
	 */
	REQUEST_START,
	REQUEST_SIGNAL,     /* to its first process */
	REQUEST_SIGNAL_ALL, /* to each of its processes */
	REQUEST_PAUSE,      /* returns once none of its code runs; -EALREADY if paused. SIGKILL still kills */
	REQUEST_RESUME,     /* -EALREADY if it is not paused */
	REQUEST_SET_LIMITS, /* of one that is from an engine */
	REQUEST_FILES,      /* see sentry/fs/view/wire.h */
	REQUEST_KIND_COUNT,
};

struct container_request {
	enum request_kind kind;
	const char *container_id;
	uint32_t signal;      /* 0 sends none */
	struct limits limits; /* 0 leaves one as it is, and the greatest value of its type lifts it */
	struct bytes question;
};

enum container_state {
	CONTAINER_CREATED,
	CONTAINER_RUNNING,
	CONTAINER_PAUSED,
	CONTAINER_STATE_COUNT,
};

/* Ids are as the container sees them, and 0 for a parent outside it. */
struct process_summary {
	int32_t id;
	int32_t parent_id;
	uint32_t user_id;
	uint64_t cpu_ns;
	char command[REQUEST_COMMAND_BYTES]; /* the start of its arguments; NUL-terminated, and otherwise
	                                        distrusted */
};

/* `OWNED(container_reply) reply = {0};` It tells how the container is after the request. */
struct container_reply {
	enum container_state state;
	uint32_t task_count;
	uint64_t memory_bytes; /* that counts against its limit; only for REQUEST_USAGE, as is the next */
	uint64_t oom_kill_count;
	struct process_summary *processes; /* only for REQUEST_PROCESSES */
	uint32_t process_count;
	struct text answer; /* only for REQUEST_FILES */
};

void container_request_encode(const struct container_request *request, struct writer *writer);
/* The id and the question point into `wire`. */
MUST_CHECK int container_request_decode(struct bytes wire, struct container_request *out);

void container_reply_encode(const struct container_reply *reply, struct writer *writer);
MUST_CHECK int container_reply_decode(struct bytes wire, struct container_reply *out);
void container_reply_cleanup(struct container_reply *reply);
