/* Sockets for one test. Every address is one that the test has bound on the loopback interface. */
#pragma once

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "tests/syscalls/readiness.h"

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_storage storage;
	};
	socklen_t length;
};

static inline struct address name_of(int fd)
{
	struct address name = {.length = sizeof name.storage};
	OK(getsockname(fd, &name.any, &name.length));
	return name;
}

static inline struct address loopback(int family)
{
	if (family == AF_INET)
		return (struct address){.v4 = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}},
		                        sizeof(struct sockaddr_in)};
	return (struct address){.v6 = {.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback},
	                        sizeof(struct sockaddr_in6)};
}

static inline int bind_to(int fd, struct address address)
{
	return bind(fd, &address.any, address.length);
}

static inline int connect_to(int fd, struct address address)
{
	return connect(fd, &address.any, address.length);
}

static inline ssize_t send_to(int fd, const char *text, struct address address)
{
	return sendto(fd, text, strlen(text), 0, &address.any, address.length);
}

static inline int bound_socket(int family, int type)
{
	const int fd = socket(family, type, 0);
	if (family == AF_INET6 && (fd < 0 || bind_to(fd, loopback(family)) < 0))
		test_skip("the host has no IPv6 loopback");
	if (family == AF_INET)
		OK(bind_to(fd, loopback(family)));
	return fd;
}

static inline int option_of(int fd, int level, int name)
{
	int value = -1;
	OK(getsockopt(fd, level, name, &value, &(socklen_t){sizeof value}));
	return value;
}

static inline int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof value);
}

/* One recvmsg. */
struct received {
	struct msghdr header;
	struct iovec vector;
	struct address source;
	char text[64];
	_Alignas(struct cmsghdr) char control[256];
};

static inline ssize_t receive(int fd, struct received *out, size_t control_size, int flags)
{
	*out = (struct received){.vector = {out->text, sizeof out->text - 1}};
	out->header = (struct msghdr){
	        .msg_name = &out->source.any,
	        .msg_namelen = sizeof out->source.storage,
	        .msg_iov = &out->vector,
	        .msg_iovlen = 1,
	        .msg_control = out->control,
	        .msg_controllen = control_size,
	};
	const ssize_t count = recvmsg(fd, &out->header, flags);
	out->source.length = out->header.msg_namelen;
	return count;
}

/* Asserts that there is one such control message, of that size. */
static inline void take_control(struct received *received, int level, int type, void *out, size_t size)
{
	int found = 0;
	for (struct cmsghdr *note = CMSG_FIRSTHDR(&received->header); note;
	     note = CMSG_NXTHDR(&received->header, note)) {
		if (note->cmsg_level != level || note->cmsg_type != type)
			continue;
		assert_int_equal(note->cmsg_len, CMSG_LEN(size));
		memcpy(out, CMSG_DATA(note), size);
		found++;
	}
	assert_int_equal(found, 1);
}

static inline ssize_t send_control(int fd, const char *text, int level, int type, const void *data,
                                   size_t size)
{
	_Alignas(struct cmsghdr) char control[256] = {0};
	const struct cmsghdr note = {.cmsg_len = CMSG_LEN(size), .cmsg_level = level, .cmsg_type = type};
	memcpy(control, &note, sizeof note);
	memcpy(control + CMSG_LEN(0), data, size);
	struct iovec vector = {(void *)text, strlen(text)};
	return sendmsg(fd,
	               &(struct msghdr){.msg_iov = &vector,
	                                .msg_iovlen = 1,
	                                .msg_control = control,
	                                .msg_controllen = CMSG_SPACE(size)},
	               0);
}
