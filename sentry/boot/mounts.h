/* Building the mounts of an attachment's container. All but the root need a task with every capability. */
#pragma once

#include "sentry/boot/attachment.h"
#include "sentry/vfs/mount.h"

/* `OWNED(mount_list) list = {0};` holds a reference to each. */
struct mount_list {
	struct mount *mounts[DESCRIPTION_MAX_MOUNTS];
	uint32_t count;
};

void mount_list_cleanup(struct mount_list *list);

/* A mount namespace with just the first mount. */
MUST_CHECK int mounts_root_new(struct attachment *attachment, struct mount_namespace **out);

/*
 * Blocks. Adds the others, making their mount points where need be. `unsealed` gets those that mounts_seal is
 * yet to make read-only. A failure is noted in the attachment.
 */
MUST_CHECK int mounts_build(struct attachment *attachment, struct task *task, struct mount_list *unsealed);
void mounts_seal(struct mount_list *unsealed);

/* Both block, and do nothing for a missing name. A masked file reads as /dev/null, a folder as empty. */
MUST_CHECK int path_make_read_only(struct task *task, const char *name);
MUST_CHECK int path_mask(struct task *task, const char *name);
