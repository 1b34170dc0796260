/* Changing the tree of mounts. */
#include "sentry/vfs/mount.h"

#include <string.h>

#include "base/log.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "syscall-table/handlers.h"

#define PROPAGATION_TYPES (LX_MS_SHARED | LX_MS_PRIVATE | LX_MS_SLAVE | LX_MS_UNBINDABLE)
#define ACCESS_TIME_FLAGS (LX_MS_NOATIME | LX_MS_NODIRATIME | LX_MS_RELATIME)
#define PER_MOUNT_FLAGS                                                                                      \
	(LX_MS_RDONLY | LX_MS_NOSUID | LX_MS_NODEV | LX_MS_NOEXEC | LX_MS_NOSYMFOLLOW | LX_MS_NOATIME |      \
	 LX_MS_NODIRATIME)

/* The strings of mount(2); each is "" if its address was null. */
struct mount_strings {
	char source[LX_PATH_MAX];
	char type[LX_PATH_MAX];
	char options[LX_PATH_MAX];
};

static int check_may_mount(const struct task *task)
{
	return cred_capable_in(task->cred, task->namespaces->mount->namespace.owner, LX_CAP_SYS_ADMIN)
	               ? 0
	               : -EPERM;
}

static int check_is_own(const struct task *task, const struct path *path)
{
	return path->mount->namespace == task->namespaces->mount ? 0 : -EINVAL;
}

static int check_owns_filesystem(const struct task *task, const struct filesystem *filesystem)
{
	const bool owns = filesystem->owner ? cred_capable_in(task->cred, filesystem->owner, LX_CAP_SYS_ADMIN)
	                                    : cred_capable(task->cred, LX_CAP_SYS_ADMIN);
	return owns ? 0 : -EPERM;
}

static int optional_string_copy_in(struct task *task, char string[LX_PATH_MAX], guest_addr address)
{
	string[0] = '\0';
	const int result = address.value ? path_copy_in(task, string, address) : 0;
	return result == -ENAMETOOLONG ? -EINVAL : result;
}

static uint32_t mount_flags_of(uint32_t flags)
{
	if (flags & LX_MS_STRICTATIME)
		return flags & PER_MOUNT_FLAGS & ~LX_MS_NOATIME;
	return (flags & PER_MOUNT_FLAGS) | (flags & LX_MS_NOATIME ? 0 : LX_MS_RELATIME);
}

static int remount(struct task *task, const struct path *target, uint32_t flags, const char *options)
{
	struct mount *mount = target->mount;
	struct filesystem *filesystem = mount->filesystem;
	uint32_t mount_flags = mount_flags_of(flags);
	if (!(flags & (ACCESS_TIME_FLAGS | LX_MS_STRICTATIME)))
		mount_flags = (mount_flags & ~ACCESS_TIME_FLAGS) | (mount->flags & ACCESS_TIME_FLAGS);
	if (flags & LX_MS_BIND)
		return mount_set_flags(target, mount_flags);

	TRY(check_owns_filesystem(task, filesystem));
	if ((flags & LX_MS_RDONLY) && filesystem->writers)
		return -EBUSY;
	const uint32_t previous_flags = mount->flags;
	TRY(mount_set_flags(target, mount_flags));
	const int result =
	        filesystem->operations->remount ? filesystem->operations->remount(filesystem, options) : 0;
	if (result < 0) {
		mount->flags = previous_flags;
		return result;
	}
	/* For a filesystem of the sandbox's own making, only the mount changes. */
	if (filesystem->owner)
		filesystem->read_only = flags & LX_MS_RDONLY;
	return 0;
}

static int bind_or_move(struct task *task, const char *source_name, const struct path *target, uint32_t flags)
{
	if (!source_name[0])
		return -EINVAL;
	OWNED(path) source = {0};
	TRY(path_resolve(task, LX_AT_FDCWD, source_name, WALK_FOLLOW, &source));
	TRY(check_is_own(task, &source));
	return flags & LX_MS_BIND ? mount_bind(&source, target, flags & LX_MS_REC, 0)
	                          : mount_move(&source, target);
}

/* A subtype may follow the name, as in "fuse.sshfs". */
static const struct filesystem_type *type_find(const char *name)
{
	const size_t length = strcspn(name, ".");
	const struct filesystem_type *type;
	for (size_t i = 0; (type = filesystem_type_at(i)); i++) {
		if (strlen(type->name) == length && memcmp(type->name, name, length) == 0)
			break;
	}
	return type;
}

static int mount_anew(struct task *task, const struct mount_strings *strings, const struct path *target,
                      uint32_t flags)
{
	if (!strings->type[0])
		return -EINVAL;
	const struct filesystem_type *type = type_find(strings->type);
	if (!type) {
		LOG_UNSUPPORTED("mounting a filesystem of type %s", strings->type);
		return -ENODEV;
	}
	OWNED(filesystem) *filesystem = NULL;
	TRY(type->mount(task, strings->options, &filesystem));
	if (!filesystem->root_dentry && !filesystem->owner) {
		filesystem->owner = user_namespace_ref(task->cred->user_namespace);
		filesystem->read_only |= flags & LX_MS_RDONLY;
	}
	return mount_filesystem(filesystem, strings->source, mount_flags_of(flags), target);
}

long sys_mount(struct task *task, guest_addr source_path_addr, guest_addr target_path_addr,
               guest_addr type_name_addr, uint32_t flags, guest_addr options_addr)
{
	struct mount_strings strings;
	TRY(optional_string_copy_in(task, strings.type, type_name_addr));
	TRY(optional_string_copy_in(task, strings.source, source_path_addr));
	TRY(optional_string_copy_in(task, strings.options, options_addr));
	OWNED(path) target = {0};
	TRY(path_resolve_guest(task, LX_AT_FDCWD, target_path_addr, WALK_FOLLOW, &target));
	if ((flags & LX_MS_MGC_MSK) == LX_MS_MGC_VAL)
		flags &= ~LX_MS_MGC_MSK;
	if (flags & LX_MS_NOUSER)
		return -EINVAL;
	TRY(check_may_mount(task));
	TRY(check_is_own(task, &target));

	if (flags & LX_MS_REMOUNT)
		return remount(task, &target, flags, strings.options);
	if ((flags & PROPAGATION_TYPES) && !(flags & LX_MS_BIND)) {
		const uint32_t type = flags & ~(LX_MS_REC | LX_MS_SILENT);
		return type & (type - 1) ? -EINVAL : mount_set_propagation(&target, type, flags & LX_MS_REC);
	}
	if (flags & (LX_MS_BIND | LX_MS_MOVE))
		return bind_or_move(task, strings.source, &target, flags);
	return mount_anew(task, &strings, &target, flags);
}

long sys_umount2(struct task *task, guest_addr path_addr, uint32_t flags)
{
	if (flags & ~(LX_MNT_FORCE | LX_MNT_DETACH | LX_MNT_EXPIRE | LX_UMOUNT_NOFOLLOW))
		return -EINVAL;
	OWNED(path) target = {0};
	TRY(path_resolve_guest(task, LX_AT_FDCWD, path_addr,
	                       WALK_UNMOUNTING | (flags & LX_UMOUNT_NOFOLLOW ? 0 : WALK_FOLLOW), &target));
	mount_descend(&target);
	TRY(check_may_mount(task));
	TRY(check_is_own(task, &target));
	if ((flags & LX_MNT_EXPIRE) && (flags & (LX_MNT_FORCE | LX_MNT_DETACH)))
		return -EINVAL;
	if (flags & LX_MNT_FORCE)
		TRY(check_owns_filesystem(task, target.mount->filesystem));
	return mount_remove(&target, flags);
}

long sys_pivot_root(struct task *task, guest_addr new_path_addr, guest_addr old_path_addr)
{
	TRY(check_may_mount(task));
	OWNED(path) new_root = {0};
	OWNED(path) put_old = {0};
	TRY(path_resolve_guest(task, LX_AT_FDCWD, new_path_addr, WALK_FOLLOW | WALK_DIRECTORY, &new_root));
	TRY(path_resolve_guest(task, LX_AT_FDCWD, old_path_addr, WALK_FOLLOW | WALK_DIRECTORY, &put_old));
	TRY(check_is_own(task, &new_root));
	return mount_pivot(&task->fs->root, &new_root, &put_old);
}

static long type_index_of(struct task *task, guest_addr name_addr)
{
	char name[LX_PATH_MAX];
	TRY(path_copy_in(task, name, name_addr));
	for (size_t i = 0; filesystem_type_at(i); i++) {
		if (strcmp(filesystem_type_at(i)->name, name) == 0)
			return i;
	}
	return -EINVAL;
}

long sys_sysfs(struct task *task, int32_t option, uint64_t argument, guest_addr buffer)
{
	const struct filesystem_type *type = filesystem_type_at((uint32_t)argument);
	long count = 0;
	switch (option) {
	case LX_SYSFS_INDEX_OF_NAME:
		return type_index_of(task, GUEST_ADDR(argument));
	case LX_SYSFS_NAME_OF_INDEX:
		return type ? copy_out(task, buffer, type->name, strlen(type->name) + 1) : -EINVAL;
	case LX_SYSFS_COUNT:
		while (filesystem_type_at(count))
			count++;
		return count;
	default:
		return -EINVAL;
	}
}
