/* /dev/fuse: the server's end of a connection. */
#pragma once

#include "sentry/fs/fuse/connection.h"

/* Borrowed; NULL unless the file is an open /dev/fuse. */
struct fuse_connection *fuse_device_connection(const struct file *file);
