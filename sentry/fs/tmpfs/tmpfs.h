/* A filesystem in the Sentry's memory. Mount options, and all sizes and offsets, are distrusted. */
#pragma once

#include "sentry/vfs/file.h"
#include "sentry/vfs/filesystem.h"

struct tmpfs_settings {
	uint32_t mode; /* the permissions of the root, and its owners */
	user_id user;
	group_id group;
	/* With 0, only the Sentry's memory limit bounds them. */
	uint64_t max_bytes;
	uint64_t max_inodes;
};

MUST_CHECK int tmpfs_new(const struct tmpfs_settings *settings, struct filesystem **out);

extern const struct filesystem_type tmpfs_filesystem_type;

/* An empty file with no name, open for reading and writing. `seals` are LX_F_SEAL_*. */
MUST_CHECK int tmpfs_new_memfd(struct task *task, const char *name, uint32_t mode, uint32_t seals,
                               struct file **out);
