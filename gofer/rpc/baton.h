/*
 * The baton: a faster way than the socket for the Sentry and the file Gofer to take turns. A message lies in
 * memory that both map, and the turn passes by a seccomp notification, for which the host wakes the other
 * side on the same core. Descriptors still go by the socket.
 *
 * The Gofer's filter notifies getppid, and its greeting brings the listener. From then on the Gofer waits in
 * that call, whose arguments describe its last reply, and the Sentry's answer is the length of the next
 * request. The first request is empty, and its reply brings the memory's descriptor. Once the listener is
 * closed, messages go by the socket.
 *
 * Each side distrusts the other: it copies a message out before it reads it. All that the Sentry can do with
 * the listener is to choose what getppid returns.
 */
#pragma once

#include "base/bytes.h"
#include "base/host.h"

/* The Gofer's end. */
struct baton_server {
	uint8_t *memory;
	uint64_t reply_count;
	uint64_t reply_length;
	bool has_descriptor;
};

/*
 * Before the Gofer is confined. Returns the memory's descriptor, or an errno if the host cannot pass a baton.
 */
MUST_CHECK int baton_server_prepare(struct baton_server *baton);
/* Once the listener has been sent and closed here: serves the first request. */
MUST_CHECK int baton_server_start(struct baton_server *baton, int socket, int memfd);
/* As message_send. The Sentry hears of it with the next receive. */
MUST_CHECK int baton_reply(struct baton_server *baton, int socket, struct bytes reply, int fd);
/* As message_receive, for GOFER_MAX_MESSAGE_BYTES. -ENOSYS once the listener is closed. */
MUST_CHECK long baton_request_receive(struct baton_server *baton, void *buffer);

/* The Sentry's end. */
struct baton_client {
	uint8_t *memory; /* NULL if there is no baton */
	int listener;
	uint64_t notification; /* in which the Gofer waits */
	uint64_t reply_count;
};

/* Takes over the greeting's listener. After a failure the socket may be out of step. */
MUST_CHECK int baton_client_start(struct baton_client *baton, int socket, int listener);
/* Sends the request in `buffer`, and replaces it with the reply. Otherwise as message_receive. */
MUST_CHECK long baton_call(struct baton_client *baton, int socket, uint8_t *buffer, size_t request_length,
                           struct host_fd *fd);
void baton_client_stop(struct baton_client *baton);
