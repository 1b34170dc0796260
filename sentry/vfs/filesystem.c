#include "sentry/vfs/filesystem.h"

#include "sentry/kernel/kernel.h"
#include "sentry/vfs/names.h"
#include "sentry/vfs/notify.h"

void filesystem_init(struct filesystem *filesystem, const struct filesystem_operations *operations)
{
	const uint32_t minor = ++kernel.vfs.last_device_minor;
	filesystem->references = 1;
	filesystem->operations = operations;
	filesystem->device = LX_DEVICE(0U, minor);
	LIST_INSERT_HEAD(&kernel.vfs.filesystems, filesystem, link);
}

struct filesystem *filesystem_ref(struct filesystem *filesystem)
{
	filesystem->references++;
	return filesystem;
}

static void filesystem_release(struct filesystem *filesystem)
{
	notify_unmounted(filesystem);
	if (filesystem->root_dentry) {
		dentry_prune(filesystem->root_dentry);
		dentry_unref(TAKE(filesystem->root_dentry));
	}
	if (filesystem->root)
		inode_unref(TAKE(filesystem->root));
	if (filesystem->owner)
		user_namespace_unref(TAKE(filesystem->owner));
	filesystem->operations->release(filesystem);
}

void filesystem_unref(struct filesystem *filesystem)
{
	if (--filesystem->references)
		return;
	LIST_REMOVE(filesystem, link);
	inode_release_promptly(filesystem_release, filesystem);
}
