/* Building the mounts of a description. One that fails is reported to the launcher, and ends the sandbox. */
#pragma once

#include "sentry/boot/description.h"
#include "sentry/vfs/mount.h"

struct mounter {
	const struct description *description;
	struct gofer_client *gofer;
	uint32_t next_gofer_root;
};

/* Connects to the Gofer. */
MUST_CHECK int mounter_init(struct mounter *mounter, const struct description *description);

/* A mount namespace with just the first mount. */
struct mount_namespace *mounts_root_new(struct mounter *mounter);

/* Blocks. Adds the others, making their mount points where need be. `task` has every capability and no umask.
 */
void mounts_build(struct mounter *mounter, struct task *task);
