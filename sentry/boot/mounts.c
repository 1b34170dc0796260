#include "sentry/boot/mounts.h"

#include <string.h>

#include "sentry/boot/place.h"
#include "sentry/boot/tree_copy.h"
#include "sentry/fs/dev/dev.h"
#include "sentry/fs/gofer/gofer.h"
#include "sentry/fs/overlay/overlay.h"
#include "sentry/fs/stage/stage.h"
#include "sentry/fs/tmpfs/tmpfs.h"
#include "sentry/kernel/kernel.h"
#include "sentry/limits/cgroup.h"

#define INERT (LX_MS_NOSUID | LX_MS_NODEV | LX_MS_NOEXEC)
#define DESCRIBABLE_FLAGS (INERT | LX_MS_NOSYMFOLLOW | LX_MS_NOATIME | LX_MS_NODIRATIME)
#define MASK_MODE 0755

static const struct {
	const char *source;
	uint32_t flags;
	const char *options; /* of those that are made as mount(2) would, from the type named by `source` */
} kinds[MOUNT_KIND_COUNT] = {
        [MOUNT_SHARED] = {"host", LX_MS_NODEV, NULL},
        [MOUNT_OVERLAY] = {"overlay", LX_MS_NODEV, NULL},
        [MOUNT_STAGED] = {"stage", LX_MS_NODEV, NULL},
        [MOUNT_TMPFS] = {"tmpfs", 0, NULL},
        [MOUNT_DEV] = {"tmpfs", LX_MS_NOSUID, NULL},
        [MOUNT_PROC] = {"proc", INERT, ""},
        [MOUNT_SYS] = {"sysfs", INERT, ""},
        [MOUNT_DEVPTS] = {"devpts", LX_MS_NOSUID | LX_MS_NOEXEC, "mode=620,gid=5,ptmxmode=666"},
        [MOUNT_MQUEUE] = {"mqueue", INERT, ""},
        [MOUNT_CGROUP] = {"cgroup2", INERT, ""},
};

void mount_list_cleanup(struct mount_list *list)
{
	for (uint32_t i = 0; i < list->count; i++)
		mount_unref(list->mounts[i]);
}

static bool is_sealed_later(const struct mount_description *mount)
{
	return mount->read_only && mount->kind != MOUNT_SHARED;
}

static uint32_t mount_flags(const struct mount_description *mount)
{
	return kinds[mount->kind].flags | (mount->flags & DESCRIBABLE_FLAGS) |
	       (mount->flags & LX_MS_NOATIME ? 0 : LX_MS_RELATIME) |
	       (mount->read_only && !is_sealed_later(mount) ? LX_MS_RDONLY : 0);
}

static int filesystem_new_by_type(struct task *task, const struct mount_description *mount,
                                  struct filesystem **out)
{
	const char *options = mount->options ? mount->options : kinds[mount->kind].options;
	if (mount->kind == MOUNT_CGROUP)
		return cgroup_filesystem_type.mount(task, "", out);
	const struct filesystem_type *type;
	for (size_t i = 0; (type = filesystem_type_at(i)); i++)
		if (strcmp(type->name, kinds[mount->kind].source) == 0)
			return type->mount(task, options, out);
	return -ENODEV;
}

static int gofer_root_take(struct attachment *attachment, struct filesystem **out)
{
	return gofer_filesystem_new(attachment->gofer, attachment->next_gofer_root++, out);
}

static int filesystem_new_from_host(struct attachment *attachment, enum mount_kind kind,
                                    struct filesystem **out)
{
	if (kind == MOUNT_SHARED)
		return gofer_root_take(attachment, out);
	OWNED(filesystem) *lower = NULL;
	TRY(gofer_root_take(attachment, &lower));
	if (kind == MOUNT_OVERLAY)
		return overlay_new(lower, out);
	OWNED(filesystem) *upper = NULL;
	TRY(gofer_root_take(attachment, &upper));
	return stage_filesystem_new(lower, upper, out);
}

/* `task` is NULL for the root. */
static int filesystem_new(struct attachment *attachment, struct task *task,
                          const struct mount_description *mount, struct filesystem **out)
{
	if (mount_is_from_host(mount))
		return filesystem_new_from_host(attachment, mount->kind, out);
	if ((mount->kind == MOUNT_TMPFS || mount->kind == MOUNT_DEV) && !mount->options)
		return tmpfs_new(&(struct tmpfs_settings){.mode = mount->mode,
		                                          .user = mount->user_id,
		                                          .group = mount->group_id},
		                 out);
	return task ? filesystem_new_by_type(task, mount, out) : -EINVAL;
}

int mounts_root_new(struct attachment *attachment, struct mount_namespace **out)
{
	const struct mount_description *mount = &attachment->description->container.mounts[0];
	OWNED(filesystem) *filesystem = NULL;
	TRY(filesystem_new(attachment, NULL, mount, &filesystem));
	if (!S_ISDIR(filesystem->root->attributes.mode))
		return -ENOTDIR;
	return mount_namespace_new(kernel.users, filesystem, kinds[mount->kind].source, mount_flags(mount),
	                           out);
}

/* What `sentry run` makes on the way to a mount in the user's home or in /tmp is the user's. */
static int mount_point_prepare(const struct description *description, struct task *task, const char *name,
                               struct inode_creation creation, struct path *out)
{
	struct place_request request = {.name = name, .creation = creation};
	if (!description->container.is_from_engine) {
		request.user = description->process.user_id;
		request.group = description->process.group_id;
	}
	return place_prepare(task, &request, out);
}

static int link_make(const struct description *description, struct task *task,
                     const struct mount_description *mount)
{
	const struct inode_creation link = {.mode = S_IFLNK | ACCESSPERMS, .target = mount->link_target};
	OWNED(path) place = {0};
	const int error = mount_point_prepare(description, task, mount->destination, link, &place);
	return error == -EEXIST ? 0 : error;
}

static int mount_build(struct attachment *attachment, struct task *task,
                       const struct mount_description *mount, struct mount_list *unsealed)
{
	if (mount->kind == MOUNT_SYMLINK)
		return link_make(attachment->description, task, mount);

	OWNED(filesystem) *filesystem = NULL;
	TRY(filesystem_new(attachment, task, mount, &filesystem));
	static const struct inode_creation folder = PLACE_FOLDER;
	static const struct inode_creation file = PLACE_FILE;
	OWNED(path) place = {0};
	TRY(mount_point_prepare(attachment->description, task, mount->destination,
	                        S_ISDIR(filesystem->root->attributes.mode) ? folder : file, &place));
	TRY(mount_filesystem(filesystem, kinds[mount->kind].source, mount_flags(mount), &place));

	OWNED(path) top = path_ref(&place);
	mount_descend(&top);
	if (is_sealed_later(mount))
		unsealed->mounts[unsealed->count++] = mount_ref(top.mount);
	if (mount->kind == MOUNT_TMPFS && mount->copies_up)
		return tree_copy(task, &place, &top);
	return mount->kind == MOUNT_DEV ? dev_populate(task) : 0;
}

int mounts_build(struct attachment *attachment, struct task *task, struct mount_list *unsealed)
{
	const struct container_description *container = &attachment->description->container;
	if (is_sealed_later(&container->mounts[0]))
		unsealed->mounts[unsealed->count++] = mount_ref(task->namespaces->mount->root);
	for (uint32_t i = 1; i < container->mount_count; i++)
		TRY(attachment_step(attachment, CONTROL_MOUNT_FAILED, i,
		                    mount_build(attachment, task, &container->mounts[i], unsealed)));
	return 0;
}

void mounts_seal(struct mount_list *unsealed)
{
	for (uint32_t i = 0; i < unsealed->count; i++)
		unsealed->mounts[i]->flags |= LX_MS_RDONLY;
}

static bool is_absence(int error)
{
	return error == -ENOENT || error == -ENOTDIR;
}

int path_make_read_only(struct task *task, const char *name)
{
	OWNED(path) place = {0};
	const int error = path_resolve(task, LX_AT_FDCWD, name, PLACE_WALK, &place);
	if (error < 0)
		return is_absence(error) ? 0 : error;
	return mount_bind(&place, &place, true, LX_MS_RDONLY);
}

int path_mask(struct task *task, const char *name)
{
	OWNED(path) place = {0};
	const int error = path_resolve(task, LX_AT_FDCWD, name, PLACE_WALK, &place);
	if (error < 0)
		return is_absence(error) ? 0 : error;

	if (S_ISDIR(path_inode(&place)->attributes.mode)) {
		OWNED(filesystem) *empty = NULL;
		TRY(tmpfs_new(&(struct tmpfs_settings){.mode = MASK_MODE}, &empty));
		return mount_filesystem(empty, "tmpfs", LX_MS_RDONLY | LX_MS_RELATIME, &place);
	}
	OWNED(path) null = {0};
	TRY(path_resolve(task, LX_AT_FDCWD, "/dev/null", PLACE_WALK, &null));
	/* An image without a /dev of the sandbox's could have it lead to the very file. */
	if (!S_ISCHR(path_inode(&null)->attributes.mode))
		return -ENODEV;
	return mount_bind(&null, &place, false, 0);
}
