#include "sentry/vfs/notify.h"

#include "sentry/kernel/kernel.h"
#include "sentry/vfs/filesystem.h"
#include "sentry/vfs/notify_mark.h"

/* The top bit is left to filesystems that pass on cookies from outside. */
#define COOKIE_LIMIT 0x7fffffffU

int notify_mark_add(struct notify_mark *mark, struct inode *inode)
{
	if (LIST_EMPTY(&inode->marks) && inode->operations && inode->operations->observe)
		TRY(inode->operations->observe(inode, true));
	mark->inode = inode_ref(inode);
	LIST_INSERT_HEAD(&inode->marks, mark, inode_link);
	LIST_INSERT_HEAD(&inode->filesystem->marks, mark, filesystem_link);
	return 0;
}

void notify_mark_remove(struct notify_mark *mark)
{
	OWNED(inode) *inode = TAKE(mark->inode);
	LIST_REMOVE(mark, inode_link);
	LIST_REMOVE(mark, filesystem_link);
	if (LIST_EMPTY(&inode->marks) && inode->operations && inode->operations->observe)
		IGNORE(inode->operations->observe(inode, false));
}

void notify_outside(struct inode *inode, const struct notification *notification)
{
	struct notify_mark *mark;
	struct notify_mark *next;
	LIST_FOREACH_SAFE (mark, &inode->marks, inode_link, next)
		mark->deliver(mark, notification);
}

static uint32_t directory_bit(const struct inode *inode)
{
	return S_ISDIR(inode->attributes.mode) ? LX_IN_ISDIR : 0;
}

static void notify_self(struct inode *inode, uint32_t mask)
{
	notify_outside(inode, &(struct notification){.mask = mask});
}

static void notify_name(struct inode *directory, const char *name, uint32_t mask, uint32_t cookie)
{
	notify_outside(directory, &(struct notification){.mask = mask, .cookie = cookie, .name = name});
}

void notify_dentry(struct dentry *dentry, uint32_t events)
{
	if (LIST_EMPTY(&dentry->inode->marks) &&
	    (!dentry->parent || LIST_EMPTY(&dentry->parent->inode->marks)))
		return;
	struct notification notification = {.mask = events | directory_bit(dentry->inode),
	                                    .name = dentry->name,
	                                    .unlinked = dentry_is_deleted(dentry) &&
	                                                !(events & NOTIFY_ATTRIBUTES)};
	if (dentry->parent)
		notify_outside(dentry->parent->inode, &notification);
	notification.name = NULL;
	notify_outside(dentry->inode, &notification);
}

void notify_created(struct inode *directory, const char *name, struct inode *inode, bool is_link)
{
	if (is_link)
		notify_self(inode, LX_IN_ATTRIB);
	notify_name(directory, name, LX_IN_CREATE | directory_bit(inode), 0);
}

void notify_removed(struct inode *directory, const char *name, struct inode *inode)
{
	if (!S_ISDIR(inode->attributes.mode))
		notify_self(inode, LX_IN_ATTRIB);
	notify_name(directory, name, LX_IN_DELETE | directory_bit(inode), 0);
}

static void notify_move(const struct renaming *renaming)
{
	kernel.notify.last_cookie = kernel.notify.last_cookie % COOKIE_LIMIT + 1;
	const uint32_t cookie = kernel.notify.last_cookie;
	const uint32_t kind = directory_bit(renaming->moved);
	notify_name(renaming->old_directory, renaming->old_name, LX_IN_MOVED_FROM | kind, cookie);
	notify_name(renaming->new_directory, renaming->new_name, LX_IN_MOVED_TO | kind, cookie);
	if (renaming->replaced && !(renaming->flags & LX_RENAME_EXCHANGE))
		notify_self(renaming->replaced, LX_IN_ATTRIB | directory_bit(renaming->replaced));
	notify_self(renaming->moved, LX_IN_MOVE_SELF);
}

void notify_renamed(const struct renaming *renaming)
{
	notify_move(renaming);
	if (renaming->replaced && renaming->flags & LX_RENAME_EXCHANGE)
		notify_move(&(struct renaming){.old_directory = renaming->new_directory,
		                               .old_name = renaming->new_name,
		                               .moved = renaming->replaced,
		                               .new_directory = renaming->old_directory,
		                               .new_name = renaming->old_name});
}

void notify_inode_gone(struct inode *inode)
{
	OWNED(inode) *held = inode_ref(inode);
	notify_self(held, LX_IN_DELETE_SELF);
	for (struct notify_mark *mark; (mark = LIST_FIRST(&held->marks));)
		mark->expire(mark);
}

void notify_unmounted(struct filesystem *filesystem)
{
	struct notify_mark *mark;
	struct notify_mark *next;
	LIST_FOREACH_SAFE (mark, &filesystem->marks, filesystem_link, next)
		mark->deliver(mark,
		              &(struct notification){.mask = LX_IN_UNMOUNT | directory_bit(mark->inode)});
	LIST_FOREACH_SAFE (mark, &filesystem->marks, filesystem_link, next)
		mark->expire(mark);
}
