/* The queue of requests between one FUSE filesystem and its server. Replies are distrusted. */
#pragma once

#include "abi/fuse.h"
#include "sentry/kernel/wait.h"
#include "sentry/vfs/file.h"

/* Of the data in one read or write. */
#define FUSE_MAX_TRANSFER_BYTES (128 * 1024)
#define FUSE_MAX_PARTS 3

enum connection_state {
	CONNECTION_UNMOUNTED,
	CONNECTION_STARTING, /* the server has yet to answer LX_FUSE_INIT */
	CONNECTION_READY,
	CONNECTION_ENDED,
};

struct fuse_connection {
	uint32_t references;
	enum connection_state state;
	struct user_namespace *user_namespace; /* in which the server's ids are meant */
	uint32_t max_write;
	uint64_t unimplemented; /* a bit for each opcode to which the server has said ENOSYS */

	uint64_t last_unique;
	TAILQ_HEAD(, fuse_request) unread;
	RB_HEAD(request_tree, fuse_request) unanswered;
	struct wait_queue servers;
	struct wait_queue starters; /* callers that wait for CONNECTION_READY */

	RB_HEAD(node_tree, fuse_node) nodes; /* not counted */
};

/* The parts are sent one after another. */
struct fuse_message {
	enum lx_fuse_opcode opcode;
	uint64_t node_id;
	struct bytes parts[FUSE_MAX_PARTS];
};

#define BYTES_OF(object) ((struct bytes){(const uint8_t *)&(object), sizeof(object)})

/* With its NUL. */
struct bytes bytes_of_name(const char *name);

MUST_CHECK int fuse_connection_new(struct fuse_connection **out);
struct fuse_connection *fuse_connection_ref(struct fuse_connection *connection);
void fuse_connection_unref(struct fuse_connection *connection);
DEFINE_OWNED(fuse_connection, fuse_connection_unref)

/* Queues the greeting. */
MUST_CHECK int fuse_connection_start(struct fuse_connection *connection);
/* Fails every request, now and later. Does not block. */
void fuse_connection_end(struct fuse_connection *connection);

/*
 * Blocks until the server answers, and returns the reply's length or its error. A signal asks the server to
 * give up; only the caller's death ends the wait.
 */
MUST_CHECK long fuse_call(struct fuse_connection *connection, const struct fuse_message *message, void *reply,
                          size_t capacity);
/* The same, for a reply of exactly this size. */
MUST_CHECK int fuse_call_exact(struct fuse_connection *connection, const struct fuse_message *message,
                               void *reply, size_t size);
/* Queues a message whose answer nobody awaits. Does not block. It is lost if memory is short. */
void fuse_post(struct fuse_connection *connection, const struct fuse_message *message);

/*
 * The server's side: moves the oldest request out, or -EAGAIN; and takes in the reply whose header was read.
 */
MUST_CHECK long fuse_request_take(struct fuse_connection *connection, struct io *io);
MUST_CHECK int fuse_reply_take(struct fuse_connection *connection, struct lx_fuse_out_header header,
                               struct io *io);
