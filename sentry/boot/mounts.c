#include "sentry/boot/mounts.h"

#include <string.h>

#include "sentry/boot/launcher_link.h"
#include "sentry/fs/dev/dev.h"
#include "sentry/fs/gofer/gofer.h"
#include "sentry/fs/overlay/overlay.h"
#include "sentry/fs/tmpfs/tmpfs.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"

#define FOLDER_MODE 0755
#define FILE_MODE 0644
#define INERT (LX_MS_NOSUID | LX_MS_NODEV | LX_MS_NOEXEC)

static const struct {
	const char *source;
	uint32_t flags;
	const char *options; /* of those that are made as mount(2) would, from the type named by `source` */
} kinds[MOUNT_KIND_COUNT] = {
        [MOUNT_SHARED] = {"host", LX_MS_NODEV, NULL},
        [MOUNT_OVERLAY] = {"overlay", LX_MS_NODEV, NULL},
        [MOUNT_TMPFS] = {"tmpfs", 0, NULL},
        [MOUNT_DEV] = {"tmpfs", LX_MS_NOSUID, NULL},
        [MOUNT_PROC] = {"proc", INERT, ""},
        [MOUNT_SYS] = {"sysfs", INERT, ""},
        [MOUNT_DEVPTS] = {"devpts", LX_MS_NOSUID | LX_MS_NOEXEC, "mode=620,gid=5,ptmxmode=666"},
        [MOUNT_MQUEUE] = {"mqueue", INERT, ""},
};

int mounter_init(struct mounter *mounter, const struct description *description)
{
	*mounter = (struct mounter){.description = description};
	const struct gofer_settings settings = {.user = description->process.user_id,
	                                        .group = description->process.group_id,
	                                        .descriptor_limit = description->host.descriptor_limit};
	return gofer_connect(SENTRY_FD_GOFER, settings, &mounter->gofer);
}

static uint32_t mount_flags(const struct mount_description *mount)
{
	return kinds[mount->kind].flags | LX_MS_RELATIME | (mount->read_only ? LX_MS_RDONLY : 0);
}

static int filesystem_new_by_type(struct task *task, enum mount_kind kind, struct filesystem **out)
{
	const struct filesystem_type *type;
	for (size_t i = 0; (type = filesystem_type_at(i)); i++)
		if (strcmp(type->name, kinds[kind].source) == 0)
			return type->mount(task, kinds[kind].options, out);
	return -ENODEV;
}

/* `task` is NULL for the root. */
static int filesystem_new(struct mounter *mounter, struct task *task, const struct mount_description *mount,
                          struct filesystem **out)
{
	if (mount->kind == MOUNT_TMPFS || mount->kind == MOUNT_DEV)
		return tmpfs_new(&(struct tmpfs_settings){.mode = mount->mode,
		                                          .user = mount->user_id,
		                                          .group = mount->group_id},
		                 out);
	if (!mount_is_from_host(mount))
		return task ? filesystem_new_by_type(task, mount->kind, out) : -EINVAL;
	if (mount->kind == MOUNT_SHARED)
		return gofer_filesystem_new(mounter->gofer, mounter->next_gofer_root++, out);

	OWNED(filesystem) *lower = NULL;
	TRY(gofer_filesystem_new(mounter->gofer, mounter->next_gofer_root++, &lower));
	return overlay_new(lower, out);
}

static int root_mount(struct mounter *mounter, struct mount_namespace **out)
{
	const struct mount_description *mount = &mounter->description->container.mounts[0];
	OWNED(filesystem) *filesystem = NULL;
	TRY(filesystem_new(mounter, NULL, mount, &filesystem));
	return mount_namespace_new(kernel.users, filesystem, kinds[mount->kind].source, mount_flags(mount),
	                           out);
}

struct mount_namespace *mounts_root_new(struct mounter *mounter)
{
	struct mount_namespace *namespace = NULL;
	const int error = root_mount(mounter, &namespace);
	if (error < 0)
		launcher_link_fail(CONTROL_MOUNT_FAILED, 0, error);
	return namespace;
}

/* What is made on the way to a mount in the user's home or in /tmp is the user's, as it is on the host. */
static int owner_adjust(const struct description *description, struct task *task, const struct path *made)
{
	const struct inode *parent = made->dentry->parent->inode;
	struct inode *inode = path_inode(made);
	const bool is_in_users_folder = parent->attributes.user == description->process.user_id ||
	                                (parent->attributes.mode & S_ISVTX);
	if (!is_in_users_folder || inode->attributes.user != task->cred->user.filesystem ||
	    inode->attributes.user == description->process.user_id)
		return 0;

	const struct attribute_change change = {.mask = ATTRIBUTE_USER | ATTRIBUTE_GROUP,
	                                        .user = description->process.user_id,
	                                        .group = description->process.group_id};
	return inode->operations->set_attributes(inode, &change);
}

static int place_find_or_make(const struct mounter *mounter, struct task *task, const char *name,
                              const struct inode_creation *creation, struct path *out)
{
	const int error = path_resolve(task, LX_AT_FDCWD, name, WALK_FOLLOW, out);
	if (error != -ENOENT)
		return error;
	TRY(path_create(task, LX_AT_FDCWD, name, creation, out));
	return owner_adjust(mounter->description, task, out);
}

/* Makes the folders that lead to `destination` too. */
static int place_prepare(const struct mounter *mounter, struct task *task, const char *destination,
                         const struct inode_creation *creation, struct path *out)
{
	char above[LX_PATH_MAX];
	if (strlen(destination) >= sizeof above)
		return -ENAMETOOLONG;

	for (const char *slash = strchr(destination + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*(char *)mempcpy(above, destination, slash - destination) = '\0';
		OWNED(path) folder = {0};
		TRY(place_find_or_make(mounter, task, above,
		                       &(struct inode_creation){.mode = S_IFDIR | FOLDER_MODE}, &folder));
	}
	return place_find_or_make(mounter, task, destination, creation, out);
}

static int mount_build(struct mounter *mounter, struct task *task, const struct mount_description *mount)
{
	OWNED(path) place = {0};
	if (mount->kind == MOUNT_SYMLINK) {
		const struct inode_creation link = {.mode = S_IFLNK | ACCESSPERMS,
		                                    .target = mount->link_target};
		const int error = place_prepare(mounter, task, mount->destination, &link, &place);
		return error == -EEXIST ? 0 : error;
	}

	OWNED(filesystem) *filesystem = NULL;
	TRY(filesystem_new(mounter, task, mount, &filesystem));
	const bool is_folder = S_ISDIR(filesystem->root->attributes.mode);
	const struct inode_creation creation = {.mode = is_folder ? S_IFDIR | FOLDER_MODE
	                                                          : S_IFREG | FILE_MODE};
	TRY(place_prepare(mounter, task, mount->destination, &creation, &place));
	TRY(mount_filesystem(filesystem, kinds[mount->kind].source, mount_flags(mount), &place));
	return mount->kind == MOUNT_DEV ? dev_populate(task) : 0;
}

void mounts_build(struct mounter *mounter, struct task *task)
{
	for (uint32_t i = 1; i < mounter->description->container.mount_count; i++) {
		const int error = mount_build(mounter, task, &mounter->description->container.mounts[i]);
		if (error < 0)
			launcher_link_fail(CONTROL_MOUNT_FAILED, i, error);
	}
}
