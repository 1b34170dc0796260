/*
 * What the Sentry and the network Gofer say to each other. Each side distrusts the other's bytes.
 *
 * The Sentry sends one request at a time, and the Gofer replies at once: it never waits for the network to do
 * so. A connection, a listener or a UDP socket is then a *channel*, a SOCK_SEQPACKET pair of its own that
 * carries frames, so each has its own back-pressure. A channel that closes without NETWORK_ABORT ends its
 * connection gracefully, so what a workload has sent outlives the Sentry.
 */
#pragma once

#include "base/math.h"
#include "gofer/rpc/ip_address.h"

#define NETWORK_RPC_VERSION 1
#define NETWORK_MAX_CHANNELS 32768
#define PORT_DNS 53

enum network_request_kind {
	NETWORK_HELLO = 1,      /* number: the version. Replies with NETWORK_FILTERS or 0 */
	NETWORK_INTERFACES,     /* replies with gofer/rpc/network_interfaces.h's wire form */
	NETWORK_ROUTE,          /* remote. Replies with the address from which it would be reached */
	NETWORK_TRY_BIND,       /* local, flags. Replies with the port, if TCP could be bound there */
	NETWORK_CONNECT,        /* remote, local, flags. Replies with a channel */
	NETWORK_CONNECT_SOCKET, /* number: which of the host's sockets. Replies with a channel */
	NETWORK_LISTEN,         /* local, flags, number: the backlog. Replies with a channel */
	NETWORK_OPEN_UDP,       /* local, flags. Replies with a channel, and the port */
	NETWORK_CHECK_UDP,      /* channel, remote. Fails if datagrams to it are dropped */
	NETWORK_SET_OPTION,     /* channel, number: an enum network_option, value */
	NETWORK_ABORT,          /* channel. Resets a connection; frees a port before it replies */
	NETWORK_REQUEST_END,
};

/* In the reply to NETWORK_HELLO: some destinations are denied. */
#define NETWORK_FILTERS 1U

enum network_flag {
	NETWORK_REUSE_ADDRESS = 1 << 0,
	NETWORK_REUSE_PORT = 1 << 1,
	NETWORK_V6_ONLY = 1 << 2,
	NETWORK_ALL_FLAGS = (1 << 3) - 1,
};

/* The only options of a host socket that the workload has a say in. */
enum network_option {
	NETWORK_KEEP_ALIVE,
	NETWORK_KEEP_IDLE_SECONDS,
	NETWORK_KEEP_INTERVAL_SECONDS,
	NETWORK_KEEP_COUNT,
	NETWORK_USER_TIMEOUT_MS,
	NETWORK_OPTION_COUNT,
};

struct network_request {
	enum network_request_kind kind;
	uint64_t channel;
	struct endpoint local;
	struct endpoint remote;
	uint32_t flags;
	uint32_t number;
	int32_t value;
};

struct network_reply {
	int32_t error;    /* 0 or a negative errno */
	uint64_t channel; /* its name in later requests. Its descriptor is attached */
	uint32_t window_bytes;
	struct endpoint local;
	uint32_t number;
	struct bytes payload;
};

#define NETWORK_REQUEST_MAX_BYTES 64
#define NETWORK_REPLY_MAX_BYTES (32 * KIB)

void network_request_encode(const struct network_request *request, struct writer *writer);
MUST_CHECK int network_request_decode(struct bytes wire, struct network_request *out);
void network_reply_encode(const struct network_reply *reply, struct writer *writer);
MUST_CHECK int network_reply_decode(struct bytes wire, struct network_reply *out);

enum frame_kind {
	FRAME_DATA = 1,  /* either way: payload, never empty */
	FRAME_END,       /* either way: no more data follows */
	FRAME_CONNECTED, /* from the Gofer: local */
	FRAME_ERROR,     /* from the Gofer: error. For UDP also remote; for a connection, it is the last */
	FRAME_ACCEPTED,  /* from the Gofer, on a listener: channel, window, local, remote, descriptor */
	FRAME_DATAGRAM,  /* either way: local, remote, payload */
	FRAME_KIND_END,
};

struct frame {
	enum frame_kind kind;
	int32_t error;
	uint64_t channel;
	uint32_t window_bytes;
	struct endpoint local;
	struct endpoint remote;
	struct bytes payload;
};

#define FRAME_HEADER_BYTES (1 + 2 * sizeof(uint32_t) + sizeof(uint64_t) + 2 * ENDPOINT_WIRE_BYTES)
#define FRAME_PAYLOAD_MAX_BYTES (64 * KIB)

/* The payload is whatever follows the header. */
MUST_CHECK int frame_header_decode(struct bytes header, size_t payload_length, struct frame *out);

/* Neither waits. Attaches `fd` unless it is negative. -EPIPE if the other side takes no more. */
MUST_CHECK int frame_send(int channel, const struct frame *frame, int fd);

struct host_fd;
/*
 * The payload goes to `buffer`, of FRAME_PAYLOAD_MAX_BYTES. -EPIPE once the channel has closed and is empty.
 * `fd` is as for message_receive.
 */
MUST_CHECK int frame_receive(int channel, void *buffer, struct frame *out, struct host_fd *fd);

/*
 * A channel's window is how much its connection may hold in each place on its way, and no frame of data is
 * longer. The Gofer chooses it: the more connections there are, the less a new one gets.
 */
#define WINDOW_MIN_BYTES (2 * KIB)
#define WINDOW_MAX_BYTES (256 * KIB)

/* Names get addresses from 198.19.0.0/16, a range that no network routes. */
#define SYNTHETIC_PREFIX_LENGTH 16
#define SYNTHETIC_RESOLVER 1
#define SYNTHETIC_SELF 2
#define SYNTHETIC_FIRST_NAME 256

static inline struct ip_address synthetic_address(uint16_t number)
{
	return ip_from_v4(big_endian_32(198U << 24 | 19U << 16 | number));
}

/* Under a unique local prefix, which reads "sentry". No name gets one. */
static inline struct ip_address synthetic_v6(uint16_t number)
{
	return (struct ip_address){
	        {big_endian_32(0xfd73656e), big_endian_32(0x74727900), 0, big_endian_32(number)}};
}

/* Its number, or -1 for an address outside the range. */
static inline int32_t synthetic_number(const struct ip_address *address)
{
	const struct ip_prefix range = {synthetic_address(0), SYNTHETIC_PREFIX_LENGTH};
	return ip_prefix_holds(&range, address) ? (uint16_t)big_endian_32(ip_to_v4(address)) : -1;
}
