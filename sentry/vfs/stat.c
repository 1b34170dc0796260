/* Reading attributes. */
#include "sentry/kernel/task.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/attributes.h"
#include "sentry/vfs/mount.h"

/* How old an access time may get on a relatime mount. */
#define RELATIME_SECONDS (24 * 60 * 60)

int path_stat(struct task *task, const struct path *path, struct lx_stat *out)
{
	struct inode *inode = path_inode(path);
	TRY(inode_refresh(inode));
	const struct inode_attributes *attributes = &inode->attributes;
	*out = (struct lx_stat){
	        .device = inode->filesystem->device,
	        .inode = attributes->number,
	        .links = attributes->links,
	        .mode = attributes->mode,
	        .user = cred_show_user(task->cred, attributes->user),
	        .group = cred_show_group(task->cred, attributes->group),
	        .special_device = attributes->special_device,
	        .size = attributes->size,
	        .block_size = LX_PAGE_SIZE,
	        .blocks = attributes->blocks,
	        .access_time = attributes->access_time,
	        .modify_time = attributes->modify_time,
	        .change_time = attributes->change_time,
	};
	return 0;
}

static struct lx_statx_time statx_time(struct lx_timespec time)
{
	return (struct lx_statx_time){.seconds = time.seconds, .nanoseconds = time.nanoseconds};
}

int path_statx(struct task *task, const struct path *path, uint32_t wanted, struct lx_statx *out)
{
	struct lx_stat basic;
	TRY(path_stat(task, path, &basic));
	const struct lx_timespec birth_time = path_inode(path)->attributes.birth_time;
	const bool unique_id = wanted & LX_STATX_MNT_ID_UNIQUE;
	*out = (struct lx_statx){
	        .mask = LX_STATX_BASIC_STATS | (unique_id ? LX_STATX_MNT_ID_UNIQUE : LX_STATX_MNT_ID) |
	                (birth_time.seconds ? LX_STATX_BTIME : 0),
	        .block_size = basic.block_size,
	        .attributes = path->dentry == path->mount->root ? LX_STATX_ATTR_MOUNT_ROOT : 0,
	        .links = basic.links,
	        .user = basic.user,
	        .group = basic.group,
	        .mode = basic.mode,
	        .inode = basic.inode,
	        .size = basic.size,
	        .blocks = basic.blocks,
	        .attributes_mask = LX_STATX_ATTR_MOUNT_ROOT,
	        .access_time = statx_time(basic.access_time),
	        .birth_time = statx_time(birth_time),
	        .change_time = statx_time(basic.change_time),
	        .modify_time = statx_time(basic.modify_time),
	        .special_major = LX_DEVICE_MAJOR(basic.special_device),
	        .special_minor = LX_DEVICE_MINOR(basic.special_device),
	        .device_major = LX_DEVICE_MAJOR(basic.device),
	        .device_minor = LX_DEVICE_MINOR(basic.device),
	        .mount_id = unique_id ? mount_unique_id(path->mount) : path->mount->id,
	};
	return 0;
}

int filesystem_statfs(struct filesystem *filesystem, struct lx_statfs *out)
{
	struct lx_statfs status = {
	        .type = filesystem->operations->magic,
	        .block_size = LX_PAGE_SIZE,
	        .id = {filesystem->device},
	        .name_max = LX_NAME_MAX,
	        .fragment_size = LX_PAGE_SIZE,
	};
	if (filesystem->operations->statfs)
		TRY(filesystem->operations->statfs(filesystem, &status));
	*out = status;
	return 0;
}

int path_statfs(const struct path *path, struct lx_statfs *out)
{
	TRY(filesystem_statfs(path_inode(path)->filesystem, out));
	const uint32_t flags = path->mount->flags;
	const uint32_t same_bits =
	        LX_MS_NOSUID | LX_MS_NODEV | LX_MS_NOEXEC | LX_MS_NOATIME | LX_MS_NODIRATIME;
	out->flags = LX_ST_VALID | (flags & same_bits) |
	             (mount_is_read_only(path->mount) ? LX_MS_RDONLY : 0) |
	             (flags & LX_MS_RELATIME ? LX_ST_RELATIME : 0) |
	             (flags & LX_MS_NOSYMFOLLOW ? LX_ST_NOSYMFOLLOW : 0);
	return 0;
}

int path_read_link(const struct path *path, struct text *target)
{
	struct inode *inode = path_inode(path);
	if (!S_ISLNK(inode->attributes.mode) || !inode->operations->read_link)
		return -EINVAL;
	TRY(inode->operations->read_link(inode, target));
	path_accessed(path);
	return text_status(target);
}

void path_accessed(const struct path *path)
{
	struct inode *inode = path_inode(path);
	struct inode_attributes *attributes = &inode->attributes;
	const uint32_t flags = path->mount->flags;
	if (!(inode->filesystem->operations->traits & FILESYSTEM_ACCESS_TIMES) || (flags & LX_MS_NOATIME) ||
	    mount_is_read_only(path->mount) || ((flags & LX_MS_NODIRATIME) && S_ISDIR(attributes->mode)))
		return;

	const struct lx_timespec now = timespec_from_ns(realtime_now_ns());
	if ((flags & LX_MS_RELATIME) &&
	    timespec_is_before(attributes->modify_time, attributes->access_time) &&
	    timespec_is_before(attributes->change_time, attributes->access_time) &&
	    attributes->access_time.seconds > now.seconds - RELATIME_SECONDS)
		return;
	attributes->access_time = now;
}

void file_accessed(struct file *file)
{
	if (!(file->flags & LX_O_NOATIME))
		path_accessed(&file->path);
}
