/* The attributes of host files, as the workload sees and sets them, and their extended attributes. */
#pragma once

#include "sentry/fs/gofer/inode.h"

void attributes_store(struct gofer_inode *node, const struct gofer_attributes *host, int64_t stamp);
/* Decodes the attributes that come next in a reply, and stores them. */
MUST_CHECK int attributes_store_reply(struct gofer_inode *node, struct gofer_reply *reply);
/* Asks the Gofer. */
MUST_CHECK int attributes_fetch(struct gofer_inode *node);
/* Asks the host, by a descriptor of the file, for all but the owners. */
MUST_CHECK int attributes_fetch_by_fd(struct gofer_inode *node, int fd);

/* Makes the file show the owners and set-id bits of `change`, where the host's differ. */
void private_attributes_set(struct gofer_inode *node, const struct attribute_change *change);
/* Lets the inode be freed, and its private attributes with it. */
void private_attributes_unpin(struct gofer_inode *node);

/* Inode operations. */
MUST_CHECK int gofer_refresh(struct inode *inode);
MUST_CHECK int gofer_set_attributes(struct inode *inode, const struct attribute_change *change);
MUST_CHECK int gofer_get_xattr(struct inode *inode, const char *name, struct text *value);
MUST_CHECK int gofer_set_xattr(struct inode *inode, const char *name, const struct bytes *value,
                               uint32_t flags);
MUST_CHECK int gofer_list_xattrs(struct inode *inode, struct text *names);
