/* Descriptors, pipes, sockets and epoll. */
#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/faults/exhaustion/exhaust.h"

#define MAX_EPOLL_CHAIN 5

static const char block[16 * PAGE_BYTES];

TEST(descriptors)
{
	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){1000, MANY_DESCRIPTORS}));
	descriptors_close();
	assert_int_equal(EXHAUST(dup(STDIN_FILENO)), 1000 - 3);
	assert_int_equal(errno, EMFILE);
	FAILS(pipe((int[2]){0}), EMFILE);
	FAILS(socket(AF_UNIX, SOCK_STREAM, 0), EMFILE);
	descriptor_limit_lift();
	EXHAUST(eventfd(0, 0));
	assert_true(errno == ENOMEM || errno == ENFILE);
	descriptors_close();
	expect_life_goes_on();
}

/* Makes channels and fills each, until something other than a full channel refuses. */
static void channels_exhaust(int (*channel_new)(int ends[2]))
{
	OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){MANY_DESCRIPTORS, MANY_DESCRIPTORS}));
	int ends[2];
	while (channel_new(ends) == 0) {
		EXHAUST(write(ends[1], block, sizeof block / 2));
		if (errno != EAGAIN)
			break;
	}
	assert_true(errno == ENOMEM || errno == ENOBUFS || errno == ENFILE);
	descriptors_close();
	expect_life_goes_on();
}

static int pipe_new(int ends[2])
{
	return pipe2(ends, O_NONBLOCK);
}

static int unix_stream_new(int ends[2])
{
	return socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends);
}

static int unix_datagram_new(int ends[2])
{
	return socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends);
}

static int listener;
static struct sockaddr_in address = {.sin_family = AF_INET};

static int connection_new(int ends[2])
{
	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	if (ends[0] < 0 || connect(ends[0], (void *)&address, sizeof address) < 0)
		return -1;
	ends[1] = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
	return ends[1] < 0 ? -1 : 0;
}

TEST(pipes)
{
	channels_exhaust(pipe_new);
}

TEST(unix_stream_buffers)
{
	channels_exhaust(unix_stream_new);
}

TEST(unix_datagram_buffers)
{
	channels_exhaust(unix_datagram_new);
}

TEST(tcp_buffers)
{
	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	listener = OK(socket(AF_INET, SOCK_STREAM, 0));
	OK(bind(listener, (void *)&address, sizeof address));
	OK(getsockname(listener, (void *)&address, &(socklen_t){sizeof address}));
	OK(listen(listener, 1));
	channels_exhaust(connection_new);
}

TEST(empty_datagrams)
{
	int ends[2];
	OK(unix_datagram_new(ends));
	EXHAUST(send(ends[1], "", 0, 0));
	assert_int_equal(errno, EAGAIN);
}

/* Puts the socket in flight in a new one, which takes its place. */
static int socket_wrap(int *inner)
{
	int ends[2];
	if (unix_datagram_new(ends) < 0)
		return -1;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
	struct msghdr message = {.msg_control = control, .msg_controllen = sizeof control};
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);
	*header = (struct cmsghdr){CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
	memcpy(CMSG_DATA(header), inner, sizeof(int));
	if (sendmsg(ends[1], &message, 0) < 0)
		return -1;
	OK(close(ends[1]));
	OK(close(*inner));
	*inner = ends[0];
	return 0;
}

/* The last close frees a chain of thousands. */
TEST(sockets_in_flight)
{
	int outermost = OK(socket(AF_UNIX, SOCK_DGRAM, 0));
	EXHAUST(socket_wrap(&outermost));
	assert_true(errno == ENOMEM || errno == ENOBUFS || errno == ETOOMANYREFS);
	descriptors_close();
	expect_life_goes_on();
}

static int watch_add(int epoll, int fd)
{
	return epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
}

TEST(epoll_depth)
{
	const int first = OK(epoll_create1(0));
	assert_int_equal(EXHAUST(watch_add(OK(epoll_create1(0)), first + (int)count)), MAX_EPOLL_CHAIN - 1);
	assert_int_equal(errno, ELOOP);
}

/* Every instance of a layer watches all of the next, so the paths number WIDTH to the power of the depth. */
TEST(epoll_paths)
{
	enum {
		WIDTH = 60
	};
	const int event = OK(eventfd(0, 0));
	int layers[MAX_EPOLL_CHAIN][WIDTH];
	for (int depth = 0; depth < MAX_EPOLL_CHAIN; depth++) {
		for (int i = 0; i < WIDTH; i++) {
			layers[depth][i] = OK(epoll_create1(0));
			for (int j = 0; j < (depth ? WIDTH : 1); j++)
				if (watch_add(layers[depth][i], depth ? layers[depth - 1][j] : event) < 0)
					assert_int_equal(errno, EINVAL);
		}
	}
	OK(eventfd_write(event, 1));
	struct epoll_event ready;
	assert_int_equal(epoll_wait(layers[1][0], &ready, 1, 0), 1);
	OK(epoll_wait(layers[MAX_EPOLL_CHAIN - 1][0], &ready, 1, 0));
	eventfd_t value;
	OK(eventfd_read(event, &value));
	assert_int_equal(epoll_wait(layers[MAX_EPOLL_CHAIN - 1][0], &ready, 1, 0), 0);
	descriptors_close();
	expect_life_goes_on();
}

TEST(epoll_watches)
{
	enum {
		FILE_COUNT = 500
	};
	descriptor_limit_lift();
	const int first = OK(eventfd(0, 0));
	for (int i = 1; i < FILE_COUNT; i++)
		OK(eventfd(0, 0));
	int epoll = -1;
	EXHAUST(count % FILE_COUNT == 0 && (epoll = epoll_create1(0)) < 0
	                ? -1
	                : watch_add(epoll, first + (int)(count % FILE_COUNT)));
	assert_true(errno == ENOMEM || errno == ENOSPC);
	descriptors_close();
	expect_life_goes_on();
}
