/*
 * POSIX message queues. Each is a file in its IPC namespace's one mqueue filesystem, whether or not that is
 * mounted. Names, attributes and messages are distrusted.
 */
#pragma once

#include "abi/ipc.h"
#include "abi/signal.h"
#include "sentry/vfs/file.h"
#include "sentry/vfs/filesystem.h"

extern const struct filesystem_type mqueue_filesystem_type;

/* Drops the reference of a namespace that ends. Mounts keep the queues, but no more can be made. */
void mqueue_filesystem_orphan(struct filesystem *filesystem);

/* `name` has no leading slash. `attributes` is NULL for the defaults. */
MUST_CHECK int mqueue_open(struct task *task, const char *name, uint32_t flags, uint32_t mode,
                           const struct lx_mq_attr *attributes, struct file **out);
MUST_CHECK int mqueue_unlink(struct task *task, const char *name);

/* The rest fail with -EBADF if the file is no queue. */

/* These two block. The second returns the message's size. */
MUST_CHECK int mqueue_send(struct task *task, struct file *file, guest_addr text, uint64_t size,
                           uint32_t priority, int64_t deadline_ns);
MUST_CHECK long mqueue_receive(struct task *task, struct file *file, guest_addr text, uint64_t capacity,
                               guest_addr priority_addr, int64_t deadline_ns);

MUST_CHECK int mqueue_get_attributes(const struct file *file, struct lx_mq_attr *out);

struct mqueue_notice {
	struct lx_sigevent event;
	struct file *socket; /* for SIGEV_THREAD: the netlink socket that gets the cookie */
	uint8_t cookie[LX_NOTIFY_COOKIE_BYTES];
};

/* Registers the task's process for the next message to an empty queue; with NULL, withdraws it. */
MUST_CHECK int mqueue_notify(struct task *task, struct file *file, const struct mqueue_notice *notice);
