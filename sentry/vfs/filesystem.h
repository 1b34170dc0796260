/* One instance of a filesystem, which any number of mounts may show. */
#pragma once

#include "sentry/vfs/inode.h"

struct task;
struct user_namespace;

enum filesystem_trait {
	FILESYSTEM_UNCACHED_MISSES = 1 << 0, /* a miss costs less to repeat than to keep */
	FILESYSTEM_ACCESS_TIMES = 1 << 1,    /* the VFS stores access times straight into `attributes` */
	FILESYSTEM_OPENS_FIFOS = 1 << 2,     /* its FIFOs are opened by the inode's `open`, not as pipes */
};

struct filesystem_operations {
	const char *name; /* the type, as /proc/mounts shows it */
	uint32_t magic;
	uint32_t traits;
	/* The last mount and file are gone, and `root` has been dropped: free it all. Must not block. */
	void (*release)(struct filesystem *filesystem);

	/* The rest may be NULL. */
	/* Fills in the counts. The VFS has set the type, the id, the flags, and 4 KiB blocks. */
	int (*statfs)(struct filesystem *filesystem, struct lx_statfs *out);
	int (*sync)(struct filesystem *filesystem);
	/* Appends ",name=value" for each option. */
	void (*show_options)(struct filesystem *filesystem, struct text *out);
	int (*remount)(struct filesystem *filesystem, const char *options);
	/* umount2(MNT_FORCE): fail what is in flight. */
	void (*abort)(struct filesystem *filesystem);
};

/* A filesystem embeds this in a struct of its own. */
struct filesystem {
	uint32_t references;
	const struct filesystem_operations *operations;
	uint32_t device; /* st_dev: numbered in order of creation, so the same from run to run */
	bool read_only;
	struct inode *root; /* its maker stores a reference here; a directory, or one regular file */

	/* The VFS's own. */
	struct dentry *root_dentry;
	struct user_namespace *owner; /* of the workload that mounted it; NULL for the initial one */
	uint32_t writers;
	LIST_HEAD(, notify_mark) marks; /* on all its inodes, for an unmount */
	LIST_ENTRY(filesystem) link;
};

/* Sets up a zeroed filesystem, with one reference. */
void filesystem_init(struct filesystem *filesystem, const struct filesystem_operations *operations);
struct filesystem *filesystem_ref(struct filesystem *filesystem);
void filesystem_unref(struct filesystem *filesystem);
DEFINE_OWNED(filesystem, filesystem_unref)

/* A type that mount(2) can make. Each is exported as `const struct filesystem_type NAME_filesystem_type`. */
struct filesystem_type {
	const char *name;
	/*
	 * `options` is the workload's text, never NULL. `out` is a new reference, maybe to an old instance.
	 */
	int (*mount)(struct task *task, const char *options, struct filesystem **out);
};

/* The types in turn, then NULL. */
const struct filesystem_type *filesystem_type_at(size_t index);
