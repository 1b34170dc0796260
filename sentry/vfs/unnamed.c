/* Files without a name, and the hidden filesystems and the mount that they appear to be on. */
#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/mount.h"
#include "sentry/vfs/names.h"
#include "sentry/vfs/open.h"

/* They last as long as the kernel, and so have no `release`. */
static const struct filesystem_operations hidden_operations[HIDDEN_FILESYSTEM_COUNT] = {
        [HIDDEN_ANONYMOUS] = {.name = "anon_inodefs", .magic = LX_ANON_INODE_FS_MAGIC},
        [HIDDEN_PIPES] = {.name = "pipefs", .magic = LX_PIPEFS_MAGIC},
        [HIDDEN_SOCKETS] = {.name = "sockfs", .magic = LX_SOCKFS_MAGIC},
        [HIDDEN_NAMESPACES] = {.name = "nsfs", .magic = LX_NSFS_MAGIC},
};

static void unnamed_release(struct inode *inode)
{
	memory_free(inode);
}

static int unnamed_set_attributes(struct inode *inode, const struct attribute_change *change)
{
	if (inode == kernel.vfs.anonymous_inode)
		return -EOPNOTSUPP;
	if (change->mask & ATTRIBUTE_SIZE)
		return -EINVAL;
	inode_apply_change(inode, change);
	return 0;
}

static const struct inode_operations unnamed_operations = {
        .release = unnamed_release,
        .set_attributes = unnamed_set_attributes,
};

static int hidden_inode_new(enum hidden_filesystem kind, const struct inode_creation *creation,
                            struct inode **out)
{
	struct filesystem **filesystem = &kernel.vfs.hidden[kind];
	if (!*filesystem) {
		*filesystem = memory_new(struct filesystem);
		if (!*filesystem)
			return -ENOMEM;
		filesystem_init(*filesystem, &hidden_operations[kind]);
	}
	struct inode *inode = memory_new(struct inode);
	if (!inode)
		return -ENOMEM;
	inode_init(inode, *filesystem, &unnamed_operations);
	inode_apply_creation(inode, creation);
	inode->attributes.number = ++kernel.vfs.last_unnamed_number;
	*out = inode;
	return 0;
}

int inode_new_unnamed(struct task *task, uint32_t mode, struct inode **out)
{
	const struct inode_creation creation = {
	        .mode = mode, .user = task->cred->user.filesystem, .group = task->cred->group.filesystem};
	const enum hidden_filesystem kind = S_ISFIFO(mode)   ? HIDDEN_PIPES
	                                    : S_ISSOCK(mode) ? HIDDEN_SOCKETS
	                                                     : HIDDEN_NAMESPACES;
	return hidden_inode_new(kind, &creation, out);
}

static struct mount *unnamed_mount(void)
{
	struct mount **mount = &kernel.vfs.unnamed_mount;
	if (!*mount && (*mount = memory_new(struct mount))) {
		(*mount)->references = 1;
		(*mount)->id = ++kernel.vfs.last_mount_id;
		(*mount)->flags = LX_MS_RELATIME;
		TAILQ_INIT(&(*mount)->children);
	}
	return *mount;
}

int file_new_unnamed(struct task *task, struct inode *inode, const char *label,
                     const struct file_operations *operations, uint32_t flags, void *data, struct file **out)
{
	struct mount *mount = unnamed_mount();
	if (!mount)
		return -ENOMEM;
	OWNED(dentry) *dentry = NULL;
	TRY(dentry_new_unnamed(inode, label ? label : "", &dentry));
	const struct path path = {mount, dentry};
	if (operations)
		return file_new_at(task, &path, operations, flags, data, out);

	/* It does not count as a writer: a memfd can be executed while its maker has it open. */
	OWNED(file) *file = NULL;
	TRY(file_new(task, &path, flags, &file));
	TRY(file_open_inode(task, file, flags));
	*out = TAKE(file);
	return 0;
}

int file_new_anonymous(struct task *task, const char *label, const struct file_operations *operations,
                       uint32_t flags, void *data, struct file **out)
{
	struct inode **inode = &kernel.vfs.anonymous_inode;
	if (!*inode)
		TRY(hidden_inode_new(HIDDEN_ANONYMOUS, &(struct inode_creation){.mode = 0600}, inode));
	return file_new_unnamed(task, *inode, label, operations, flags, data, out);
}
