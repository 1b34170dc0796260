/* Mount namespaces, and the operations of mount(2), umount2(2) and pivot_root(2). */
#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/mount_tree.h"
#include "sentry/vfs/names.h"

static void mount_namespace_free(struct namespace *base)
{
	struct mount_namespace *namespace = CONTAINER_OF(base, struct mount_namespace, namespace);
	mount_tree_remove(namespace->root, false);
	mount_unref(namespace->root);
	memory_free(namespace);
}

static int namespace_new_with(struct user_namespace *owner, struct mount *root, struct mount_namespace **out)
{
	struct mount_namespace *namespace = memory_new(struct mount_namespace);
	if (!namespace)
		return -ENOMEM;
	namespace_init(&namespace->namespace, NAMESPACE_MOUNT, owner, mount_namespace_free);
	namespace->root = mount_ref(root);
	mount_tree_join(root, namespace);
	*out = namespace;
	return 0;
}

static int mount_new_of_root(struct filesystem *filesystem, const char *source, uint32_t flags,
                             struct mount **out)
{
	struct dentry *root = dentry_of_root(filesystem);
	return root ? mount_new(filesystem, root, source, flags, out) : -ENOMEM;
}

int mount_namespace_new(struct user_namespace *owner, struct filesystem *root, const char *source,
                        uint32_t flags, struct mount_namespace **out)
{
	OWNED(mount) *mount = NULL;
	TRY(mount_new_of_root(root, source, flags, &mount));
	return namespace_new_with(owner, mount, out);
}

static void path_move_to_copy(struct path *path, const struct mount_namespace *original)
{
	if (path->mount->namespace == original)
		path_assign(path, &(struct path){path->mount->copy, path->dentry});
}

int mount_namespace_copy(struct user_namespace *owner, struct mount_namespace *original,
                         struct fs_context *context, struct mount_namespace **out)
{
	const uint32_t demotion = owner == original->namespace.owner ? 0 : COPY_AS_SLAVE | COPY_LOCKED;
	const struct path root = mount_root_path(original->root);
	OWNED(mount) *tree = NULL;
	TRY(mount_copy_tree(&root, COPY_RECURSIVE | COPY_UNBINDABLE | demotion, &tree));
	TRY(namespace_new_with(owner, tree, out));
	if (context) {
		path_move_to_copy(&context->root, original);
		path_move_to_copy(&context->working_directory, original);
	}
	return 0;
}

struct path mount_namespace_root(struct mount_namespace *namespace)
{
	struct path root = path_ref(&(struct path){namespace->root, namespace->root->root});
	mount_descend(&root);
	return root;
}

void mount_namespace_enter(struct mount_namespace *namespace, struct fs_context *context)
{
	OWNED(path) root = mount_namespace_root(namespace);
	path_assign(&context->root, &root);
	path_assign(&context->working_directory, &root);
}

void mount_namespace_lock(struct mount_namespace *namespace)
{
	struct mount *mount;
	MOUNT_FOR_EACH(mount, namespace->root)
	{
		mount->locked = true;
		mount->locked_flags |= mount->flags & MOUNT_RESTRICTIONS;
		for (struct dentry *name = mount->mountpoint; name; name = name->parent)
			name->pinned = true;
	}
}

static int mount_attach(struct mount *tree, const struct path *target)
{
	OWNED(path) top = path_ref(target);
	mount_descend(&top);
	if (!top.mount->namespace)
		return -EINVAL;
	if (dentry_is_deleted(top.dentry))
		return -ENOENT;
	if (S_ISDIR(tree->root->inode->attributes.mode) != S_ISDIR(path_inode(&top)->attributes.mode))
		return -ENOTDIR;
	for (const struct mount *mount = top.mount; tree->parent && mount; mount = mount->parent) {
		if (mount == tree)
			return -ELOOP;
	}
	return propagation_attach(tree, &top);
}

int mount_filesystem(struct filesystem *filesystem, const char *source, uint32_t flags,
                     const struct path *target)
{
	OWNED(mount) *mount = NULL;
	TRY(mount_new_of_root(filesystem, source, flags, &mount));
	return mount_attach(mount, target);
}

int mount_bind(const struct path *source, const struct path *target, bool recursive, uint32_t added_flags)
{
	if (!source->mount->namespace || source->mount->unbindable)
		return -EINVAL;
	if (dentry_is_deleted(source->dentry))
		return -ENOENT;
	OWNED(mount) *tree = NULL;
	TRY(mount_copy_tree(source, recursive ? COPY_RECURSIVE : 0, &tree));
	tree->locked = false;
	tree->flags |= added_flags;
	return mount_attach(tree, target);
}

static int check_is_mount_root(const struct path *path)
{
	return path->mount->namespace && path->dentry == path->mount->root ? 0 : -EINVAL;
}

int mount_move(const struct path *source, const struct path *target)
{
	struct mount *tree = source->mount, *mount;
	TRY(check_is_mount_root(source));
	if (!tree->parent || tree->locked || tree->parent->peers ||
	    S_ISDIR(path_inode(source)->attributes.mode) != S_ISDIR(path_inode(target)->attributes.mode))
		return -EINVAL;
	MOUNT_FOR_EACH(mount, tree)
	{
		if (mount->unbindable && target->mount->peers)
			return -EINVAL;
	}
	return mount_attach(tree, target);
}

int mount_set_flags(const struct path *target, uint32_t flags)
{
	struct mount *mount = target->mount;
	TRY(check_is_mount_root(target));
	if (mount->locked_flags & ~flags)
		return -EPERM;
	if ((flags & LX_MS_RDONLY) && mount->writers)
		return -EBUSY;
	mount->flags = flags;
	return 0;
}

int mount_set_propagation(const struct path *target, uint32_t type, bool recursive)
{
	TRY(check_is_mount_root(target));
	for (struct mount *mount = target->mount; mount;
	     mount = recursive ? mount_next(mount, target->mount) : NULL) {
		if (type == LX_MS_SHARED) {
			TRY(propagation_make_shared(mount));
		} else if (type == LX_MS_SLAVE) {
			propagation_make_slave(mount);
		} else {
			propagation_make_private(mount);
			mount->unbindable = type == LX_MS_UNBINDABLE;
		}
	}
	return 0;
}

int mount_remove(const struct path *target, uint32_t flags)
{
	struct mount *mount = target->mount;
	TRY(check_is_mount_root(target));
	if (!mount->parent || mount->locked)
		return -EINVAL;
	if ((flags & LX_MNT_FORCE) && mount->filesystem->operations->abort)
		mount->filesystem->operations->abort(mount->filesystem);

	/* One reference is its parent's, and one the caller's. */
	if (!(flags & LX_MNT_DETACH) && (mount->references > 2 || !TAILQ_EMPTY(&mount->children)))
		return -EBUSY;
	if ((flags & LX_MNT_EXPIRE) && !mount->expiring) {
		mount->expiring = true;
		return -EAGAIN;
	}
	mount_tree_remove(mount, true);
	return 0;
}

static int pivot_check(const struct path *root, const struct path *new_root, const struct path *put_old)
{
	const struct mount *old = root->mount, *new = new_root->mount;
	if (put_old->mount->peers || (new->parent &&new->parent->peers) ||
	    (old->parent && old->parent->peers) || old->namespace != new->namespace)
		return -EINVAL;
	if (dentry_is_deleted(new_root->dentry) || dentry_is_deleted(put_old->dentry))
		return -ENOENT;
	if (new == old || put_old->mount == old)
		return -EBUSY;
	TRY(check_is_mount_root(root));
	TRY(check_is_mount_root(new_root));
	return !new->locked &&path_is_below(put_old, new_root) && path_is_below(new_root, root) ? 0 : -EINVAL;
}

static void contexts_replace_root(const struct path *old_root, const struct path *new_root)
{
	struct fs_context *context;
	LIST_FOREACH (context, &kernel.vfs.contexts, link) {
		if (path_equal(&context->root, old_root))
			path_assign(&context->root, new_root);
		if (path_equal(&context->working_directory, old_root))
			path_assign(&context->working_directory, new_root);
	}
}

int mount_pivot(const struct path *root, const struct path *new_root, const struct path *put_old)
{
	OWNED(path) old_root = path_ref(root);
	OWNED(path) old_place = path_ref(put_old);
	mount_descend(&old_place);
	TRY(pivot_check(&old_root, new_root, &old_place));

	struct mount *old = old_root.mount, *new = new_root->mount;
	mount_disconnect(new);
	if (old->parent) {
		OWNED(path) place = path_ref(&(struct path){old->parent, old->mountpoint});
		mount_disconnect(old);
		mount_connect(new, &place);
	} else {
		old->namespace->root = mount_ref(new);
		old->references--;
	}
	mount_connect(old, &old_place);
	new->locked = old->locked;
	old->locked = false;
	contexts_replace_root(&old_root, new_root);
	return 0;
}

bool mount_is_read_only(const struct mount *mount)
{
	return (mount->flags & LX_MS_RDONLY) || (mount->filesystem && mount->filesystem->read_only);
}

bool mount_allows_set_id(const struct task *task, const struct mount *mount)
{
	if ((mount->flags & LX_MS_NOSUID) || mount->namespace != task->namespaces->mount)
		return false;
	const struct user_namespace *owner = mount->filesystem->owner;
	return !owner || user_namespace_is_within(task->cred->user_namespace, owner);
}
