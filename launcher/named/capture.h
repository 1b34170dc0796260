/*
 * A command whose output is kept in bounded memory. A child process stands in for it, and dies with the
 * caller.
 */
#pragma once

#include <poll.h>

#include "launcher/named/command.h"
#include "launcher/named/excerpt.h"

enum capture_source {
	CAPTURE_STDOUT,
	CAPTURE_STDERR,
	CAPTURE_RESULT, /* from the child, as it exits */
	CAPTURE_SOURCE_COUNT,
};

struct capture {
	pid_t child; /* 0 once it is reaped */
	struct host_fd sources[CAPTURE_SOURCE_COUNT];
	struct excerpt outputs[CAPTURE_RESULT];
	struct command_result result;
};

/* `input` is borrowed, and becomes its stdin. The caller's own three streams are open. */
MUST_CHECK int capture_start(const struct entry *entry, const struct named_command *command, int input,
                             struct capture **out);
/* Kills the command if it still runs. */
void capture_free(struct capture *capture);
DEFINE_OWNED(capture, capture_free)

void capture_watch(const struct capture *capture, struct pollfd watches[CAPTURE_SOURCE_COUNT]);
/* Acts on what poll has found. Returns whether the command has ended. */
bool capture_serve(struct capture *capture, const struct pollfd watches[CAPTURE_SOURCE_COUNT]);

/* Appends {"exit_status", "timed_out", "stdout", "stderr", "truncated"}. */
void capture_append_json(const struct capture *capture, struct text *out);
