/* What waits in a socket to be received: a datagram, or a piece of a stream. Nothing here blocks. */
#pragma once

#include "abi/socket.h"
#include "gofer/rpc/ip_address.h"
#include "sentry/net/rights.h"
#include "sentry/security/user_namespace.h"
#include "sentry/vfs/io.h"

struct socket_address {
	uint32_t length; /* 0 for none */
	union {
		uint8_t bytes[LX_SOCKADDR_MAX_BYTES];
		uint16_t family;
		struct lx_sockaddr_un local;
		struct lx_sockaddr_in v4;
		struct lx_sockaddr_in6 v6;
		struct lx_sockaddr_nl netlink;
	};
};

/* What SCM_CREDENTIALS tells. */
struct sender {
	struct pid *pid; /* counted; NULL for the kernel */
	user_id user;
	group_id group;
};

/* Releases what `to` held. */
void sender_assign(struct sender *to, const struct sender *from);
void sender_cleanup(struct sender *sender);
bool sender_equal(const struct sender *a, const struct sender *b);

/* What an IP header would tell. */
struct ip_details {
	struct ip_address address; /* of a packet, its destination; of a message being sent, its source */
	int32_t hop_limit;
	int32_t traffic_class;
};

struct packet {
	TAILQ_ENTRY(packet) link;
	struct socket_address source;
	struct sender sender;
	struct rights *rights;
	struct ip_details ip;
	int64_t time_ns; /* 0 unless the receiver asked for timestamps */
	int32_t error;   /* of one in an error queue; negative */
	uint32_t start;  /* what comes before has been read */
	uint32_t end;
	uint32_t capacity;
	uint8_t bytes[];
};

/* NULL without memory. */
MUST_CHECK struct packet *packet_new(uint32_t capacity);
void packet_free(struct packet *packet);
DEFINE_OWNED(packet, packet_free)

/* NULL without memory. */
MUST_CHECK struct packet *packet_of_bytes(struct bytes bytes);
/* A packet of all that remains of `io`. */
MUST_CHECK int packet_from_io(struct io *io, struct packet **out);

static inline uint32_t packet_length(const struct packet *packet)
{
	return packet->end - packet->start;
}

struct packet_queue {
	TAILQ_HEAD(packet_list, packet) packets;
	uint32_t count;
	uint64_t unread_bytes;
	uint64_t charged_bytes; /* the memory that it takes, which buffer sizes limit */
};

void packet_queue_init(struct packet_queue *queue);
/* Takes over the packet. */
void packet_queue_append(struct packet_queue *queue, struct packet *packet);
void packet_queue_drop(struct packet_queue *queue, struct packet *packet);
void packet_queue_clear(struct packet_queue *queue);

static inline struct packet *packet_queue_first(const struct packet_queue *queue)
{
	return TAILQ_FIRST(&queue->packets);
}
