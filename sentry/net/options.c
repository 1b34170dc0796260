#include "sentry/net/options.h"

#include "abi/netlink.h"
#include "base/log.h"
#include "base/math.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/pidfd.h"
#include "sentry/kernel/task.h"
#include "sentry/net/inet.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/fd_table.h"

#define SEND_BUFFER_MIN_BYTES 4608
#define RECEIVE_BUFFER_MIN_BYTES 2304
#define UNPRIVILEGED_MAX_PRIORITY 6

#define FIELD(name) .offset = offsetof(struct socket_options, name)

static const struct number_option socket_numbers[] = {
        {LX_SO_DEBUG, FIELD(debug)},
        {LX_SO_REUSEADDR, FIELD(reuse_address)},
        {LX_SO_REUSEPORT, FIELD(reuse_port)},
        {LX_SO_DONTROUTE, FIELD(dont_route)},
        {LX_SO_BROADCAST, FIELD(broadcast)},
        {LX_SO_KEEPALIVE, FIELD(keep_alive)},
        {LX_SO_OOBINLINE, FIELD(urgent_inline)},
        {LX_SO_NO_CHECK, FIELD(no_checksum)},
        {LX_SO_PASSCRED, FIELD(pass_credentials)},
        {LX_SO_PASSPIDFD, FIELD(pass_pidfd)},
        {LX_SO_PASSSEC, FIELD(pass_security)},
        {LX_SO_TIMESTAMP, FIELD(timestamp)},
        {LX_SO_TIMESTAMPNS, FIELD(timestamp_ns)},
        {LX_SO_PRIORITY, FIELD(priority), INT32_MIN, INT32_MAX},
        {LX_SO_MARK, FIELD(mark), INT32_MIN, INT32_MAX},
        {LX_SO_SNDBUF, FIELD(send_bytes), 1, INT32_MAX},
        {LX_SO_RCVBUF, FIELD(receive_bytes), 1, INT32_MAX},
        {LX_SO_RCVLOWAT, FIELD(low_water_bytes), 1, INT32_MAX},
        {0},
};

void option_cleanup(struct option *option)
{
	text_cleanup(&option->reply);
}

static int option_read(const struct option *option, void *out, size_t length)
{
	if (option->value.length < length)
		return -EINVAL;
	memcpy(out, option->value.data, length);
	return 0;
}

int option_number(const struct option *option, int32_t *out)
{
	return option_read(option, out, sizeof *out);
}

int option_reply(struct option *option, const void *data, size_t length)
{
	text_append(&option->reply, (struct bytes){data, length});
	return text_status(&option->reply);
}

int option_reply_number(struct option *option, int32_t number)
{
	return option_reply(option, &number, sizeof number);
}

static const struct number_option *number_option_find(const struct number_option *table,
                                                      const struct option *option)
{
	for (; table->name; table++)
		if (table->name == option->name)
			return table;
	LOG_UNSUPPORTED("socket option %d of level %d", option->name, option->level);
	return NULL;
}

int number_option_set(const struct number_option *table, void *values, const struct option *option)
{
	const struct number_option *row = number_option_find(table, option);
	if (!row)
		return -ENOPROTOOPT;
	int32_t number;
	TRY(option_number(option, &number));
	if (row->lowest == 0 && row->highest == 0)
		number = number != 0;
	else if (number < row->lowest || number > row->highest)
		return -EINVAL;
	memcpy((char *)values + row->offset, &number, sizeof number);
	return 0;
}

int number_option_get(const struct number_option *table, const void *values, struct option *option)
{
	const struct number_option *row = number_option_find(table, option);
	return row ? option_reply(option, (const char *)values + row->offset, sizeof(int32_t)) : -ENOPROTOOPT;
}

/* As on Linux, twice what is asked for, to allow for bookkeeping. */
static int set_buffer_size(struct socket *socket, const struct option *option, int32_t asked)
{
	const bool forces = option->name == LX_SO_SNDBUFFORCE || option->name == LX_SO_RCVBUFFORCE;
	const bool sends = option->name == LX_SO_SNDBUFFORCE || option->name == LX_SO_SNDBUF;
	if (forces && !cred_capable(option->task->cred, LX_CAP_NET_ADMIN))
		return -EPERM;
	const struct net_tunables *tunables = &socket->net->tunables;
	const uint32_t limit = sends ? tunables->max_send_bytes : tunables->max_receive_bytes;
	const uint32_t allowed = forces ? (uint32_t)MAX(asked, 0) : MIN((uint32_t)asked, limit);
	const int32_t bytes = 2 * MIN(allowed, INT32_MAX / 2);
	if (sends)
		socket->options.send_bytes = MAX(bytes, SEND_BUFFER_MIN_BYTES);
	else
		socket->options.receive_bytes = MAX(bytes, RECEIVE_BUFFER_MIN_BYTES);

	struct socket *sender = sends ? socket : socket->peer;
	if (sender)
		socket_wake(sender, LX_POLL_WRITABLE);
	return 0;
}

/* A negative timeout is the shortest one. */
static int set_timeout(const struct option *option, int64_t *in_socket, int64_t *in_file)
{
	struct lx_timeval time;
	TRY(option_read(option, &time, sizeof time));
	if (time.microseconds < 0 || time.microseconds >= NS_PER_SECOND / NS_PER_US)
		return -EDOM;
	*in_socket = *in_file =
	        time.seconds < 0
	                ? 1
	                : timespec_to_ns((struct lx_timespec){time.seconds, time.microseconds * NS_PER_US});
	return 0;
}

static int set_linger(struct socket *socket, const struct option *option)
{
	struct lx_linger linger;
	TRY(option_read(option, &linger, sizeof linger));
	socket->options.linger.enabled = linger.enabled != 0;
	if (linger.enabled)
		socket->options.linger.seconds = linger.seconds;
	return 0;
}

static int bind_to_device(struct socket *socket, struct bytes value)
{
	char name[LX_IFNAMSIZ] = {0};
	memcpy(name, value.data, MIN(value.length, sizeof name - 1));
	if (name[0] && strcmp(name, LOOPBACK_NAME) != 0)
		return -ENODEV;
	socket->options.bound_to_loopback = name[0];
	return 0;
}

static int check_privilege(const struct socket *socket, const struct option *option, int32_t number)
{
	if (socket_may_administer(option->task, socket))
		return 0;
	if (option->name == LX_SO_DEBUG && number)
		return -EACCES;
	const bool is_high_priority =
	        option->name == LX_SO_PRIORITY && (uint32_t)number > UNPRIVILEGED_MAX_PRIORITY;
	return is_high_priority || option->name == LX_SO_MARK ? -EPERM : 0;
}

static int set_at_any_level(struct socket *socket, struct option *option)
{
	if (option->level != LX_SOL_SOCKET)
		return socket->operations->set_option ? socket->operations->set_option(socket, option)
		                                      : -EOPNOTSUPP;
	if (option->name == LX_SO_BINDTODEVICE)
		return bind_to_device(socket, option->value);
	int32_t number;
	TRY(option_number(option, &number));
	TRY(check_privilege(socket, option, number));

	switch (option->name) {
	case LX_SO_SNDBUF:
	case LX_SO_RCVBUF:
	case LX_SO_SNDBUFFORCE:
	case LX_SO_RCVBUFFORCE:
		return set_buffer_size(socket, option, number);
	case LX_SO_RCVLOWAT:
		socket->options.low_water_bytes = number < 0 ? INT32_MAX : MAX(number, 1);
		socket_wake(socket, LX_POLL_READABLE);
		return 0;
	case LX_SO_RCVTIMEO:
	case LX_SO_RCVTIMEO_NEW:
		return set_timeout(option, &socket->options.receive_timeout_ns,
		                   &socket->file->read_timeout_ns);
	case LX_SO_SNDTIMEO:
	case LX_SO_SNDTIMEO_NEW:
		return set_timeout(option, &socket->options.send_timeout_ns, &socket->file->write_timeout_ns);
	case LX_SO_LINGER:
		return set_linger(socket, option);
	case LX_SO_BSDCOMPAT: /* Linux ignores it too */
		return 0;
	default:
		return number_option_set(socket_numbers, &socket->options, option);
	}
}

static int get_timeout(struct option *option, int64_t timeout_ns)
{
	const struct lx_timeval time = timeval_from_ns(timeout_ns == DEADLINE_NEVER ? 0 : timeout_ns);
	return option_reply(option, &time, sizeof time);
}

int socket_set_option(struct socket *socket, struct option *option)
{
	TRY(set_at_any_level(socket, option));
	tcp_outside_update_options(socket);
	return 0;
}

static int get_peer_credentials(const struct socket *socket, struct option *option)
{
	const struct cred *own = option->task->cred;
	struct lx_ucred shown = {pid_number(option->task, socket->peer_pid), ID_INVALID, ID_INVALID};
	if (socket->peer_cred) {
		shown.user = cred_show_user(own, socket->peer_cred->user.effective);
		shown.group = cred_show_group(own, socket->peer_cred->group.effective);
	}
	return option_reply(option, &shown, sizeof shown);
}

static int get_peer_groups(const struct socket *socket, struct option *option)
{
	if (!socket->peer_cred)
		return -ENODATA;
	const struct group_list *groups = socket->peer_cred->groups;
	for (uint32_t i = 0; i < groups->count; i++)
		TRY(option_reply_number(option, cred_show_group(option->task->cred, groups->ids[i])));
	return option->reply.length > option->capacity ? -ERANGE : 0;
}

static int get_peer_pidfd(const struct socket *socket, struct option *option)
{
	if (!socket->peer_pid)
		return -ENODATA;
	if (!socket->peer_pid->process)
		return -EINVAL;
	OWNED(file) *pidfd = NULL;
	TRY(pidfd_new(option->task, socket->peer_pid, 0, &pidfd));
	return option_reply_number(option, TRY(fd_add(option->task, pidfd, true)));
}

int socket_get_option(struct socket *socket, struct option *option)
{
	if (option->level != LX_SOL_SOCKET)
		return socket->operations->get_option ? socket->operations->get_option(socket, option)
		                                      : -EOPNOTSUPP;
	switch (option->name) {
	case LX_SO_DOMAIN:
		return option_reply_number(option, socket->family);
	case LX_SO_TYPE:
		return option_reply_number(option, socket->type);
	case LX_SO_PROTOCOL:
		return option_reply_number(option, socket->protocol);
	case LX_SO_ERROR:
		return option_reply_number(option, -socket_take_error(socket));
	case LX_SO_ACCEPTCONN:
		return option_reply_number(option, socket->state == SOCKET_LISTENING);
	case LX_SO_SNDLOWAT:
		return option_reply_number(option, 1);
	case LX_SO_BSDCOMPAT:
		return option_reply_number(option, 0);
	case LX_SO_LINGER:
		return option_reply(option, &socket->options.linger, sizeof socket->options.linger);
	case LX_SO_RCVTIMEO:
	case LX_SO_RCVTIMEO_NEW:
		return get_timeout(option, socket->options.receive_timeout_ns);
	case LX_SO_SNDTIMEO:
	case LX_SO_SNDTIMEO_NEW:
		return get_timeout(option, socket->options.send_timeout_ns);
	case LX_SO_BINDTODEVICE:
		return option_reply(option, LOOPBACK_NAME,
		                    socket->options.bound_to_loopback ? sizeof LOOPBACK_NAME : 0);
	case LX_SO_COOKIE:
		return option_reply(option, &socket->cookie, sizeof socket->cookie);
	case LX_SO_NETNS_COOKIE:
		return option_reply(option, &socket->net->namespace.inode_number, sizeof(uint64_t));
	case LX_SO_PEERCRED:
		return get_peer_credentials(socket, option);
	case LX_SO_PEERGROUPS:
		return get_peer_groups(socket, option);
	case LX_SO_PEERPIDFD:
		return get_peer_pidfd(socket, option);
	default:
		return number_option_get(socket_numbers, &socket->options, option);
	}
}
