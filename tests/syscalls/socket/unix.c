/* AF_UNIX. */
#include <sys/stat.h>
#include <sys/un.h>

#include "tests/syscalls/socket/sockets.h"

static struct address path_address(const char *path)
{
	struct address address = {.any.sa_family = AF_UNIX,
	                          .length = offsetof(struct sockaddr_un, sun_path) + strlen(path)};
	memcpy((char *)&address.storage + offsetof(struct sockaddr_un, sun_path), path, strlen(path) + 1);
	return address;
}

static int named_socket(int type, const char *path)
{
	const int fd = OK(socket(AF_UNIX, type, 0));
	OK(bind_to(fd, path_address(path)));
	return fd;
}

static ssize_t send_fd(int through, const char *text, int fd)
{
	return send_control(through, text, SOL_SOCKET, SCM_RIGHTS, &fd, sizeof fd);
}

TEST(unix_stream_carries_bytes_in_order)
{
	int pair[2];
	OK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	expect_bulk_transfer(pair[0], pair[1]);
}

TEST(unix_paths_connect)
{
	const int listener = named_socket(SOCK_STREAM, "name");
	const int client = OK(socket(AF_UNIX, SOCK_STREAM, 0));
	FAILS(bind_to(client, path_address("name")), EADDRINUSE);
	FAILS(connect_to(client, path_address("name")), ECONNREFUSED);
	FAILS(connect_to(client, path_address("other")), ENOENT);
	FAILS(connect_to(OK(socket(AF_UNIX, SOCK_DGRAM, 0)), path_address("name")), EPROTOTYPE);
	FAILS(listen(client, 1), EINVAL);
	OK(listen(listener, 1));
	OK(connect_to(client, path_address("name")));
	FAILS(connect_to(client, path_address("name")), EISCONN);
	put_text(client, "early");

	const int server = OK(accept(listener, NULL, NULL));
	expect_read(server, "early");
	assert_string_equal(name_of(server).any.sa_data, "name");
	assert_int_equal(name_of(client).length, sizeof(sa_family_t));
	struct ucred peer;
	OK(getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}));
	assert_true(peer.pid == getpid() && peer.uid == geteuid() && peer.gid == getegid());

	OK(close(listener));
	FAILS(connect_to(OK(socket(AF_UNIX, SOCK_STREAM, 0)), path_address("name")), ECONNREFUSED);
}

TEST(unix_abstract_names_end_with_their_socket)
{
	const int first = named_socket(SOCK_DGRAM, "");
	const struct address name = name_of(first);
	assert_int_equal(name.length, sizeof(sa_family_t) + 6);
	const int second = OK(socket(AF_UNIX, SOCK_DGRAM, 0));
	FAILS(bind_to(second, name), EADDRINUSE);
	OK(send_to(second, "hello", name));
	expect_read(first, "hello");
	OK(close(first));
	OK(bind_to(second, name));
}

TEST(unix_connect_waits_for_backlog)
{
	const int listener = named_socket(SOCK_STREAM, "name");
	OK(listen(listener, 0));
	OK(connect_to(OK(socket(AF_UNIX, SOCK_STREAM, 0)), path_address("name")));
	FAILS(connect_to(OK(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0)), path_address("name")), EAGAIN);
	pid_t child;
	CHILD (child)
		OK(connect_to(OK(socket(AF_UNIX, SOCK_STREAM, 0)), path_address("name")));
	wait_until_asleep(child);
	OK(accept(listener, NULL, NULL));
	expect_exit(child, 0);
}

TEST(unix_shutdown_and_close_reach_the_peer)
{
	int pair[2];
	OK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	OK(shutdown(pair[0], SHUT_WR));
	assert_int_equal(events_now(pair[1]), POLLIN | POLLOUT | POLLRDHUP);
	expect_read(pair[1], "");
	FAILS(send(pair[0], "x", 1, MSG_NOSIGNAL), EPIPE);
	put_text(pair[1], "unread");
	OK(close(pair[0]));
	FAILS(read(pair[1], &(char){0}, 1), ECONNRESET);
	block_signal(SIGPIPE);
	FAILS(write(pair[1], "x", 1), EPIPE);
	await_signal(SIGPIPE);
}

TEST(unix_records_keep_their_bounds)
{
	const int types[] = {SOCK_DGRAM, SOCK_SEQPACKET};
	for (size_t i = 0; i < 2; i++) {
		int pair[2];
		char buffer[2];
		OK(socketpair(AF_UNIX, types[i], 0, pair));
		put_text(pair[0], "first");
		put_text(pair[0], "");
		put_text(pair[0], "third");
		assert_int_equal(recv(pair[1], buffer, 2, MSG_PEEK | MSG_TRUNC), 5);
		assert_int_equal(recv(pair[1], buffer, 2, 0), 2);
		expect_read(pair[1], "");
		expect_read(pair[1], "third");
	}
}

TEST(unix_datagram_sender_waits_for_room)
{
	const int receiver = named_socket(SOCK_DGRAM | SOCK_NONBLOCK, "name");
	const int filler = OK(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0));
	OK(connect_to(filler, path_address("name")));
	while (write(filler, "x", 1) == 1)
		continue;
	assert_int_equal(errno, EAGAIN);
	assert_int_equal(events_now(filler), 0);
	OK(fcntl(filler, F_SETFL, 0));
	pid_t child;
	CHILD (child)
		OK(send_to(filler, "y", path_address("name")));
	wait_until_asleep(child);
	for (char byte = 0; byte != 'y'; OK(read(receiver, &byte, 1)))
		await_events(receiver, POLLIN);
	expect_exit(child, 0);

	OK(close(receiver));
	FAILS(write(filler, "x", 1), ECONNREFUSED);
	FAILS(write(filler, "x", 1), ENOTCONN);
}

TEST(unix_passes_descriptors)
{
	int pair[2];
	int ends[2];
	OK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	OK(pipe(ends));
	FAILS(send_fd(pair[0], "x", 999), EBADF);
	OK(send_fd(pair[0], "one", ends[1]));
	OK(send_fd(pair[0], "two", ends[1]));
	OK(close(ends[1]));

	struct received received;
	assert_int_equal(receive(pair[1], &received, sizeof received.control, MSG_CMSG_CLOEXEC), 3);
	int passed = -1;
	take_control(&received, SOL_SOCKET, SCM_RIGHTS, &passed, sizeof passed);
	assert_int_equal(fcntl(passed, F_GETFD), FD_CLOEXEC);
	put_text(passed, "through");
	OK(close(passed));

	assert_int_equal(receive(pair[1], &received, CMSG_LEN(0), 0), 3);
	assert_int_equal(received.header.msg_flags, MSG_CTRUNC);
	expect_read(ends[0], "through");
	expect_read(ends[0], "");
}

TEST(unix_collects_cycles_and_nothing_else)
{
	int cycle[2];
	int kept[2];
	int lost_pipe[2];
	int kept_pipe[2];
	int holder[2];
	OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, cycle));
	OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, kept));
	OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, holder));
	OK(pipe(lost_pipe));
	OK(pipe(kept_pipe));
	OK(send_fd(kept[0], "x", kept_pipe[1]));
	OK(send_fd(kept[0], "x", kept[1]));
	OK(send_fd(holder[0], "x", kept[1]));
	OK(send_fd(cycle[0], "x", lost_pipe[1]));
	OK(send_fd(cycle[0], "x", cycle[1]));
	const int closed[] = {kept_pipe[1], kept[1], lost_pipe[1], cycle[1], cycle[0]};
	for (size_t i = 0; i < sizeof closed / sizeof *closed; i++)
		OK(close(closed[i]));
	expect_read(lost_pipe[0], "");
	assert_int_equal(events_now(kept_pipe[0]), 0);
}

TEST(unix_reconnect_may_drop_the_last_reference_to_the_new_peer)
{
	int pair[2];
	OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	const int target = named_socket(SOCK_DGRAM, "name");
	OK(send_fd(pair[0], "x", target));
	OK(close(target));
	OK(connect_to(pair[1], path_address("name")));
	FAILS(write(pair[1], "x", 1), ECONNREFUSED);
}

TEST(unix_passes_credentials)
{
	int pair[2];
	OK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	OK(set_option(pair[1], SOL_SOCKET, SO_PASSCRED, 1));
	pid_t child;
	CHILD (child)
		put_text(pair[0], "child");
	expect_exit(child, 0);
	struct ucred sender = {getpid(), getuid(), getgid()};
	OK(send_control(pair[0], "parent", SOL_SOCKET, SCM_CREDENTIALS, &sender, sizeof sender));

	const pid_t expected[] = {child, getpid()};
	for (size_t i = 0; i < 2; i++) {
		struct received received;
		OK(receive(pair[1], &received, sizeof received.control, 0));
		take_control(&received, SOL_SOCKET, SCM_CREDENTIALS, &sender, sizeof sender);
		assert_int_equal(sender.pid, expected[i]);
	}
	sender.uid++;
	if (geteuid() != 0)
		FAILS(send_control(pair[0], "x", SOL_SOCKET, SCM_CREDENTIALS, &sender, sizeof sender), EPERM);
	FAILS(send_control(pair[0], "x", SOL_SOCKET, SCM_CREDENTIALS, &sender, 1), EINVAL);
}

TEST(receive_waits_for_all_or_for_its_timeout)
{
	int pair[2];
	char buffer[8] = {0};
	OK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	put_text(pair[0], "abc");
	pid_t child;
	CHILD (child)
		assert_int_equal(recv(pair[1], buffer, 6, MSG_WAITALL), 6);
	wait_until_asleep(child);
	put_text(pair[0], "def");
	expect_exit(child, 0);

	OK(setsockopt(pair[1], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 1000}, sizeof(struct timeval)));
	FAILS(recv(pair[1], buffer, 1, 0), EAGAIN);
	FAILS(read(pair[1], buffer, 1), EAGAIN);
}

TEST(several_messages_in_one_call)
{
	int pair[2];
	OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	char texts[3][8] = {"a", "bcd"};
	struct iovec vectors[] = {{texts[0], 1}, {texts[1], 3}, {texts[2], 8}};
	struct mmsghdr messages[3];
	for (size_t i = 0; i < 3; i++)
		messages[i] = (struct mmsghdr){.msg_hdr = {.msg_iov = &vectors[i], .msg_iovlen = 1}};
	assert_int_equal(sendmmsg(pair[0], messages, 2, 0), 2);
	assert_int_equal(messages[1].msg_len, 3);
	memset(texts, 0, sizeof texts);
	assert_int_equal(recvmmsg(pair[1], messages, 3, MSG_WAITFORONE, NULL), 2);
	assert_string_equal(texts[1], "bcd");
}
