/* The inode operations that make, move and remove names in host directories. */
#pragma once

#include "sentry/fs/gofer/inode.h"

MUST_CHECK int gofer_create(struct inode *directory, const char *name, const struct inode_creation *creation,
                            struct inode **out);
MUST_CHECK int gofer_link(struct inode *directory, const char *name, struct inode *inode);
MUST_CHECK int gofer_remove(struct inode *directory, const char *name, struct inode *inode);
MUST_CHECK int gofer_rename(const struct renaming *renaming);
