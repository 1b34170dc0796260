#include "sentry/vfs/mount_tree.h"

#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/kernel.h"

static int mountpoint_compare(const struct mount *a, const struct mount *b)
{
	if (a->mountpoint != b->mountpoint)
		return COMPARE((uintptr_t)a->mountpoint, (uintptr_t)b->mountpoint);
	return COMPARE((uintptr_t)a->parent, (uintptr_t)b->parent);
}

DEFINE_TREE(mountpoint_tree, mount, mountpoint_link, mountpoint_compare)

static int id_compare(const struct mount *a, const struct mount *b)
{
	return COMPARE(a->id, b->id);
}

DEFINE_TREE(mount_id_tree, mount, id_link, id_compare)

struct mount *mount_after_id(struct mount_namespace *namespace, uint64_t id)
{
	struct mount key = {.id = id + 1};
	return id < UINT32_MAX ? RB_NFIND(mount_id_tree, &namespace->by_id, &key) : NULL;
}

struct mount *mount_before_id(struct mount_namespace *namespace, uint64_t id)
{
	struct mount *after = mount_after_id(namespace, id - 1);
	return after ? RB_PREV(mount_id_tree, &namespace->by_id, after)
	             : RB_MAX(mount_id_tree, &namespace->by_id);
}

int mount_new(struct filesystem *filesystem, struct dentry *root, const char *source, uint32_t flags,
              struct mount **out)
{
	if (kernel.vfs.last_mount_id == INT32_MAX)
		return -ENOSPC;
	SCOPED char *source_copy = memory_copy_string(source);
	struct mount *mount = source_copy ? memory_new(struct mount) : NULL;
	if (!mount)
		return -ENOMEM;
	mount->references = 1;
	mount->id = ++kernel.vfs.last_mount_id;
	mount->flags = flags;
	mount->source = TAKE(source_copy);
	mount->filesystem = filesystem_ref(filesystem);
	mount->root = dentry_ref(root);
	TAILQ_INIT(&mount->children);
	*out = mount;
	return 0;
}

struct mount *mount_ref(struct mount *mount)
{
	mount->references++;
	return mount;
}

/* Leaves the parent's reference to the caller. */
static void mount_unlink(struct mount *mount)
{
	RB_REMOVE(mountpoint_tree, &kernel.vfs.mountpoints, mount);
	TAILQ_REMOVE(&mount->parent->children, mount, sibling_link);
	mount->parent = NULL;
	mount->mountpoint->mount_count--;
	dentry_unref(TAKE(mount->mountpoint));
}

static void mounts_free(struct mount *first)
{
	first->next_doomed = NULL;
	for (struct mount *doomed = first; doomed;) {
		struct mount *mount = doomed;
		doomed = mount->next_doomed;
		while (!TAILQ_EMPTY(&mount->children)) {
			struct mount *child = TAILQ_FIRST(&mount->children);
			mount_unlink(child);
			if (--child->references == 0) {
				child->next_doomed = doomed;
				doomed = child;
			}
		}
		propagation_make_private(mount);
		dentry_unref(mount->root);
		filesystem_unref(mount->filesystem);
		memory_free(mount->source);
		memory_free(mount);
	}
}

void mount_unref(struct mount *mount)
{
	if (--mount->references == 0)
		mounts_free(mount);
}

void mount_connect(struct mount *mount, const struct path *target)
{
	mount_ref(mount);
	mount->parent = target->mount;
	mount->mountpoint = dentry_ref(target->dentry);
	mount->mountpoint->mount_count++;
	TAILQ_INSERT_TAIL(&target->mount->children, mount, sibling_link);
	CHECK(!RB_INSERT(mountpoint_tree, &kernel.vfs.mountpoints, mount));
}

void mount_disconnect(struct mount *mount)
{
	mount_unlink(mount);
	mount_unref(mount);
}

struct mount *mount_child_at(const struct path *path)
{
	if (!path->dentry->mount_count)
		return NULL;
	struct mount key;
	key.parent = path->mount;
	key.mountpoint = path->dentry;
	return RB_FIND(mountpoint_tree, &kernel.vfs.mountpoints, &key);
}

void mount_descend(struct path *path)
{
	struct path top = *path;
	for (struct mount *child; (child = mount_child_at(&top));)
		top = mount_root_path(child);
	path_assign(path, &top);
}

struct mount *mount_first_on(const struct dentry *dentry)
{
	if (!dentry->mount_count)
		return NULL;
	struct mount key = {.mountpoint = (struct dentry *)dentry};
	return RB_NFIND(mountpoint_tree, &kernel.vfs.mountpoints, &key);
}

struct mount *mount_next_on(struct mount *mount)
{
	struct mount *next = RB_NEXT(mountpoint_tree, &kernel.vfs.mountpoints, mount);
	return next && next->mountpoint == mount->mountpoint ? next : NULL;
}

bool mount_covers(const struct mount_namespace *namespace, const struct dentry *dentry)
{
	if (dentry->pinned)
		return true;
	for (struct mount *mount = mount_first_on(dentry); mount; mount = mount_next_on(mount)) {
		if (mount->namespace == namespace)
			return true;
	}
	return false;
}

void mount_detach_all_on(struct dentry *dentry)
{
	for (struct mount *mount; (mount = mount_first_on(dentry));)
		mount_tree_remove(mount, false);
}

static struct mount *mount_next_skipping_children(struct mount *mount, const struct mount *top)
{
	for (; mount != top; mount = mount->parent) {
		if (TAILQ_NEXT(mount, sibling_link))
			return TAILQ_NEXT(mount, sibling_link);
	}
	return NULL;
}

struct mount *mount_next(struct mount *mount, const struct mount *top)
{
	return TAILQ_EMPTY(&mount->children) ? mount_next_skipping_children(mount, top)
	                                     : TAILQ_FIRST(&mount->children);
}

static void mount_set_namespace(struct mount *mount, struct mount_namespace *namespace)
{
	if (mount->namespace) {
		RB_REMOVE(mount_id_tree, &mount->namespace->by_id, mount);
		mount->namespace->mount_count--;
	}
	mount->namespace = namespace;
	if (namespace) {
		RB_INSERT(mount_id_tree, &namespace->by_id, mount);
		namespace->mount_count++;
	}
}

void mount_tree_join(struct mount *top, struct mount_namespace *namespace)
{
	struct mount *mount;
	MOUNT_FOR_EACH(mount, top)
	mount_set_namespace(mount, namespace);
}

void mount_tree_remove(struct mount *top, bool propagate)
{
	/* Listed children first, and held, so that none is freed before its turn. */
	struct mount *doomed = NULL, *mount;
	MOUNT_FOR_EACH(mount, top)
	{
		mount->next_doomed = doomed;
		doomed = mount_ref(mount);
	}
	if (propagate)
		propagation_detach(doomed);
	while ((mount = doomed)) {
		doomed = mount->next_doomed;
		mount_set_namespace(mount, NULL);
		propagation_make_private(mount);
		if (mount->parent && (mount == top || !mount->locked)) {
			mount_unlink(mount);
			mount->references--;
		}
		mount_unref(mount);
	}
}

static int mount_copy(struct mount *original, struct dentry *root, uint32_t copy_flags, struct mount **out)
{
	struct mount *copy;
	TRY(mount_new(original->filesystem, root, original->source, original->flags, &copy));
	copy->locked = original->locked;
	copy->locked_flags = original->locked_flags;
	copy->unbindable = original->unbindable;
	if (copy_flags & COPY_LOCKED) {
		copy->locked = true;
		copy->locked_flags |= copy->flags & MOUNT_RESTRICTIONS;
	}
	propagation_inherit(copy, original, copy_flags & COPY_AS_SLAVE);
	*out = original->copy = copy;
	return 0;
}

int mount_copy_tree(const struct path *source, uint32_t copy_flags, struct mount **out)
{
	struct mount *top = source->mount;
	OWNED(mount) *tree = NULL;
	TRY(mount_copy(top, source->dentry, copy_flags, &tree));

	for (struct mount *mount = mount_next(top, top); mount;) {
		/*
		 * A copy of a whole mount takes even those that were renamed out of it: a task may be in one.
		 */
		const bool is_outside = mount->parent == top && source->dentry != top->root &&
		                        !dentry_is_below(mount->mountpoint, source->dentry);
		const bool is_wanted = (copy_flags & COPY_RECURSIVE) &&
		                       (!mount->unbindable || (copy_flags & COPY_UNBINDABLE));
		if (is_outside || !is_wanted) {
			/* The copy would show what a locked mount hides. */
			if (!is_outside && mount->locked)
				return copy_flags & COPY_RECURSIVE ? -EPERM : -EINVAL;
			mount = mount_next_skipping_children(mount, top);
			continue;
		}
		OWNED(mount) *copy = NULL;
		TRY(mount_copy(mount, mount->root, copy_flags, &copy));
		mount_connect(copy, &(struct path){mount->parent->copy, mount->mountpoint});
		mount = mount_next(mount, top);
	}
	*out = TAKE(tree);
	return 0;
}
