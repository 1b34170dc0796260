/*
 * The extended attributes of one inode. Names and values are distrusted; the VFS has checked their lengths.
 */
#pragma once

#include "base/containers.h"
#include "base/text.h"

/* All zeros is empty. */
LIST_HEAD(xattrs, xattr);

void xattrs_cleanup(struct xattrs *xattrs);

/* As the operations of the same names in struct inode_operations. */
MUST_CHECK int xattrs_get(struct xattrs *xattrs, const char *name, struct text *value);
MUST_CHECK int xattrs_set(struct xattrs *xattrs, const char *name, const struct bytes *value, uint32_t flags);
MUST_CHECK int xattrs_list(struct xattrs *xattrs, struct text *names);
