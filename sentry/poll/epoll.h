/*
 * epoll: a set of watched files, and a list of those that may be ready. No operation's cost grows with the
 * number of files that are not. Events and descriptor numbers are distrusted.
 */
#pragma once

#include "abi/epoll.h"
#include "sentry/vfs/file.h"

/* The longest chain of instances that watch one another. It bounds how deeply wake-ups and polls nest. */
#define EPOLL_MAX_CHAIN 5

struct epoll;

MUST_CHECK int epoll_new(struct task *task, struct file **out);
/* NULL if the file is no epoll instance. */
struct epoll *epoll_of_file(const struct file *file);

/* A watch is known by both the file and the descriptor, and ends with the file. */
MUST_CHECK int epoll_add(struct epoll *epoll, struct file *file, int fd, struct lx_epoll_event event);
MUST_CHECK int epoll_modify(struct epoll *epoll, struct file *file, int fd, struct lx_epoll_event event);
MUST_CHECK int epoll_remove(struct epoll *epoll, struct file *file, int fd);

/* Writes up to `capacity` events and returns how many; 0 at the deadline, or -EINTR. */
MUST_CHECK long epoll_wait_until(struct task *task, struct epoll *epoll, guest_addr events_addr,
                                 uint32_t capacity, int64_t deadline_ns);
