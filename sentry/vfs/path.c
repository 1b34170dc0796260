/* References to paths, their names, and the root and working directory of tasks. */
#include "sentry/vfs/path.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "sentry/fs/gofer/report.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/mount.h"
#include "sentry/vfs/open.h"

struct path path_ref(const struct path *path)
{
	return (struct path){.mount = path->mount ? mount_ref(path->mount) : NULL,
	                     .dentry = path->dentry ? dentry_ref(path->dentry) : NULL};
}

struct path path_take(struct path *path)
{
	return (struct path){.mount = TAKE(path->mount), .dentry = TAKE(path->dentry)};
}

void path_cleanup(struct path *path)
{
	/* In this order: the mount keeps the dentry's filesystem alive. */
	if (path->dentry)
		dentry_unref(TAKE(path->dentry));
	if (path->mount)
		mount_unref(TAKE(path->mount));
}

void path_assign(struct path *path, const struct path *value)
{
	struct path old = *path;
	*path = path_ref(value);
	path_cleanup(&old);
}

int path_copy_in(struct task *task, char name[LX_PATH_MAX], guest_addr name_addr)
{
	TRY(copy_in_string(task, name, name_addr, LX_PATH_MAX));
	return 0;
}

int path_refuse_write(const struct path *path, const char *name)
{
	struct task *task = task_current();
	if (!reports_are_wanted() || !task || !task->fs)
		return -EROFS;
	OWNED(text) subject = {0};
	path_print_name(&subject, path, &task->fs->root);
	if (name)
		text_printf(&subject, "%s%s", subject.length > 1 ? "/" : "", name);
	report_denial("write", text_string(&subject), "read-only mount");
	return -EROFS;
}

int path_check_attempt(struct task *task, const struct path *path, uint32_t access)
{
	const int error = path_permission(task, path, access);
	return error == -EROFS ? path_refuse_write(path, NULL) : error;
}

int path_permission(struct task *task, const struct path *path, uint32_t access)
{
	struct inode *inode = path_inode(path);
	const uint32_t mode = inode->attributes.mode;
	const bool changes = (access & ACCESS_WRITE) && (S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode));
	if (changes && inode->filesystem->read_only)
		return -EROFS;
	TRY(inode_permission(inode, task->cred, access));
	return changes && mount_is_read_only(path->mount) ? -EROFS : 0;
}

/* Moves `at` to the next name on the way up to `root`, or returns false at the top. */
static bool path_find_name(struct path *at, const struct path *root)
{
	while (!path_equal(at, root) && at->dentry == at->mount->root && at->mount->parent)
		*at = (struct path){at->mount->parent, at->mount->mountpoint};
	return !path_equal(at, root) && at->dentry != at->mount->root && at->dentry->parent;
}

bool path_is_below(const struct path *path, const struct path *root)
{
	struct path at = *path;
	while (path_find_name(&at, root))
		at.dentry = at.dentry->parent;
	return path_equal(&at, root);
}

bool path_print_name(struct text *out, const struct path *path, const struct path *root)
{
	/* The names come last first: append them, then overwrite them in the right order. */
	const size_t start = out->length;
	struct path at = *path;
	for (; path_find_name(&at, root); at.dentry = at.dentry->parent) {
		text_append(out, bytes_of_string("/"));
		text_append(out, bytes_of_string(at.dentry->name));
	}
	const bool is_reachable = path_equal(&at, root);
	if (out->length == start) {
		text_append(out, bytes_of_string("/"));
	} else if (!out->failed) {
		char *end = out->data + out->length;
		for (at = *path; path_find_name(&at, root); at.dentry = at.dentry->parent) {
			const size_t length = strlen(at.dentry->name);
			end -= length + 1;
			end[0] = '/';
			memcpy(end + 1, at.dentry->name, length);
		}
	}
	return is_reachable;
}

bool path_print(struct text *out, const struct path *path, const struct path *root)
{
	const struct dentry *dentry = path->dentry;
	if (dentry->unnamed) {
		const struct inode_attributes *attributes = &dentry->inode->attributes;
		if (dentry->inode == kernel.vfs.anonymous_inode)
			text_printf(out, "anon_inode:%s", dentry->name);
		else if (dentry->name[0])
			text_append(out, bytes_of_string(dentry->name));
		else
			text_printf(out, "%s:[%" PRIu64 "]", S_ISFIFO(attributes->mode) ? "pipe" : "socket",
			            attributes->number);
		return true;
	}
	const bool is_reachable = path_print_name(out, path, root);
	if (dentry_is_deleted(dentry))
		text_append(out, bytes_of_string(" (deleted)"));
	return is_reachable;
}

int fs_context_new(const struct path *root, uint32_t umask, struct fs_context **out)
{
	struct fs_context *context = memory_new(struct fs_context);
	if (!context)
		return -ENOMEM;
	context->references = 1;
	context->umask = umask;
	context->root = path_ref(root);
	context->working_directory = path_ref(root);
	LIST_INSERT_HEAD(&kernel.vfs.contexts, context, link);
	*out = context;
	return 0;
}

int fs_context_copy(const struct fs_context *context, struct fs_context **out)
{
	struct fs_context *copy;
	TRY(fs_context_new(&context->root, context->umask, &copy));
	path_assign(&copy->working_directory, &context->working_directory);
	*out = copy;
	return 0;
}

struct fs_context *fs_context_ref(struct fs_context *context)
{
	context->references++;
	return context;
}

void fs_context_unref(struct fs_context *context)
{
	if (--context->references)
		return;
	LIST_REMOVE(context, link);
	path_cleanup(&context->root);
	path_cleanup(&context->working_directory);
	memory_free(context);
}

static int directory_check_entry(struct task *task, const struct path *path)
{
	if (!S_ISDIR(path_inode(path)->attributes.mode))
		return -ENOTDIR;
	return inode_permission(path_inode(path), task->cred, ACCESS_EXECUTE);
}

int path_change_directory(struct task *task, const struct path *path)
{
	TRY(directory_check_entry(task, path));
	path_assign(&task->fs->working_directory, path);
	return 0;
}

int path_change_root(struct task *task, const struct path *path)
{
	TRY(directory_check_entry(task, path));
	if (!cred_capable_in(task->cred, task->cred->user_namespace, LX_CAP_SYS_CHROOT))
		return -EPERM;
	path_assign(&task->fs->root, path);
	return 0;
}
