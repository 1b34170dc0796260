/* Making, moving and removing names, and the directories that relative names start from. */
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

static int create_at(struct task *task, int directory_fd, guest_addr path_addr,
                     const struct inode_creation *creation)
{
	char name[LX_PATH_MAX];
	TRY(path_copy_in(task, name, path_addr));
	return path_create(task, directory_fd, name, creation, NULL);
}

long sys_mkdirat(struct task *task, int32_t directory_fd, guest_addr path_addr, uint32_t mode)
{
	const struct inode_creation creation = {.mode = S_IFDIR | (mode & (LX_S_IRWXUGO | LX_S_ISVTX))};
	return create_at(task, directory_fd, path_addr, &creation);
}

long sys_mkdir(struct task *task, guest_addr path_addr, uint32_t mode)
{
	return sys_mkdirat(task, LX_AT_FDCWD, path_addr, mode);
}

long sys_mknodat(struct task *task, int32_t directory_fd, guest_addr path_addr, uint32_t mode,
                 uint32_t device)
{
	struct inode_creation creation = {.mode = mode & (S_IFMT | LX_S_IALLUGO)};
	switch (mode & S_IFMT) {
	case 0:
		creation.mode |= S_IFREG;
		break;
	case S_IFREG:
	case S_IFIFO:
	case S_IFSOCK:
		break;
	case S_IFCHR:
	case S_IFBLK:
		/* Anyone may make a whiteout, which is character device 0. */
		if ((device || S_ISBLK(mode)) && !cred_capable(task->cred, LX_CAP_MKNOD))
			return -EPERM;
		creation.special_device = device;
		break;
	default:
		return S_ISDIR(mode) ? -EPERM : -EINVAL;
	}
	return create_at(task, directory_fd, path_addr, &creation);
}

long sys_mknod(struct task *task, guest_addr path_addr, uint32_t mode, uint32_t device)
{
	return sys_mknodat(task, LX_AT_FDCWD, path_addr, mode, device);
}

long sys_symlinkat(struct task *task, guest_addr target_path_addr, int32_t directory_fd, guest_addr path_addr)
{
	char target[LX_PATH_MAX];
	TRY(path_copy_in(task, target, target_path_addr));
	if (!target[0])
		return -ENOENT;
	const struct inode_creation creation = {.mode = S_IFLNK | LX_S_IRWXUGO, .target = target};
	return create_at(task, directory_fd, path_addr, &creation);
}

long sys_symlink(struct task *task, guest_addr target_path_addr, guest_addr path_addr)
{
	return sys_symlinkat(task, target_path_addr, LX_AT_FDCWD, path_addr);
}

long sys_linkat(struct task *task, int32_t old_directory_fd, guest_addr old_path_addr,
                int32_t new_directory_fd, guest_addr new_path_addr, uint32_t flags)
{
	if (flags & ~(LX_AT_SYMLINK_FOLLOW | LX_AT_EMPTY_PATH))
		return -EINVAL;
	/* A descriptor that someone else opened gives no right to name its file. */
	const struct file *file = fd_table_peek(task->fds, old_directory_fd);
	if ((flags & LX_AT_EMPTY_PATH) && file && file->cred != task->cred &&
	    !cred_capable_in(task->cred, file->cred->user_namespace, LX_CAP_DAC_READ_SEARCH))
		return -ENOENT;

	const uint32_t at_flags = flags | (flags & LX_AT_SYMLINK_FOLLOW ? 0 : LX_AT_SYMLINK_NOFOLLOW);
	OWNED(path) source = {0};
	TRY(path_resolve_guest(task, old_directory_fd, old_path_addr, walk_flags_of_at(at_flags), &source));
	char name[LX_PATH_MAX];
	TRY(path_copy_in(task, name, new_path_addr));
	return path_link(task, &source, new_directory_fd, name);
}

long sys_link(struct task *task, guest_addr old_path_addr, guest_addr new_path_addr)
{
	return sys_linkat(task, LX_AT_FDCWD, old_path_addr, LX_AT_FDCWD, new_path_addr, 0);
}

long sys_unlinkat(struct task *task, int32_t directory_fd, guest_addr path_addr, uint32_t flags)
{
	if (flags & ~LX_AT_REMOVEDIR)
		return -EINVAL;
	char name[LX_PATH_MAX];
	TRY(path_copy_in(task, name, path_addr));
	return path_remove(task, directory_fd, name, flags);
}

long sys_unlink(struct task *task, guest_addr path_addr)
{
	return sys_unlinkat(task, LX_AT_FDCWD, path_addr, 0);
}

long sys_rmdir(struct task *task, guest_addr path_addr)
{
	return sys_unlinkat(task, LX_AT_FDCWD, path_addr, LX_AT_REMOVEDIR);
}

long sys_renameat2(struct task *task, int32_t old_directory_fd, guest_addr old_path_addr,
                   int32_t new_directory_fd, guest_addr new_path_addr, uint32_t flags)
{
	char old_name[LX_PATH_MAX], new_name[LX_PATH_MAX];
	TRY(path_copy_in(task, old_name, old_path_addr));
	TRY(path_copy_in(task, new_name, new_path_addr));
	return path_rename(task, old_directory_fd, old_name, new_directory_fd, new_name, flags);
}

long sys_renameat(struct task *task, int32_t old_directory_fd, guest_addr old_path_addr,
                  int32_t new_directory_fd, guest_addr new_path_addr)
{
	return sys_renameat2(task, old_directory_fd, old_path_addr, new_directory_fd, new_path_addr, 0);
}

long sys_rename(struct task *task, guest_addr old_path_addr, guest_addr new_path_addr)
{
	return sys_renameat2(task, LX_AT_FDCWD, old_path_addr, LX_AT_FDCWD, new_path_addr, 0);
}

long sys_umask(struct task *task, uint32_t mode)
{
	const uint32_t previous = task->fs->umask;
	task->fs->umask = mode & LX_S_IRWXUGO;
	return previous;
}

long sys_chdir(struct task *task, guest_addr path_addr)
{
	OWNED(path) path = {0};
	TRY(path_resolve_guest(task, LX_AT_FDCWD, path_addr, WALK_FOLLOW, &path));
	return path_change_directory(task, &path);
}

long sys_fchdir(struct task *task, int32_t fd)
{
	OWNED(file) *file = NULL;
	TRY(fd_get_any(task, fd, &file));
	return path_change_directory(task, &file->path);
}

long sys_chroot(struct task *task, guest_addr path_addr)
{
	OWNED(path) path = {0};
	TRY(path_resolve_guest(task, LX_AT_FDCWD, path_addr, WALK_FOLLOW, &path));
	return path_change_root(task, &path);
}

long sys_getcwd(struct task *task, guest_addr buffer, uint64_t capacity)
{
	const struct fs_context *context = task->fs;
	if (dentry_is_deleted(context->working_directory.dentry))
		return -ENOENT;
	OWNED(text) name = {0};
	if (!path_is_below(&context->working_directory, &context->root))
		text_append(&name, bytes_of_string("(unreachable)"));
	path_print_name(&name, &context->working_directory, &context->root);
	TRY(text_status(&name));

	const size_t size = name.length + 1;
	if (size > LX_PATH_MAX)
		return -ENAMETOOLONG;
	if (size > capacity)
		return -ERANGE;
	TRY(copy_out(task, buffer, text_string(&name), size));
	return size;
}
