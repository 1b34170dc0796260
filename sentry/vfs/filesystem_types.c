/* The filesystems that the workload can mount. */
#include "sentry/fs/devpts/devpts.h"
#include "sentry/fs/fuse/fuse.h"
#include "sentry/fs/proc/proc.h"
#include "sentry/fs/sys/sys.h"
#include "sentry/fs/tmpfs/tmpfs.h"
#include "sentry/ipc/mqueue.h"
#include "sentry/limits/cgroup.h"
#include "sentry/vfs/filesystem.h"

static const struct filesystem_type *const types[] = {
        &sys_filesystem_type,    &tmpfs_filesystem_type, &proc_filesystem_type,   &devpts_filesystem_type,
        &mqueue_filesystem_type, &fuse_filesystem_type,  &cgroup_filesystem_type,
};

const struct filesystem_type *filesystem_type_at(size_t index)
{
	return index < ARRAY_SIZE(types) ? types[index] : NULL;
}
