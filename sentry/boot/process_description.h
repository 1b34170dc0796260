/*
 * The description of a process that is started from outside. Zeros ask for what `sentry run` does. The
 * decoder distrusts its input.
 */
#pragma once

#include "sentry/boot/host_facts.h"
#include "sentry/boot/string_list.h"

#define STDIO_COUNT 3
#define PROCESS_MAX_STREAMS 64
#define PROCESS_MAX_GROUPS 65536

enum stream_kind {
	STREAM_CLOSED,
	STREAM_FILE,     /* the caller's own descriptor of a regular file, or of a device such as /dev/null */
	STREAM_PIPE,     /* a non-blocking descriptor of a pipe */
	STREAM_RELAYED,  /* read through the launcher, and written through a non-blocking descriptor */
	STREAM_TERMINAL, /* the same, and the launcher also relays its settings */
	STREAM_KIND_COUNT,
};

struct stream_description {
	enum stream_kind kind;
	bool readable;
	bool writable;
	bool appends;
	/* The first stream that is the same host file, opened in the same way; else its own number. */
	uint8_t same_as;
};

/* Bit N is capability N. */
struct capability_description {
	bool are_given; /* if not, user 0 has all and any other none */
	uint64_t bounding;
	uint64_t effective;
	uint64_t permitted;
	uint64_t inheritable;
	uint64_t ambient;
};

/* For all but the first, the first argument is the file, and a failure counts as CONTROL_COMMAND_FAILED. */
enum process_action {
	ACTION_EXECUTE,
	ACTION_READ_FILE,  /* copies up to `file_length` bytes from `file_offset` to stdout */
	ACTION_WRITE_FILE, /* replaces it with stdin, and makes the folders that lead to it */
	ACTION_COUNT,
};

/* Arrays are on the heap. */
struct process_description {
	/* The first is looked up in the environment's PATH. With none, a container is made and left empty. */
	struct string_list arguments;
	enum process_action action;
	uint64_t file_offset;
	uint64_t file_length;
	struct string_list environment;
	bool finds_home; /* a missing HOME is taken from the container's /etc/passwd, or is "/" */
	const char *working_folder;
	bool makes_working_folder; /* if it is missing, while a new container is built */

	uint32_t user_id;
	uint32_t group_id;
	uint32_t *groups; /* supplementary; with none, and no engine, just `group_id` */
	uint32_t group_count;
	struct capability_description capabilities;
	bool no_new_privs;
	struct bytes
	        seccomp_program; /* an array of struct sock_filter, or empty; it applies from the exec on */

	/* What is not given is that of whoever started the sandbox. */
	uint32_t given_resource_limits; /* bit N is RLIMIT N */
	struct host_resource_limit resource_limits[HOST_RESOURCE_LIMIT_COUNT];
	bool umask_is_given;
	uint32_t umask;
	int32_t oom_score_adjustment;

	bool leads_session; /* otherwise it leads a group, as a shell's job does */
	bool awaits_start;  /* once its program is found, it waits for REQUEST_START */

	uint32_t extra_stream_count; /* the caller's descriptors from 3 on that it gets too */
	/* The launcher fills these in. If one is a terminal, that is the controlling one. */
	struct stream_description streams[PROCESS_MAX_STREAMS];
};

static inline uint32_t process_stream_count(const struct process_description *process)
{
	return STDIO_COUNT + process->extra_stream_count;
}

void process_description_encode(const struct process_description *process, struct writer *writer);
/* Fills in zeros. Strings and bytes point into the input. The caller cleans up, even after a failure. */
MUST_CHECK int process_description_decode(struct reader *reader, struct process_description *process);
/* Frees the arrays, but not the strings or the seccomp program. */
void process_description_cleanup(struct process_description *process);
