/*
 * One set of ties for each host file. A folder that is shared twice, as a volume is by a pod's containers,
 * has two inodes for each file, and its locks, FIFOs and sockets must work between them.
 */
#pragma once

#include "sentry/fs/gofer/client.h"
#include "sentry/vfs/inode.h"

/* A new reference, or NULL without memory. */
MUST_CHECK struct inode_ties *host_ties_get(const struct gofer_attributes *host);
void host_ties_unref(struct inode_ties *ties);
/* The file is gone, so whatever next gets its number is another. */
void host_ties_retire(struct inode_ties *ties);
