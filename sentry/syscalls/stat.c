/* Asking about files and filesystems. */
#include "base/math.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/attributes.h"
#include "sentry/vfs/fd_table.h"
#include "sentry/vfs/mount.h"
#include "syscall-table/handlers.h"

#define STAT_FLAGS (LX_AT_SYMLINK_NOFOLLOW | LX_AT_NO_AUTOMOUNT | LX_AT_EMPTY_PATH | LX_AT_STATX_SYNC_TYPE)

static int stat_copy_out(struct task *task, const struct path *path, guest_addr stat_addr)
{
	struct lx_stat status;
	TRY(path_stat(task, path, &status));
	return copy_out(task, stat_addr, &status, sizeof status);
}

long sys_fstat(struct task *task, int32_t fd, guest_addr stat_addr)
{
	OWNED(file) *file = NULL;
	TRY(fd_get_any(task, fd, &file));
	return stat_copy_out(task, &file->path, stat_addr);
}

long sys_newfstatat(struct task *task, int32_t directory_fd, guest_addr path_addr, guest_addr stat_addr,
                    uint32_t flags)
{
	if (flags & ~STAT_FLAGS)
		return -EINVAL;
	OWNED(path) path = {0};
	TRY(path_resolve_optional(task, directory_fd, path_addr, flags, &path));
	return stat_copy_out(task, &path, stat_addr);
}

long sys_stat(struct task *task, guest_addr path_addr, guest_addr stat_addr)
{
	return sys_newfstatat(task, LX_AT_FDCWD, path_addr, stat_addr, 0);
}

long sys_lstat(struct task *task, guest_addr path_addr, guest_addr stat_addr)
{
	return sys_newfstatat(task, LX_AT_FDCWD, path_addr, stat_addr, LX_AT_SYMLINK_NOFOLLOW);
}

long sys_statx(struct task *task, int32_t directory_fd, guest_addr path_addr, uint32_t flags, uint32_t mask,
               guest_addr statx_addr)
{
	if ((flags & ~STAT_FLAGS) || (flags & LX_AT_STATX_SYNC_TYPE) == LX_AT_STATX_SYNC_TYPE ||
	    (mask & LX_STATX_RESERVED))
		return -EINVAL;
	OWNED(path) path = {0};
	TRY(path_resolve_optional(task, directory_fd, path_addr, flags, &path));
	struct lx_statx status;
	TRY(path_statx(task, &path, mask, &status));
	return copy_out(task, statx_addr, &status, sizeof status);
}

static int access_check(struct task *task, int directory_fd, guest_addr path_addr, uint32_t access,
                        uint32_t flags)
{
	OWNED(path) path = {0};
	TRY(path_resolve_guest(task, directory_fd, path_addr, walk_flags_of_at(flags), &path));
	if ((access & ACCESS_EXECUTE) && S_ISREG(path_inode(&path)->attributes.mode) &&
	    (path.mount->flags & LX_MS_NOEXEC))
		return -EACCES;
	return access ? path_permission(task, &path, access) : 0;
}

long sys_faccessat2(struct task *task, int32_t directory_fd, guest_addr path_addr, uint32_t access,
                    uint32_t flags)
{
	if ((access & ~(ACCESS_READ | ACCESS_WRITE | ACCESS_EXECUTE)) ||
	    (flags & ~(LX_AT_EACCESS | LX_AT_SYMLINK_NOFOLLOW | LX_AT_EMPTY_PATH)))
		return -EINVAL;
	if (flags & LX_AT_EACCESS)
		return access_check(task, directory_fd, path_addr, access, flags);

	/* The walk itself is made with the real ids too. */
	OWNED(cred) *real = NULL;
	TRY(cred_for_access(task->cred, &real));
	const struct cred *own = task->cred;
	task->cred = real;
	const int result = access_check(task, directory_fd, path_addr, access, flags);
	task->cred = own;
	return result;
}

long sys_faccessat(struct task *task, int32_t directory_fd, guest_addr path_addr, uint32_t access)
{
	return sys_faccessat2(task, directory_fd, path_addr, access, 0);
}

long sys_access(struct task *task, guest_addr path_addr, uint32_t access)
{
	return sys_faccessat2(task, LX_AT_FDCWD, path_addr, access, 0);
}

long sys_readlinkat(struct task *task, int32_t directory_fd, guest_addr path_addr, guest_addr buffer,
                    int32_t capacity)
{
	if (capacity <= 0)
		return -EINVAL;
	char name[LX_PATH_MAX];
	TRY(path_copy_in(task, name, path_addr));
	OWNED(path) path = {0};
	TRY(path_resolve(task, directory_fd, name, WALK_EMPTY, &path));
	if (!name[0] && !S_ISLNK(path_inode(&path)->attributes.mode))
		return -ENOENT;

	OWNED(text) target = {0};
	TRY(path_read_link(&path, &target));
	const size_t length = MIN(target.length, (size_t)capacity);
	TRY(copy_out(task, buffer, text_string(&target), length));
	return length;
}

long sys_readlink(struct task *task, guest_addr path_addr, guest_addr buffer, int32_t capacity)
{
	return sys_readlinkat(task, LX_AT_FDCWD, path_addr, buffer, capacity);
}

static int statfs_copy_out(struct task *task, const struct path *path, guest_addr statfs_addr)
{
	struct lx_statfs status;
	TRY(path_statfs(path, &status));
	return copy_out(task, statfs_addr, &status, sizeof status);
}

long sys_statfs(struct task *task, guest_addr path_addr, guest_addr statfs_addr)
{
	OWNED(path) path = {0};
	TRY(path_resolve_guest(task, LX_AT_FDCWD, path_addr, WALK_FOLLOW, &path));
	return statfs_copy_out(task, &path, statfs_addr);
}

long sys_fstatfs(struct task *task, int32_t fd, guest_addr statfs_addr)
{
	OWNED(file) *file = NULL;
	TRY(fd_get_any(task, fd, &file));
	return statfs_copy_out(task, &file->path, statfs_addr);
}

long sys_ustat(struct task *task, uint32_t device, guest_addr ustat_addr)
{
	struct filesystem *found = LIST_FIRST(&kernel.vfs.filesystems);
	while (found && found->device != device)
		found = LIST_NEXT(found, link);
	if (!found)
		return -EINVAL;

	OWNED(filesystem) *filesystem = filesystem_ref(found);
	struct lx_statfs status;
	TRY(filesystem_statfs(filesystem, &status));
	const struct lx_ustat summary = {.free_blocks = MIN(status.free_blocks, INT32_MAX),
	                                 .free_inodes = status.free_inodes};
	return copy_out(task, ustat_addr, &summary, sizeof summary);
}

static int mount_id_copy_out(struct task *task, guest_addr mount_id_addr, const struct mount *mount,
                             bool unique)
{
	const uint64_t unique_id = mount_unique_id(mount);
	return unique ? copy_out(task, mount_id_addr, &unique_id, sizeof unique_id)
	              : copy_out(task, mount_id_addr, &mount->id, sizeof mount->id);
}

/* A handle is the inode number, and a generation of 0. */
long sys_name_to_handle_at(struct task *task, int32_t directory_fd, guest_addr path_addr,
                           guest_addr handle_addr, guest_addr mount_id_addr, uint32_t flags)
{
	if (flags &
	    ~(LX_AT_SYMLINK_FOLLOW | LX_AT_EMPTY_PATH | LX_AT_HANDLE_FID | LX_AT_HANDLE_MNT_ID_UNIQUE))
		return -EINVAL;
	const uint32_t at_flags = flags | (flags & LX_AT_SYMLINK_FOLLOW ? 0 : LX_AT_SYMLINK_NOFOLLOW);
	OWNED(path) path = {0};
	TRY(path_resolve_guest(task, directory_fd, path_addr, walk_flags_of_at(at_flags), &path));
	struct lx_file_handle header;
	TRY(copy_in(task, &header, handle_addr, sizeof header));
	if (header.length > LX_MAX_HANDLE_BYTES)
		return -EINVAL;

	const uint64_t number = path_inode(&path)->attributes.number;
	const uint32_t words[] = {number, number >> 32, 0};
	const bool fits = header.length >= sizeof words;
	header = (struct lx_file_handle){sizeof words, fits ? LX_FILEID_INO64_GEN : LX_FILEID_INVALID};
	TRY(mount_id_copy_out(task, mount_id_addr, path.mount, flags & LX_AT_HANDLE_MNT_ID_UNIQUE));
	TRY(copy_out(task, handle_addr, &header, sizeof header));
	return fits ? copy_out(task, GUEST_OFFSET(handle_addr, sizeof header), words, sizeof words)
	            : -EOVERFLOW;
}
