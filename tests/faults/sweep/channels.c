/* Scenarios of pipes, sockets, epoll and terminals. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/faults/sweep/trial.h"

#define STREAM_BYTES 50000
#define DATAGRAM_BYTES 1000

static void transfer(int from, int to, size_t length)
{
	pattern_write(from, length);
	pattern_expect(to, length);
}

void scenario_pipes(void)
{
	int first[2];
	int second[2];
	STEP(pipe(first));
	STEP(pipe(second));
	transfer(first[1], first[0], STREAM_BYTES);

	pattern_write(first[1], DATAGRAM_BYTES);
	STEP(fcntl(first[1], F_SETPIPE_SZ, 64 * PAGE_BYTES));
	EXPECT(STEP(tee(first[0], second[1], DATAGRAM_BYTES, 0)) == DATAGRAM_BYTES);
	pattern_expect(second[0], DATAGRAM_BYTES);
	EXPECT(STEP(splice(first[0], NULL, second[1], NULL, DATAGRAM_BYTES, 0)) == DATAGRAM_BYTES);
	pattern_expect(second[0], DATAGRAM_BYTES);
}

static int bound_socket_new(int type, struct sockaddr *address, socklen_t *length)
{
	const int bound = STEP(socket(address->sa_family, type, 0));
	STEP(bind(bound, address, *length));
	STEP(getsockname(bound, address, length));
	return bound;
}

static void stream_use(void *address, socklen_t length)
{
	const int listener = bound_socket_new(SOCK_STREAM, address, &length);
	STEP(listen(listener, 1));
	const int client = STEP(socket(((struct sockaddr *)address)->sa_family, SOCK_STREAM, 0));
	STEP(connect(client, address, length));
	const int server = STEP(accept(listener, NULL, NULL));
	transfer(client, server, STREAM_BYTES);
	STEP(shutdown(client, SHUT_WR));
	EXPECT(STEP(read(server, &(char){0}, 1)) == 0);
}

/* As on Linux, a descriptor for which there is no room is dropped, and the message says so. */
static void descriptor_pass(const int pair[2])
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
	struct iovec data = {&(char){0}, 1};
	struct msghdr message = {
	        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);
	*header = (struct cmsghdr){CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
	memcpy(CMSG_DATA(header), &pair[1], sizeof(int));
	STEP(sendmsg(pair[0], &message, 0));
	/* This one stays in flight, in a cycle. */
	STEP(sendmsg(pair[0], &message, 0));
	STEP(recvmsg(pair[1], &message, 0));
	EXPECT(message.msg_controllen > 0 || (message.msg_flags & MSG_CTRUNC));
}

void scenario_unix_sockets(void)
{
	stream_use(&(struct sockaddr_un){AF_UNIX, "socket"}, sizeof(struct sockaddr_un));
	int pair[2];
	STEP(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	transfer(pair[0], pair[1], DATAGRAM_BYTES);
	descriptor_pass(pair);
}

void scenario_loopback(void)
{
	struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
	socklen_t length = sizeof address;
	stream_use(&address, length);

	/* A datagram may be dropped, so nothing waits for it. */
	address.sin_port = 0;
	const int receiver = bound_socket_new(SOCK_DGRAM | SOCK_NONBLOCK, (void *)&address, &length);
	const int sender = STEP(socket(AF_INET, SOCK_DGRAM, 0));
	STEP(connect(sender, (void *)&address, length));
	transfer(sender, receiver, DATAGRAM_BYTES);
}

static void readable_watch(int epoll, int fd)
{
	STEP(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}));
}

void scenario_epoll(void)
{
	const int outer = STEP(epoll_create1(0));
	const int inner = STEP(epoll_create1(0));
	const int timer = STEP(timerfd_create(CLOCK_MONOTONIC, 0));
	readable_watch(inner, STEP(eventfd(0, 0)));
	readable_watch(inner, timer);
	readable_watch(outer, inner);
	STEP(timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL));

	struct epoll_event events[2];
	EXPECT(STEP(epoll_wait(outer, events, 2, -1)) == 1 && events[0].data.fd == inner);
	EXPECT(STEP(epoll_wait(inner, events, 2, -1)) == 1 && events[0].data.fd == timer);
	EXPECT(STEP(poll(&(struct pollfd){outer, .events = POLLIN}, 1, -1)) == 1);
	fd_set readable;
	FD_ZERO(&readable);
	FD_SET(timer, &readable);
	EXPECT(STEP(select(timer + 1, &readable, NULL, NULL, NULL)) == 1);
}

void scenario_terminal(void)
{
	const int master = STEP(open("/dev/ptmx", O_RDWR | O_NOCTTY));
	STEP(ioctl(master, TIOCSPTLCK, &(int){0}));
	const int terminal = STEP(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY));
	char line[8];
	EXPECT(STEP(write(master, "line\n", 5)) == 5);
	EXPECT(STEP(read(terminal, line, sizeof line)) == 5);
}
