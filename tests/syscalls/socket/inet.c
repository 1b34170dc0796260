/* TCP and UDP on loopback. */
#include <netinet/tcp.h>
#include <time.h>

/* It needs struct timespec. */
#include <linux/errqueue.h>

#include "tests/syscalls/socket/sockets.h"

struct connection {
	int listener;
	int client;
	int server;
};

static struct connection connected(int family)
{
	struct connection made = {bound_socket(family, SOCK_STREAM), OK(socket(family, SOCK_STREAM, 0)), -1};
	OK(listen(made.listener, 1));
	OK(connect_to(made.client, name_of(made.listener)));
	struct address caller = {.length = sizeof caller.storage};
	made.server = OK(accept(made.listener, &caller.any, &caller.length));
	const struct address client = name_of(made.client);
	assert_int_equal(caller.length, client.length);
	assert_memory_equal(&caller.any, &client.any, client.length);
	return made;
}

TEST(socket_rejects_bad_kinds)
{
	FAILS(socket(999, SOCK_STREAM, 0), EAFNOSUPPORT);
	FAILS(socket(AF_INET, 75, 0), EINVAL);
	FAILS(socket(AF_INET, SOCK_STREAM, IPPROTO_UDP), EPROTONOSUPPORT);
	FAILS(socketpair(AF_INET, SOCK_STREAM, 0, (int[2]){0}), EOPNOTSUPP);
	FAILS(listen(OK(socket(AF_INET, SOCK_DGRAM, 0)), 1), EOPNOTSUPP);
	FAILS(listen(OK(open("/dev/null", O_RDONLY)), 1), ENOTSOCK);
}

TEST(tcp_carries_bytes_over_ipv4)
{
	const struct connection connection = connected(AF_INET);
	expect_bulk_transfer(connection.client, connection.server);
}

TEST(tcp_carries_bytes_over_ipv6)
{
	const struct connection connection = connected(AF_INET6);
	expect_bulk_transfer(connection.server, connection.client);
}

TEST(tcp_unconnected_socket)
{
	const int fd = OK(socket(AF_INET, SOCK_STREAM, 0));
	assert_int_equal(events_now(fd), POLLOUT | POLLHUP);
	FAILS(recv(fd, &(char){0}, 1, 0), ENOTCONN);
	FAILS(send(fd, "x", 1, MSG_NOSIGNAL), EPIPE);
	FAILS(shutdown(fd, SHUT_RDWR), ENOTCONN);
	FAILS(accept(fd, NULL, NULL), EINVAL);
}

TEST(tcp_connects_without_waiting)
{
	const int listener = bound_socket(AF_INET, SOCK_STREAM);
	FAILS(connect_to(OK(socket(AF_INET, SOCK_STREAM, 0)), name_of(listener)), ECONNREFUSED);
	int client = OK(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
	FAILS(connect_to(client, name_of(listener)), EINPROGRESS);
	assert_int_equal(await_events(client, POLLOUT), POLLOUT | POLLERR | POLLHUP);
	assert_int_equal(option_of(client, SOL_SOCKET, SO_ERROR), ECONNREFUSED);

	OK(listen(listener, 0));
	client = OK(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
	FAILS(connect_to(client, name_of(listener)), EINPROGRESS);
	assert_int_equal(await_events(client, POLLOUT), POLLOUT);
	OK(connect_to(client, name_of(listener)));
	FAILS(connect_to(client, name_of(listener)), EISCONN);

	await_events(listener, POLLIN);
	const int late = OK(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0));
	FAILS(connect_to(late, name_of(listener)), EINPROGRESS);
	FAILS(connect_to(late, name_of(listener)), EALREADY);
	OK(accept(listener, NULL, NULL));
	assert_int_equal(await_events(late, POLLOUT), POLLOUT);
}

TEST(tcp_closes_one_direction_then_resets)
{
	const struct connection connection = connected(AF_INET);
	OK(shutdown(connection.client, SHUT_WR));
	expect_read(connection.server, "");
	put_text(connection.server, "reply");
	expect_read(connection.client, "reply");
	OK(close(connection.client));
	put_text(connection.server, "too late");
	assert_int_equal(await_events(connection.server, 0), POLLERR | POLLHUP);
	FAILS(send(connection.server, "x", 1, MSG_NOSIGNAL), EPIPE);
}

TEST(tcp_resets_on_unread_data_or_no_linger)
{
	struct connection connection = connected(AF_INET);
	put_text(connection.client, "unread");
	await_events(connection.server, POLLIN);
	OK(close(connection.server));
	FAILS(read(connection.client, &(char){0}, 1), ECONNRESET);
	expect_read(connection.client, "");

	connection = connected(AF_INET);
	OK(setsockopt(connection.server, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
	              sizeof(struct linger)));
	OK(close(connection.server));
	FAILS(read(connection.client, &(char){0}, 1), ECONNRESET);
}

TEST(tcp_shutdown_wakes_accept)
{
	const struct connection connection = connected(AF_INET);
	pid_t child;
	CHILD (child)
		FAILS(accept(connection.listener, NULL, NULL), EINVAL);
	wait_until_asleep(child);
	OK(shutdown(connection.listener, SHUT_RD));
	expect_exit(child, 0);
}

TEST(tcp_urgent_byte_travels_apart)
{
	const struct connection connection = connected(AF_INET);
	char byte = 0;
	FAILS(recv(connection.server, &byte, 1, MSG_OOB), EINVAL);
	assert_int_equal(send(connection.client, "ab!", 3, MSG_OOB), 3);
	put_text(connection.client, "cd");
	await_events(connection.server, POLLPRI);
	assert_int_equal(recv(connection.server, &byte, 1, MSG_OOB), 1);
	assert_int_equal(byte, '!');
	assert_int_equal(sockatmark(connection.server), 0);
	expect_read(connection.server, "ab");
	assert_int_equal(sockatmark(connection.server), 1);
	expect_read(connection.server, "cd");
}

TEST(tcp_cork_loses_nothing)
{
	const struct connection connection = connected(AF_INET);
	OK(set_option(connection.client, IPPROTO_TCP, TCP_CORK, 1));
	put_text(connection.client, "by the timer");
	expect_read(connection.server, "by the timer");
	put_text(connection.client, "by the option");
	OK(set_option(connection.client, IPPROTO_TCP, TCP_CORK, 0));
	expect_read(connection.server, "by the option");
	OK(send(connection.client, "by closing", 10, MSG_MORE));
	OK(close(connection.client));
	expect_read(connection.server, "by closing");
}

TEST(ports_are_shared_only_on_request)
{
	const int options[] = {SO_REUSEADDR, SO_REUSEPORT};
	for (size_t i = 0; i < 2; i++) {
		const int first = OK(socket(AF_INET, SOCK_STREAM, 0));
		const int second = OK(socket(AF_INET, SOCK_STREAM, 0));
		OK(set_option(first, SOL_SOCKET, options[i], 1));
		OK(bind_to(first, loopback(AF_INET)));
		FAILS(bind_to(first, loopback(AF_INET)), EINVAL);
		FAILS(bind_to(second, name_of(first)), EADDRINUSE);
		OK(set_option(second, SOL_SOCKET, options[i], 1));
		OK(bind_to(second, name_of(first)));
		OK(listen(first, 1));
		assert_int_equal(listen(second, 1), options[i] == SO_REUSEPORT ? 0 : -1);
	}
}

TEST(ipv6_socket_speaks_ipv4_through_mapped_addresses)
{
	OK(close(bound_socket(AF_INET6, SOCK_DGRAM)));
	const int old = bound_socket(AF_INET, SOCK_DGRAM);
	const int dual = OK(socket(AF_INET6, SOCK_DGRAM, 0));
	OK(set_option(dual, IPPROTO_IPV6, IPV6_V6ONLY, 0));
	struct address mapped = loopback(AF_INET6);
	assert_int_equal(inet_pton(AF_INET6, "::ffff:127.0.0.1", &mapped.v6.sin6_addr), 1);
	mapped.v6.sin6_port = name_of(old).v4.sin_port;
	OK(send_to(dual, "ping", mapped));
	struct received received;
	OK(receive(old, &received, 0, 0));
	OK(send_to(old, "pong", received.source));
	OK(receive(dual, &received, 0, 0));
	assert_memory_equal(&received.source.v6, &mapped.v6, sizeof mapped.v6);
}

TEST(options_are_kept_checked_and_inherited)
{
	const int listener = bound_socket(AF_INET, SOCK_STREAM);
	OK(set_option(listener, SOL_SOCKET, SO_RCVBUF, 10000));
	OK(set_option(listener, IPPROTO_TCP, TCP_NODELAY, 7));
	FAILS(set_option(listener, IPPROTO_TCP, TCP_KEEPCNT, 0), EINVAL);
	FAILS(set_option(listener, SOL_SOCKET, SO_TYPE, 1), ENOPROTOOPT);
	FAILS(setsockopt(listener, SOL_SOCKET, SO_KEEPALIVE, "x", 1), EINVAL);
	OK(listen(listener, 1));
	assert_int_equal(option_of(listener, SOL_SOCKET, SO_ACCEPTCONN), 1);
	OK(connect_to(OK(socket(AF_INET, SOCK_STREAM, 0)), name_of(listener)));
	const int server = OK(accept4(listener, NULL, NULL, SOCK_NONBLOCK));
	assert_true(fcntl(server, F_GETFL) & O_NONBLOCK);
	assert_int_equal(option_of(server, SOL_SOCKET, SO_RCVBUF), 20000);
	assert_int_equal(option_of(server, IPPROTO_TCP, TCP_NODELAY), 1);
	assert_int_equal(option_of(server, SOL_SOCKET, SO_PROTOCOL), IPPROTO_TCP);
	assert_int_equal(option_of(server, IPPROTO_TCP, TCP_INFO) & 0xff, TCP_ESTABLISHED);
}

TEST(udp_gathers_limits_and_describes_datagrams)
{
	static char oversized[65508];
	const int receiver = bound_socket(AF_INET, SOCK_DGRAM);
	const int sender = OK(socket(AF_INET, SOCK_DGRAM, 0));
	FAILS(write(sender, "x", 1), EDESTADDRREQ);
	OK(connect_to(sender, name_of(receiver)));
	FAILS(write(sender, oversized, sizeof oversized), EMSGSIZE);
	OK(set_option(receiver, IPPROTO_IP, IP_PKTINFO, 1));
	OK(set_option(receiver, IPPROTO_IP, IP_RECVTTL, 1));
	OK(set_option(sender, IPPROTO_IP, IP_TTL, 9));
	OK(send(sender, "to", 2, MSG_MORE));
	put_text(sender, "gether");

	struct received received;
	OK(receive(receiver, &received, sizeof received.control, 0));
	assert_string_equal(received.text, "together");
	assert_int_equal(received.source.v4.sin_port, name_of(sender).v4.sin_port);
	struct in_pktinfo info = {0};
	int hops = 0;
	take_control(&received, IPPROTO_IP, IP_PKTINFO, &info, sizeof info);
	take_control(&received, IPPROTO_IP, IP_TTL, &hops, sizeof hops);
	assert_int_equal(ntohl(info.ipi_addr.s_addr), INADDR_LOOPBACK);
	assert_int_equal(hops, 9);
}

TEST(udp_reports_a_refusal)
{
	const int deaf = bound_socket(AF_INET, SOCK_DGRAM);
	OK(connect_to(deaf, name_of(deaf)));
	const int sender = OK(socket(AF_INET, SOCK_DGRAM, 0));
	OK(connect_to(sender, name_of(deaf)));
	put_text(sender, "x");
	FAILS(read(sender, &(char){0}, 1), ECONNREFUSED);

	OK(set_option(sender, IPPROTO_IP, IP_RECVERR, 1));
	put_text(sender, "returned");
	assert_int_equal(await_events(sender, 0), POLLERR);
	struct received received;
	OK(receive(sender, &received, sizeof received.control, MSG_ERRQUEUE));
	assert_string_equal(received.text, "returned");
	struct {
		struct sock_extended_err error;
		struct sockaddr_in reporter;
	} note = {0};
	take_control(&received, IPPROTO_IP, IP_RECVERR, &note, sizeof note);
	assert_int_equal(note.error.ee_errno, ECONNREFUSED);
	assert_int_equal(events_now(sender), POLLOUT);
}
