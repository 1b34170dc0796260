/* One send or receive, and its control messages. The workload's control buffer is distrusted. */
#pragma once

#include "sentry/kernel/wait.h"
#include "sentry/net/packet.h"

#define MESSAGE_MAX_NOTES 8
#define NOTE_MAX_BYTES 48
/* Linux's net.core.optmem_max. */
#define CONTROL_MAX_BYTES 131072

struct socket;

/* A control message for the receiver, other than those that make descriptors. */
struct note {
	int32_t level;
	int32_t type;
	uint32_t length;
	uint8_t bytes[NOTE_MAX_BYTES];
};

/* `OWNED(message) message = message_over(&io, flags);` */
struct message {
	struct io *io;
	uint32_t flags;                /* LX_MSG_* */
	struct socket_address address; /* where it goes, or where it came from */
	struct sender sender;
	struct rights *rights;

	/* Of a send. */
	struct ip_details ip; /* each part overrides the socket's, unless it is :: or negative */
	struct waiter room;   /* a protocol may put it in a queue, to end the wait that follows -EAGAIN */

	/* Of a receive. */
	uint32_t result_flags;
	bool has_sender;
	bool at_boundary; /* MSG_WAITALL goes no further */
	uint32_t note_count;
	struct note notes[MESSAGE_MAX_NOTES];
};

struct message message_over(struct io *io, uint32_t flags);
void message_cleanup(struct message *message);

void message_add_note(struct message *message, int32_t level, int32_t type, const void *data,
                      uint32_t length);

/* Gives a receive the packet's source, sender and rights; copies of the rights if it only peeks. */
MUST_CHECK int message_take_envelope(struct message *message, struct packet *packet);

/* Applies a control buffer to a message that `socket` is about to send. */
MUST_CHECK int message_parse_control(struct message *message, const struct socket *socket,
                                     struct bytes control);

/* Writes what fits, installs received files, and sets MSG_CTRUNC if anything is lost. Returns the length. */
uint64_t message_write_control(struct message *message, const struct socket *socket, struct lx_iovec buffer);
