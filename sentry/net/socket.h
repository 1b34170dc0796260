/*
 * Sockets. They live in the Sentry, as queues, and no packet is made. One whose peer is outside the sandbox
 * has a relay to the network Gofer. Addresses, options and messages are distrusted, but already copied in.
 */
#pragma once

#include "sentry/net/message.h"
#include "sentry/net/namespace.h"
#include "sentry/vfs/file.h"

#define SOCKET_ALL_EVENTS (LX_POLL_READABLE | LX_POLL_WRITABLE | LX_POLLRDHUP | LX_POLLERR | LX_POLLHUP)

struct option;
struct socket;

enum socket_name {
	NAME_OF_SELF,
	NAME_OF_PEER,
	NAME_OF_CALLER, /* the peer's, for accept: even if the connection has ended already */
};

struct socket_operations {
	size_t size; /* of the protocol's struct, which begins with `struct socket` */
	void (*init)(struct socket *socket);
	/* Leaves its peer, its name and its queues. Must not block. */
	void (*close)(struct socket *socket);

	/* These may block. `connect` waits only if the file does. */
	int (*bind)(struct task *task, struct socket *socket, const struct socket_address *address);
	int (*connect)(struct task *task, struct socket *socket, const struct socket_address *address);
	int (*name)(const struct socket *socket, enum socket_name which, struct socket_address *out);

	/*
	 * As a file's operations: -EAGAIN makes the caller wait on `waiters`. SIGPIPE is the caller's to
	 * send.
	 */
	long (*send)(struct socket *socket, struct message *message);
	long (*receive)(struct socket *socket, struct message *message);
	uint32_t (*poll)(struct socket *socket);

	/* The rest may be NULL. */
	void (*pair)(struct task *task, struct socket *first, struct socket *second);
	/* Prepares for LISTENING. */
	int (*listen)(struct task *task, struct socket *socket);
	/* A connection has left `pending`, or the backlog has changed. */
	void (*backlog_changed)(struct socket *listener);
	int (*shutdown)(struct socket *socket, bool reading, bool writing);
	/* For every level but SOL_SOCKET. */
	int (*set_option)(struct socket *socket, struct option *option);
	int (*get_option)(struct socket *socket, struct option *option);
};

enum socket_state {
	SOCKET_IDLE,
	SOCKET_CONNECTING,
	SOCKET_CONNECTED, /* stays so after the peer has gone */
	SOCKET_LISTENING,
};

/* Those of SOL_SOCKET. A connection inherits its listener's. */
struct socket_options {
	int32_t reuse_address;
	int32_t reuse_port;
	int32_t pass_credentials;
	int32_t pass_pidfd;
	int32_t urgent_inline;
	int32_t timestamp;
	int32_t timestamp_ns;
	int32_t send_bytes;
	int32_t receive_bytes;
	int32_t low_water_bytes;
	struct lx_linger linger;
	int64_t send_timeout_ns; /* 0 for none */
	int64_t receive_timeout_ns;
	bool bound_to_loopback;

	/* Kept, and of no consequence where no packet leaves or is lost. */
	int32_t debug;
	int32_t dont_route;
	int32_t broadcast;
	int32_t keep_alive;
	int32_t no_checksum;
	int32_t pass_security;
	int32_t priority;
	int32_t mark;
};

/* Of a socket that is itself being sent; see rights.c. */
struct socket_flight {
	uint32_t references; /* to its file, from queued packets */
	uint32_t outside_references;
	bool is_reachable;
	struct socket *next;
	LIST_ENTRY(socket) link;
};

struct socket {
	const struct socket_operations *operations;
	int32_t family;
	int32_t type;
	int32_t protocol;
	uint64_t cookie;
	user_id owner;
	struct net_namespace *net; /* counted */
	TAILQ_ENTRY(socket) net_link;
	struct file *file; /* which owns it; NULL while a listener does */
	struct socket_options options;
	struct wait_queue waiters;

	enum socket_state state;
	struct socket *peer; /* not counted; cleared when it closes */
	struct relay *relay; /* in its place, for what lies outside the sandbox */
	struct pid *peer_pid;
	struct cred *peer_cred;
	bool read_shut;
	bool write_shut;
	int error; /* negative; reported once */

	struct packet_queue received;
	struct packet *urgent; /* the one byte of out-of-band data, in its place in `received` */
	bool urgent_was_read;

	uint32_t backlog;
	uint32_t pending_count;
	TAILQ_HEAD(, socket) pending; /* connections that wait for accept */
	TAILQ_ENTRY(socket) pending_link;

	struct socket_flight flight;
};

/* For the syscalls. `flags` may have LX_O_NONBLOCK. */
MUST_CHECK int socket_open(struct task *task, int32_t family, int32_t type, int32_t protocol, uint32_t flags,
                           struct file **out);
/* NULL if the file is no socket. */
struct socket *socket_of_file(const struct file *file);
/* A new reference to the file; -ENOTSOCK if it is no socket. */
MUST_CHECK int socket_file_get(struct task *task, int fd, struct file **out);

/* These wait as the flags, the file and the timeouts say. */
MUST_CHECK long socket_send(struct socket *socket, struct message *message);
MUST_CHECK long socket_receive(struct socket *socket, struct message *message);
MUST_CHECK int socket_accept(struct task *task, struct socket *listener, uint32_t flags, struct file **out);

MUST_CHECK int socket_listen(struct task *task, struct socket *socket, uint32_t backlog);

/* For protocols. */

/* A socket like the listener, with no file, at the end of its `pending`. */
MUST_CHECK int socket_new_pending(struct socket *listener, struct socket **out);
bool socket_backlog_is_full(const struct socket *listener);
void socket_drop_pending(struct socket *listener);

void socket_wake(struct socket *socket, uint32_t events);
/* Returns the pending error, or 0, and clears it. */
int socket_take_error(struct socket *socket);
/* Whether the task has CAP_NET_ADMIN over the socket's namespace. */
bool socket_may_administer(const struct task *task, const struct socket *socket);

/* One call's waiting, under SO_SNDTIMEO or SO_RCVTIMEO. */
struct socket_timeout {
	int64_t length_ns;
	int64_t deadline_ns; /* 0 before the first wait */
};

/* -EAGAIN if the file does not wait or the time is up. A call with a timeout is never restarted. */
MUST_CHECK int socket_wait(struct task *task, const struct socket *socket, struct wait_queue *queue,
                           uint32_t events, struct socket_timeout *timeout);
