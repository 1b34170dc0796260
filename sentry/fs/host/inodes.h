/*
 * The kinds of file that stand for the caller's streams. Each constructor takes over the stream's descriptor.
 */
#pragma once

#include "sentry/fs/host/streams.h"
#include "sentry/tty/tty.h"
#include "sentry/vfs/file.h"

/* `number` is the stream, and the first of those that are the same file. */
struct host_stream {
	struct filesystem *filesystem;
	struct host_streams *set;
	uint8_t number;
	user_id user;
	group_id group;
};

/* A regular file whose offset is the caller's own. */
MUST_CHECK int host_regular_file_new(struct task *task, const struct host_stream *stream, uint32_t flags,
                                     struct file **out);
/* Anything that is neither that nor the terminal looks like a pipe inside. */
MUST_CHECK int host_pipe_file_new(struct task *task, const struct host_stream *stream, uint32_t flags,
                                  struct file **out);
MUST_CHECK int host_terminal_new(const struct host_stream *stream, struct tty **out);
