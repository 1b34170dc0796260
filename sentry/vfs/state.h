/* What the VFS keeps outside any namespace, as `kernel.vfs`. All zeros is a valid start. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/containers.h"

enum hidden_filesystem {
	HIDDEN_ANONYMOUS,
	HIDDEN_PIPES,
	HIDDEN_SOCKETS,
	HIDDEN_NAMESPACES,
	HIDDEN_FILESYSTEM_COUNT,
};

struct dentry_cache {
	LIST_HEAD(dentry_bucket, dentry) *buckets;
	size_t bucket_count; /* a power of two */
	size_t count;
	size_t unused_count;
	uint64_t hash_key[2];
	TAILQ_HEAD(, dentry) unused; /* the least recently used first */
};

struct vfs_state {
	struct dentry_cache names;
	RB_HEAD(mountpoint_tree, mount) mountpoints;
	LIST_HEAD(, filesystem) filesystems;
	LIST_HEAD(, fs_context) contexts;
	LIST_HEAD(, inode_locks) locked_inodes;
	LIST_HEAD(, lock_request) blocked_locks;

	struct filesystem *hidden[HIDDEN_FILESYSTEM_COUNT];
	struct mount *unnamed_mount;
	struct inode *anonymous_inode;

	uint64_t last_unnamed_number;
	uint32_t last_device_minor;
	uint32_t last_mount_id;
	uint32_t last_peer_group_id;
	uint64_t last_mount_survey;
	uint64_t file_count;

	/* What waits to be released, so that releases never nest. */
	struct file *released_files;
	struct inode *released_inodes;
	bool releasing_files;
	bool releasing_inodes;

	uint8_t *
	        bounce_buffer; /* between host files and the workload; never in use across a blocking point */
};
