/* Extended attributes. */
#include "sentry/vfs/xattr.h"

#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "syscall-table/handlers.h"

/* The file that a call names, in the terms of the calls that end in "at". */
struct xattr_target {
	int directory_fd;
	guest_addr path_addr;
	uint32_t at_flags;
};

static struct xattr_target by_path(guest_addr path_addr)
{
	return (struct xattr_target){LX_AT_FDCWD, path_addr, 0};
}

static struct xattr_target by_link(guest_addr path_addr)
{
	return (struct xattr_target){LX_AT_FDCWD, path_addr, LX_AT_SYMLINK_NOFOLLOW};
}

static struct xattr_target by_fd(int fd)
{
	return (struct xattr_target){fd, GUEST_ADDR(0), LX_AT_EMPTY_PATH};
}

static int target_resolve(struct task *task, struct xattr_target target, struct path *out)
{
	if (target.at_flags & ~(LX_AT_SYMLINK_NOFOLLOW | LX_AT_EMPTY_PATH))
		return -EINVAL;
	char name[LX_PATH_MAX];
	name[0] = '\0';
	if (target.path_addr.value || !(target.at_flags & LX_AT_EMPTY_PATH))
		TRY(path_copy_in(task, name, target.path_addr));
	if (!name[0] && (target.at_flags & LX_AT_EMPTY_PATH))
		return path_of_fd(task, target.directory_fd, out);
	return path_resolve(task, target.directory_fd, name, walk_flags_of_at(target.at_flags), out);
}

static int name_copy_in(struct task *task, char name[LX_XATTR_NAME_MAX + 1], guest_addr name_addr)
{
	const long length = copy_in_string(task, name, name_addr, LX_XATTR_NAME_MAX + 1);
	if (length == 0 || length == -ENAMETOOLONG)
		return -ERANGE;
	return length < 0 ? length : 0;
}

/* A capacity of 0 asks for the size alone. */
static long result_copy_out(struct task *task, guest_addr buffer, uint64_t capacity,
                            const struct text *result)
{
	if (!capacity)
		return result->length;
	if (result->length > LX_XATTR_SIZE_MAX && capacity >= LX_XATTR_SIZE_MAX)
		return -E2BIG;
	if (result->length > capacity)
		return -ERANGE;
	TRY(copy_out(task, buffer, text_string(result), result->length));
	return result->length;
}

static long xattr_set(struct task *task, struct xattr_target target, guest_addr name_addr, guest_addr data,
                      uint64_t length, uint32_t flags)
{
	if (flags & ~(LX_XATTR_CREATE | LX_XATTR_REPLACE))
		return -EINVAL;
	char name[LX_XATTR_NAME_MAX + 1];
	TRY(name_copy_in(task, name, name_addr));
	if (length > LX_XATTR_SIZE_MAX)
		return -E2BIG;
	SCOPED uint8_t *value = memory_alloc_uninitialised(length + 1);
	if (!value)
		return -ENOMEM;
	TRY(copy_in(task, value, data, length));

	OWNED(path) path = {0};
	TRY(target_resolve(task, target, &path));
	return path_set_xattr(task, &path, name, &(struct bytes){value, length}, flags);
}

static long xattr_get(struct task *task, struct xattr_target target, guest_addr name_addr, guest_addr buffer,
                      uint64_t capacity)
{
	OWNED(path) path = {0};
	TRY(target_resolve(task, target, &path));
	char name[LX_XATTR_NAME_MAX + 1];
	TRY(name_copy_in(task, name, name_addr));
	OWNED(text) value = {0};
	TRY(path_get_xattr(task, &path, name, &value));
	return result_copy_out(task, buffer, capacity, &value);
}

static long xattr_list(struct task *task, struct xattr_target target, guest_addr buffer, uint64_t capacity)
{
	OWNED(path) path = {0};
	TRY(target_resolve(task, target, &path));
	OWNED(text) names = {0};
	TRY(path_list_xattrs(task, &path, &names));
	return result_copy_out(task, buffer, capacity, &names);
}

static long xattr_remove(struct task *task, struct xattr_target target, guest_addr name_addr)
{
	char name[LX_XATTR_NAME_MAX + 1];
	TRY(name_copy_in(task, name, name_addr));
	OWNED(path) path = {0};
	TRY(target_resolve(task, target, &path));
	return path_set_xattr(task, &path, name, NULL, LX_XATTR_REPLACE);
}

static int arguments_copy_in(struct task *task, struct lx_xattr_arguments *arguments, guest_addr address,
                             uint64_t size)
{
	return size < sizeof *arguments
	               ? -EINVAL
	               : copy_in_extensible(task, arguments, sizeof *arguments, address, size);
}

long sys_setxattr(struct task *task, guest_addr path_addr, guest_addr name_addr, guest_addr data,
                  uint64_t length, uint32_t flags)
{
	return xattr_set(task, by_path(path_addr), name_addr, data, length, flags);
}

long sys_lsetxattr(struct task *task, guest_addr path_addr, guest_addr name_addr, guest_addr data,
                   uint64_t length, uint32_t flags)
{
	return xattr_set(task, by_link(path_addr), name_addr, data, length, flags);
}

long sys_fsetxattr(struct task *task, int32_t fd, guest_addr name_addr, guest_addr data, uint64_t length,
                   uint32_t flags)
{
	return xattr_set(task, by_fd(fd), name_addr, data, length, flags);
}

long sys_setxattrat(struct task *task, int32_t directory_fd, guest_addr path_addr, uint32_t at_flags,
                    guest_addr name_addr, guest_addr arguments_addr, uint64_t size)
{
	struct lx_xattr_arguments arguments;
	TRY(arguments_copy_in(task, &arguments, arguments_addr, size));
	return xattr_set(task, (struct xattr_target){directory_fd, path_addr, at_flags}, name_addr,
	                 arguments.value, arguments.size, arguments.flags);
}

long sys_getxattr(struct task *task, guest_addr path_addr, guest_addr name_addr, guest_addr buffer,
                  uint64_t capacity)
{
	return xattr_get(task, by_path(path_addr), name_addr, buffer, capacity);
}

long sys_lgetxattr(struct task *task, guest_addr path_addr, guest_addr name_addr, guest_addr buffer,
                   uint64_t capacity)
{
	return xattr_get(task, by_link(path_addr), name_addr, buffer, capacity);
}

long sys_fgetxattr(struct task *task, int32_t fd, guest_addr name_addr, guest_addr buffer, uint64_t capacity)
{
	return xattr_get(task, by_fd(fd), name_addr, buffer, capacity);
}

long sys_getxattrat(struct task *task, int32_t directory_fd, guest_addr path_addr, uint32_t at_flags,
                    guest_addr name_addr, guest_addr arguments_addr, uint64_t size)
{
	struct lx_xattr_arguments arguments;
	TRY(arguments_copy_in(task, &arguments, arguments_addr, size));
	if (arguments.flags)
		return -EINVAL;
	return xattr_get(task, (struct xattr_target){directory_fd, path_addr, at_flags}, name_addr,
	                 arguments.value, arguments.size);
}

long sys_listxattr(struct task *task, guest_addr path_addr, guest_addr buffer, uint64_t capacity)
{
	return xattr_list(task, by_path(path_addr), buffer, capacity);
}

long sys_llistxattr(struct task *task, guest_addr path_addr, guest_addr buffer, uint64_t capacity)
{
	return xattr_list(task, by_link(path_addr), buffer, capacity);
}

long sys_flistxattr(struct task *task, int32_t fd, guest_addr buffer, uint64_t capacity)
{
	return xattr_list(task, by_fd(fd), buffer, capacity);
}

long sys_listxattrat(struct task *task, int32_t directory_fd, guest_addr path_addr, uint32_t at_flags,
                     guest_addr buffer, uint64_t capacity)
{
	return xattr_list(task, (struct xattr_target){directory_fd, path_addr, at_flags}, buffer, capacity);
}

long sys_removexattr(struct task *task, guest_addr path_addr, guest_addr name_addr)
{
	return xattr_remove(task, by_path(path_addr), name_addr);
}

long sys_lremovexattr(struct task *task, guest_addr path_addr, guest_addr name_addr)
{
	return xattr_remove(task, by_link(path_addr), name_addr);
}

long sys_fremovexattr(struct task *task, int32_t fd, guest_addr name_addr)
{
	return xattr_remove(task, by_fd(fd), name_addr);
}

long sys_removexattrat(struct task *task, int32_t directory_fd, guest_addr path_addr, uint32_t at_flags,
                       guest_addr name_addr)
{
	return xattr_remove(task, (struct xattr_target){directory_fd, path_addr, at_flags}, name_addr);
}
