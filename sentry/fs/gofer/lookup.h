/* Finding names in host directories, with as few round trips as coherence allows. */
#pragma once

#include "sentry/fs/gofer/inode.h"

/* Lets go of what the last walk found ahead, which a change is about to outdate. */
void lookahead_clear(struct gofer_client *client);

/* Inode operations. */
MUST_CHECK int gofer_lookup(struct inode *directory, struct lookup *lookup, struct inode **out);
bool gofer_revalidate(struct inode *directory, struct lookup *lookup, struct inode *cached);
uint64_t gofer_present_stamp(struct inode *directory);
MUST_CHECK int gofer_read_link(struct inode *inode, struct text *target);
