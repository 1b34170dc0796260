#include "sentry/vfs/events.h"

#include "abi/signal.h"
#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/signaller.h"

/* It lasts no longer than a descriptor of `file` in `table`. */
struct directory_signal {
	struct file *file;
	const struct fd_table *table;
	int fd;
	uint32_t mask;
	LIST_ENTRY(directory_signal) link;
};

static void directory_signal_free(struct directory_signal *watch)
{
	LIST_REMOVE(watch, link);
	memory_free(watch);
}

static struct directory_signal *directory_signal_find(const struct file *file, const struct fd_table *table)
{
	struct directory_signal *watch;
	LIST_FOREACH (watch, &file->inode->directory_signals, link) {
		if (watch->file == file && watch->table == table)
			return watch;
	}
	return NULL;
}

void directory_signal_remove(struct file *file, const struct fd_table *table)
{
	struct directory_signal *watch = directory_signal_find(file, table);
	if (watch)
		directory_signal_free(watch);
}

int directory_signal_set(struct task *task, int fd, struct file *file, uint32_t mask)
{
	if (!(mask & ~LX_DN_MULTISHOT)) {
		directory_signal_remove(file, task->fds);
		return 0;
	}
	if (!S_ISDIR(file->inode->attributes.mode))
		return -ENOTDIR;
	TRY(file_set_default_owner(task, file));

	struct directory_signal *watch = directory_signal_find(file, task->fds);
	if (!watch) {
		watch = memory_new(struct directory_signal);
		if (!watch)
			return -ENOMEM;
		watch->file = file;
		watch->table = task->fds;
		LIST_INSERT_HEAD(&file->inode->directory_signals, watch, link);
	}
	watch->fd = fd;
	watch->mask |= mask;
	return 0;
}

static void directory_signals_send(struct inode *directory, uint32_t changes)
{
	struct directory_signal *watch, *next;
	LIST_FOREACH_SAFE (watch, &directory->directory_signals, link, next) {
		if (!(watch->mask & changes))
			continue;
		file_signal_owner(watch->file, watch->fd, LX_SIGIO_MSG);
		if (!(watch->mask & LX_DN_MULTISHOT))
			directory_signal_free(watch);
	}
}

void event_on_file(struct dentry *dentry, uint32_t events)
{
	notify_dentry(dentry, events);
	const uint32_t changes = (events & NOTIFY_ACCESS ? LX_DN_ACCESS : 0) |
	                         (events & NOTIFY_MODIFY ? LX_DN_MODIFY : 0) |
	                         (events & NOTIFY_ATTRIBUTES ? LX_DN_ATTRIB : 0);
	if (dentry->parent)
		directory_signals_send(dentry->parent->inode, changes);
	directory_signals_send(dentry->inode, changes);
}

void event_created(struct inode *directory, const char *name, struct inode *inode, bool is_link)
{
	notify_created(directory, name, inode, is_link);
	directory_signals_send(directory, LX_DN_CREATE);
}

void event_removed(struct inode *directory, const char *name, struct inode *inode)
{
	notify_removed(directory, name, inode);
	directory_signals_send(directory, LX_DN_DELETE);
}

void event_renamed(const struct renaming *renaming)
{
	notify_renamed(renaming);
	const uint32_t exchanged = renaming->flags & LX_RENAME_EXCHANGE ? LX_DN_CREATE | LX_DN_DELETE : 0;
	if (renaming->old_directory == renaming->new_directory)
		directory_signals_send(renaming->old_directory, LX_DN_RENAME);
	directory_signals_send(renaming->old_directory, LX_DN_DELETE | exchanged);
	directory_signals_send(renaming->new_directory, LX_DN_CREATE | exchanged);
}
