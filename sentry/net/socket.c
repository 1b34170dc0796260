/* Making and ending sockets, and the file that each one is. */
#include "sentry/net/socket.h"

#include "base/log.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/net/inet.h"
#include "sentry/net/interface.h"
#include "sentry/net/netlink.h"
#include "sentry/net/stream.h"
#include "sentry/net/unix.h"
#include "sentry/signal/signal.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/fd_table.h"

struct socket_kind {
	int32_t family;
	int32_t type;
	int32_t protocol;
	const struct socket_operations *operations;
};

static int choose_unix(struct socket_kind *kind)
{
	if (kind->protocol != 0 && kind->protocol != LX_AF_UNIX)
		return -EPROTONOSUPPORT;
	kind->protocol = 0;
	if (kind->type == LX_SOCK_RAW)
		kind->type = LX_SOCK_DGRAM;
	kind->operations = kind->type == LX_SOCK_STREAM      ? &unix_stream_operations
	                   : kind->type == LX_SOCK_SEQPACKET ? &unix_sequenced_operations
	                   : kind->type == LX_SOCK_DGRAM     ? &unix_datagram_operations
	                                                     : NULL;
	return kind->operations ? 0 : -ESOCKTNOSUPPORT;
}

static int choose_inet(struct socket_kind *kind)
{
	if (kind->protocol < 0 || kind->protocol >= LX_IPPROTO_MAX)
		return -EINVAL;
	if (kind->type == LX_SOCK_RAW && kind->protocol != 0) {
		LOG_UNSUPPORTED("raw IP sockets");
		return -EPERM;
	}
	if (kind->type != LX_SOCK_STREAM && kind->type != LX_SOCK_DGRAM)
		return kind->type == LX_SOCK_RAW ? -EPROTONOSUPPORT : -ESOCKTNOSUPPORT;

	const bool is_stream = kind->type == LX_SOCK_STREAM;
	const int32_t usual = is_stream ? LX_IPPROTO_TCP : LX_IPPROTO_UDP;
	if (kind->protocol == 0)
		kind->protocol = usual;
	if (kind->protocol != usual && (is_stream || kind->protocol != LX_IPPROTO_UDPLITE)) {
		LOG_UNSUPPORTED("IP protocol %d", kind->protocol);
		return -EPROTONOSUPPORT;
	}
	kind->operations = is_stream ? &tcp_operations : &udp_operations;
	return 0;
}

static int choose_netlink(struct socket_kind *kind)
{
	if (kind->type != LX_SOCK_RAW && kind->type != LX_SOCK_DGRAM)
		return -ESOCKTNOSUPPORT;
	if (kind->protocol != LX_NETLINK_ROUTE) {
		LOG_UNSUPPORTED("netlink protocol %d", kind->protocol);
		return -EPROTONOSUPPORT;
	}
	kind->operations = &netlink_operations;
	return 0;
}

/* Sets `operations`, and fills in what the workload left to the default. */
static int choose_kind(struct socket_kind *kind)
{
	if (kind->family < 0 || kind->family >= LX_AF_MAX)
		return -EAFNOSUPPORT;
	if (kind->type >= LX_SOCK_MAX)
		return -EINVAL;
	switch (kind->family) {
	case LX_AF_UNIX:
		return choose_unix(kind);
	case LX_AF_INET:
	case LX_AF_INET6:
		return choose_inet(kind);
	case LX_AF_NETLINK:
		return choose_netlink(kind);
	default:
		LOG_UNSUPPORTED("socket family %d", kind->family);
		return -EAFNOSUPPORT;
	}
}

static int socket_new(struct net_namespace *net, const struct socket_kind *kind, struct socket **out)
{
	struct socket *socket = memory_alloc(kind->operations->size);
	if (!socket)
		return -ENOBUFS;
	socket->operations = kind->operations;
	socket->family = kind->family;
	socket->type = kind->type;
	socket->protocol = kind->protocol;
	socket->cookie = ++kernel.net.last_cookie;
	socket->net = net_namespace_of(namespace_ref(&net->namespace));
	socket->options.send_bytes = net->tunables.default_send_bytes;
	socket->options.receive_bytes = net->tunables.default_receive_bytes;
	socket->options.low_water_bytes = 1;
	packet_queue_init(&socket->received);
	TAILQ_INIT(&socket->pending);
	TAILQ_INSERT_TAIL(&net->sockets, socket, net_link);
	socket->operations->init(socket);
	*out = socket;
	return 0;
}

static void socket_free(struct socket *socket)
{
	socket->operations->close(socket);
	packet_queue_clear(&socket->received);
	pid_cleanup(&socket->peer_pid);
	cred_cleanup(&socket->peer_cred);
	TAILQ_REMOVE(&socket->net->sockets, socket, net_link);
	namespace_unref(&socket->net->namespace);
	memory_free(socket);
}

void socket_wake(struct socket *socket, uint32_t events)
{
	wait_queue_wake(&socket->waiters, events);
}

int socket_take_error(struct socket *socket)
{
	const int error = socket->error;
	socket->error = 0;
	return error;
}

bool socket_may_administer(const struct task *task, const struct socket *socket)
{
	return cred_capable_in(task->cred, socket->net->namespace.owner, LX_CAP_NET_ADMIN);
}

int socket_wait(struct task *task, const struct socket *socket, struct wait_queue *queue, uint32_t events,
                struct socket_timeout *timeout)
{
	if (socket->file->flags & LX_O_NONBLOCK)
		return -EAGAIN;
	if (!timeout->deadline_ns)
		timeout->deadline_ns =
		        timeout->length_ns ? deadline_after(timeout->length_ns) : DEADLINE_NEVER;
	const int result = wait_on(task, queue, events | LX_POLLERR | LX_POLLHUP, timeout->deadline_ns);
	if (result == -ETIMEDOUT)
		return -EAGAIN;
	return result < 0 && timeout->length_ns ? -EINTR : result;
}

static long send_once(struct socket *socket, struct message *message)
{
	const long result = socket->operations->send(socket, message);
	if (result == -EPIPE && socket->type == LX_SOCK_STREAM && message->io->done == 0 &&
	    !(message->flags & LX_MSG_NOSIGNAL))
		signal_self(message->io->task, LX_SIGPIPE);
	return result;
}

long socket_send(struct socket *socket, struct message *message)
{
	struct socket_timeout timeout = {.length_ns = socket->options.send_timeout_ns};
	for (long total = 0;;) {
		long result = send_once(socket, message);
		if (result >= 0) {
			total += result;
			if (socket->type != LX_SOCK_STREAM || message->io->remaining == 0)
				return total;
		} else if (result == -EAGAIN && !(message->flags & LX_MSG_DONTWAIT)) {
			result = socket_wait(message->io->task, socket, &socket->waiters, LX_POLLOUT,
			                     &timeout);
		}
		wait_queue_remove(&message->room);
		if (result < 0)
			return total > 0 ? total : result;
	}
}

long socket_receive(struct socket *socket, struct message *message)
{
	struct socket_timeout timeout = {.length_ns = socket->options.receive_timeout_ns};
	if ((socket->file->flags & LX_O_NONBLOCK) || (inet_of(socket) && (message->flags & LX_MSG_ERRQUEUE)))
		message->flags |= LX_MSG_DONTWAIT;
	const uint32_t manner = message->flags & (LX_MSG_WAITALL | LX_MSG_PEEK | LX_MSG_OOB);
	const bool wants_all = socket->type == LX_SOCK_STREAM && manner == LX_MSG_WAITALL;
	for (long total = 0;;) {
		long result = socket->operations->receive(socket, message);
		if (result >= 0) {
			total += result;
			if (!wants_all || result == 0 || message->io->remaining == 0 || message->at_boundary)
				return total;
		} else if (result == -EAGAIN && !(message->flags & LX_MSG_DONTWAIT)) {
			result =
			        socket_wait(message->io->task, socket, &socket->waiters, LX_POLLIN, &timeout);
		}
		if (result < 0)
			return total > 0 ? total : result;
	}
}

static long socket_file_read(struct file *file, struct io *io, UNUSED int64_t offset)
{
	struct socket *socket = file->data;
	if (io->remaining == 0)
		return 0;
	OWNED(message) message = message_over(io, io->flags & IO_NONBLOCK ? LX_MSG_DONTWAIT : 0);
	return socket->operations->receive(socket, &message);
}

static long socket_file_write(struct file *file, struct io *io, UNUSED int64_t offset)
{
	OWNED(message) message = message_over(io, 0);
	return send_once(file->data, &message);
}

static uint32_t socket_file_poll(struct file *file)
{
	struct socket *socket = file->data;
	return socket->operations->poll(socket);
}

/* The ioctls that report a number. */
static int64_t socket_query(const struct socket *socket, uint32_t command)
{
	const bool is_stream = socket->type == LX_SOCK_STREAM;
	const struct packet *first = packet_queue_first(&socket->received);
	if (command == LX_SIOCATMARK)
		return is_stream ? socket->urgent && socket->urgent == first : -ENOTTY;
	if (socket->family == LX_AF_NETLINK)
		return -ENOTTY;
	if (socket->state == SOCKET_LISTENING)
		return -EINVAL;
	if (command == LX_SIOCINQ && socket->type == LX_SOCK_DGRAM)
		return first ? packet_length(first) : 0;
	if (command == LX_SIOCINQ)
		return stream_readable_bytes(socket);
	if (!socket->peer)
		return 0;
	/* TCP counts only what the receiver's buffer would not have taken. */
	const int64_t accepted = inet_of(socket) ? socket->peer->options.receive_bytes : 0;
	return MAX((int64_t)socket->peer->received.unread_bytes - accepted, 0);
}

static long socket_file_ioctl(struct task *task, struct file *file, uint32_t command, guest_addr argument)
{
	int32_t value;
	switch (command) {
	case LX_FIOSETOWN:
	case LX_SIOCSPGRP:
		TRY(copy_in(task, &value, argument, sizeof value));
		return file_set_owner(task, file, value);
	case LX_FIOGETOWN:
	case LX_SIOCGPGRP:
		value = file_get_owner(task, file);
		return copy_out(task, argument, &value, sizeof value);
	case LX_SIOCINQ:
	case LX_SIOCOUTQ:
	case LX_SIOCOUTQNSD:
	case LX_SIOCATMARK:
		value = TRY(socket_query(file->data, command));
		return copy_out(task, argument, &value, sizeof value);
	default:
		return interface_ioctl(task, file->data, command, argument);
	}
}

static void socket_file_release(struct file *file)
{
	socket_drop_pending(file->data);
	socket_free(file->data);
}

static const struct file_operations socket_file_operations = {
        .traits = FILE_WRITES_ALL,
        .release = socket_file_release,
        .read = socket_file_read,
        .write = socket_file_write,
        .poll = socket_file_poll,
        .ioctl = socket_file_ioctl,
};

struct socket *socket_of_file(const struct file *file)
{
	return file->operations == &socket_file_operations ? file->data : NULL;
}

int socket_file_get(struct task *task, int fd, struct file **out)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	if (!socket_of_file(file))
		return -ENOTSOCK;
	*out = TAKE(file);
	return 0;
}

/* On success the file owns the socket. */
static int socket_give_file(struct task *task, struct socket *socket, uint32_t flags, struct file **out)
{
	OWNED(inode) *inode = NULL;
	TRY(inode_new_unnamed(task, S_IFSOCK | LX_S_IRWXUGO, &inode));
	TRY(file_new_unnamed(task, inode, NULL, &socket_file_operations, LX_O_RDWR | (flags & LX_O_NONBLOCK),
	                     socket, &socket->file));
	socket->owner = task->cred->user.filesystem;
	socket->file->wait_queue = &socket->waiters;
	socket->file->read_timeout_ns = socket->options.receive_timeout_ns;
	socket->file->write_timeout_ns = socket->options.send_timeout_ns;
	*out = socket->file;
	return 0;
}

int socket_open(struct task *task, int32_t family, int32_t type, int32_t protocol, uint32_t flags,
                struct file **out)
{
	struct socket_kind kind = {.family = family, .type = type, .protocol = protocol};
	TRY(choose_kind(&kind));
	struct socket *socket;
	TRY(socket_new(task->namespaces->net, &kind, &socket));
	const int result = socket_give_file(task, socket, flags, out);
	if (result < 0)
		socket_free(socket);
	return result;
}

int socket_listen(struct task *task, struct socket *socket, uint32_t backlog)
{
	if (!socket->operations->listen)
		return -EOPNOTSUPP;
	if (socket->state != SOCKET_IDLE && socket->state != SOCKET_LISTENING)
		return -EINVAL;
	socket->backlog = MIN(backlog, (uint32_t)socket->net->tunables.max_backlog);
	TRY(socket->operations->listen(task, socket));
	socket->state = SOCKET_LISTENING;
	socket->operations->backlog_changed(socket);
	return 0;
}

bool socket_backlog_is_full(const struct socket *listener)
{
	return listener->pending_count > listener->backlog;
}

int socket_new_pending(struct socket *listener, struct socket **out)
{
	const struct socket_kind kind = {listener->family, listener->type, listener->protocol,
	                                 listener->operations};
	struct socket *socket;
	TRY(socket_new(listener->net, &kind, &socket));
	socket->owner = listener->owner;
	socket->options = listener->options;
	TAILQ_INSERT_TAIL(&listener->pending, socket, pending_link);
	listener->pending_count++;
	socket_wake(listener, LX_POLL_READABLE);
	*out = socket;
	return 0;
}

static struct socket *take_pending(struct socket *listener)
{
	struct socket *socket = TAILQ_FIRST(&listener->pending);
	TAILQ_REMOVE(&listener->pending, socket, pending_link);
	listener->pending_count--;
	return socket;
}

void socket_drop_pending(struct socket *listener)
{
	while (listener->pending_count > 0)
		socket_free(take_pending(listener));
}

int socket_accept(struct task *task, struct socket *listener, uint32_t flags, struct file **out)
{
	if (!listener->operations->listen)
		return -EOPNOTSUPP;
	struct socket_timeout timeout = {.length_ns = listener->options.receive_timeout_ns};
	while (listener->pending_count == 0) {
		if (listener->state != SOCKET_LISTENING || listener->read_shut)
			return -EINVAL;
		TRY(socket_wait(task, listener, &listener->waiters, LX_POLLIN, &timeout));
	}
	TRY(socket_give_file(task, TAILQ_FIRST(&listener->pending), flags, out));
	take_pending(listener);
	listener->operations->backlog_changed(listener);
	return 0;
}
