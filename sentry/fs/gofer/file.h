/*
 * Regular host files, which the Sentry reads, writes and maps through descriptors from the Gofer. An inode
 * has at most two, which all its open files share. The one for reading is kept for a while after the last
 * close. The one for writing is not, since the host would see a writer.
 *
 * Under --disk the one for writing can only read: it stands for one that the Gofer keeps under the inode's
 * handle.
 */
#pragma once

#include "sentry/fs/gofer/inode.h"

/* One of the inode's descriptors, borrowed, or -1. */
int descriptor_any(const struct gofer_inode *node);
/* Take over the descriptor, if there is one and it is of use. The writer is that of a file just made. */
void descriptor_offer_reader(struct gofer_inode *node, struct host_fd *fd);
void descriptor_offer_writer(struct gofer_inode *node, struct host_fd *fd, bool will_open);
/* Of an inode that is not open. */
void descriptors_drop(struct gofer_inode *node);
void descriptors_drop_idle(struct gofer_client *client);

/*
 * Counts one more user of the inode's writer, as an open file is, or one fewer. The first returns its
 * descriptor.
 */
int writer_hold(struct gofer_inode *node);
void writer_let_go(struct gofer_inode *node);

/* fdatasync. Blocks. */
MUST_CHECK int descriptor_sync_data(int fd);

MUST_CHECK int gofer_truncate(struct gofer_inode *node, int64_t size);

/* The inode operation. */
MUST_CHECK int gofer_open(struct inode *inode, struct file *file);
