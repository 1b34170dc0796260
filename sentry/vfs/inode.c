#include "sentry/vfs/inode.h"

#include "sentry/kernel/kernel.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/names.h"

void inode_init(struct inode *inode, struct filesystem *filesystem, const struct inode_operations *operations)
{
	inode->references = 1;
	inode->filesystem = filesystem;
	inode->operations = operations;
	inode->ties = &inode->own_ties;
}

struct inode *inode_ref(struct inode *inode)
{
	inode->references++;
	return inode;
}

static void inodes_release_waiting(void)
{
	kernel.vfs.releasing_inodes = true;
	while (kernel.vfs.released_inodes) {
		struct inode *inode = kernel.vfs.released_inodes;
		kernel.vfs.released_inodes = inode->next_released;
		inode->awaits_release = false;
		/* A filesystem's table of inodes may have handed it out again while it waited. */
		if (inode->references == 0 && inode->operations->release)
			inode->operations->release(inode);
	}
	kernel.vfs.releasing_inodes = false;
}

void inode_unref(struct inode *inode)
{
	if (--inode->references || inode->awaits_release)
		return;
	inode->awaits_release = true;
	inode->next_released = kernel.vfs.released_inodes;
	kernel.vfs.released_inodes = inode;
	if (!kernel.vfs.releasing_inodes)
		inodes_release_waiting();
}

void inode_release_promptly(void (*work)(struct filesystem *filesystem), struct filesystem *filesystem)
{
	const bool was_releasing = kernel.vfs.releasing_inodes;
	inodes_release_waiting();
	work(filesystem);
	kernel.vfs.releasing_inodes = was_releasing;
}

void inode_touch(struct inode *inode, uint32_t attributes)
{
	const struct lx_timespec now = timespec_from_ns(realtime_now_ns());
	if (attributes & ATTRIBUTE_ACCESS_TIME)
		inode->attributes.access_time = now;
	if (attributes & ATTRIBUTE_MODIFY_TIME)
		inode->attributes.modify_time = now;
	if (attributes & ATTRIBUTE_CHANGE_TIME)
		inode->attributes.change_time = now;
}

void inode_apply_creation(struct inode *inode, const struct inode_creation *creation)
{
	struct inode_attributes *attributes = &inode->attributes;
	attributes->mode = creation->mode;
	attributes->links = S_ISDIR(creation->mode) ? 2 : 1;
	attributes->user = creation->user;
	attributes->group = creation->group;
	attributes->special_device = creation->special_device;
	inode_touch(inode, ATTRIBUTE_ACCESS_TIME | ATTRIBUTE_MODIFY_TIME | ATTRIBUTE_CHANGE_TIME);
	attributes->birth_time = attributes->change_time;
}

void inode_apply_change(struct inode *inode, const struct attribute_change *change)
{
	struct inode_attributes *attributes = &inode->attributes;
	inode_touch(inode, ATTRIBUTE_CHANGE_TIME);
	const struct lx_timespec now = attributes->change_time;

	if (change->mask & ATTRIBUTE_MODE)
		attributes->mode = (attributes->mode & S_IFMT) | (change->mode & LX_S_IALLUGO);
	if (change->mask & ATTRIBUTE_USER)
		attributes->user = change->user;
	if (change->mask & ATTRIBUTE_GROUP)
		attributes->group = change->group;
	if (change->mask & ATTRIBUTE_SIZE) {
		attributes->size = change->size;
		attributes->modify_time = now;
	}
	if (change->mask & ATTRIBUTE_ACCESS_TIME)
		attributes->access_time =
		        change->access_time.nanoseconds == LX_UTIME_NOW ? now : change->access_time;
	if (change->mask & ATTRIBUTE_MODIFY_TIME)
		attributes->modify_time =
		        change->modify_time.nanoseconds == LX_UTIME_NOW ? now : change->modify_time;
}

int inode_refresh(struct inode *inode)
{
	return inode->operations->refresh ? inode->operations->refresh(inode) : 0;
}

int inode_permission_by_mode(const struct inode *inode, const struct cred *cred, uint32_t access)
{
	const struct inode_attributes *attributes = &inode->attributes;
	uint32_t granted = attributes->mode;
	if (attributes->user == cred->user.filesystem)
		granted >>= 6;
	else if ((access & (granted ^ (granted >> 3))) && cred_in_group(cred, attributes->group))
		granted >>= 3;
	if (!(access & ~granted))
		return 0;

	const bool is_directory = S_ISDIR(attributes->mode);
	const bool only_reads = is_directory ? !(access & ACCESS_WRITE) : access == ACCESS_READ;
	if (only_reads &&
	    cred_capable_over_file(cred, attributes->user, attributes->group, LX_CAP_DAC_READ_SEARCH))
		return 0;
	if (!is_directory && (access & ACCESS_EXECUTE) && !(attributes->mode & LX_S_IXUGO))
		return -EACCES;
	return cred_capable_over_file(cred, attributes->user, attributes->group, LX_CAP_DAC_OVERRIDE)
	               ? 0
	               : -EACCES;
}

int inode_permission(struct inode *inode, const struct cred *cred, uint32_t access)
{
	if (inode->operations->permission)
		return inode->operations->permission(inode, cred, access);
	return inode_permission_by_mode(inode, cred, access);
}

int inode_deny_writers(struct inode *inode)
{
	if (inode->writers > 0)
		return -ETXTBSY;
	inode->writers--;
	return 0;
}

void inode_allow_writers(struct inode *inode)
{
	inode->writers++;
}
