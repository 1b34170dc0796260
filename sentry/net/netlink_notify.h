/* What mq_notify needs of netlink. */
#pragma once

#include "base/bytes.h"

struct file;

/* -ENOTSOCK, or -EINVAL for a socket of another family. */
MUST_CHECK int netlink_check_socket(const struct file *file);
/* Queues a datagram from the kernel at a socket that has passed the check. Does not block. */
void netlink_notify(struct file *file, struct bytes datagram);
