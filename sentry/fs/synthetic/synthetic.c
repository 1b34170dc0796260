#include "sentry/fs/synthetic/synthetic.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "sentry/fs/synthetic/text_file.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"

#define ROOT_NUMBER 1
/* Inode numbers are hashes of paths, so the same from run to run, and short enough for a double. */
#define NUMBER_BITS 52
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL
/* In a listing, the tables' entries come before this position and the family's after it. */
#define FAMILY_POSITION 4096
#define MEMBER_NAME_BYTES 32

struct synthetic_filesystem {
	struct filesystem filesystem;
	struct pid_namespace *pids;
};

static const struct inode_operations node_operations;
static const struct inode_operations magic_link_operations;

static struct synthetic_filesystem *synthetic_of(struct filesystem *filesystem)
{
	return CONTAINER_OF(filesystem, struct synthetic_filesystem, filesystem);
}

static struct synthetic_node *node_of(struct inode *inode)
{
	return CONTAINER_OF(inode, struct synthetic_node, inode);
}

static int access_begin_unguarded(struct inode *inode, struct synthetic_access *out)
{
	struct synthetic_node *node = node_of(inode);
	if (node->pid && !node->pid->task)
		return -ESRCH;
	struct task *caller = task_current();
	*out = (struct synthetic_access){
	        .node = node,
	        .caller = caller,
	        .subject = node->pid ? node->pid->task : NULL,
	        .pids = synthetic_of(inode->filesystem)->pids,
	        .opener = caller ? caller->cred : NULL,
	        .argument = node->entry->argument,
	};
	return 0;
}

int synthetic_access_begin(struct inode *inode, const struct file *file, struct synthetic_access *out)
{
	TRY(access_begin_unguarded(inode, out));
	if (file)
		out->opener = file->cred;
	if ((out->node->entry->traits & SYNTHETIC_GUARDED) &&
	    !task_may_inspect(out->caller, out->subject, INSPECT_BY_FILESYSTEM_IDS))
		return -EACCES;
	return 0;
}

/* A task's files are its own while it is dumpable, and otherwise belong to the root of its user namespace. */
static void owners_update(struct inode_attributes *attributes, const struct task *subject)
{
	const struct cred *cred = subject->cred;
	if (subject->process->attributes.dumpable || attributes->mode == SYNTHETIC_DIRECTORY_MODE) {
		attributes->user = cred->user.effective;
		attributes->group = cred->group.effective;
		return;
	}
	const user_id user = id_to_kernel(cred->user_namespace, ID_USER, 0);
	const group_id group = id_to_kernel(cred->user_namespace, ID_GROUP, 0);
	attributes->user = user == ID_INVALID ? 0 : user;
	attributes->group = group == ID_INVALID ? 0 : group;
}

static int node_refresh(struct inode *inode)
{
	struct synthetic_access access;
	if (access_begin_unguarded(inode, &access) < 0)
		return 0;
	if (access.subject)
		owners_update(&inode->attributes, access.subject);
	if (access.node->entry->update)
		access.node->entry->update(&access, &inode->attributes);
	return 0;
}

static int node_permission(struct inode *inode, const struct cred *cred, uint32_t wanted)
{
	const struct synthetic_node *node = node_of(inode);
	const struct task *subject = node->pid ? node->pid->task : NULL;
	if ((wanted & ACCESS_WRITE) && S_ISREG(inode->attributes.mode) && !(inode->attributes.mode & S_IWUSR))
		return -EACCES;
	if (subject) {
		if ((node->entry->traits & SYNTHETIC_OPEN_TO_SELF) &&
		    subject->process == task_current()->process &&
		    (S_ISDIR(inode->attributes.mode) || !(wanted & ACCESS_EXECUTE)))
			return 0;
	}
	TRY(node_refresh(inode));
	return inode_permission_by_mode(inode, cred, wanted);
}

/* Shells open with O_TRUNC, so that is let through. */
static int node_set_attributes(struct inode *inode, const struct attribute_change *change)
{
	if (change->mask & (ATTRIBUTE_MODE | ATTRIBUTE_USER | ATTRIBUTE_GROUP))
		return -EPERM;
	struct attribute_change times = *change;
	times.mask &= ~ATTRIBUTE_SIZE;
	inode_apply_change(inode, &times);
	return 0;
}

static void node_release(struct inode *inode)
{
	pid_cleanup(&node_of(inode)->pid);
	memory_free(node_of(inode));
}

/* What a name in a directory stands for. */
struct child {
	const struct synthetic_entry *entry;
	struct pid *pid;
	uint32_t index;
};

static int node_new(struct filesystem *filesystem, const struct child *child, uint64_t number,
                    struct inode **out)
{
	struct synthetic_node *node = memory_new(struct synthetic_node);
	if (!node)
		return -ENOMEM;
	node->entry = child->entry;
	node->pid = child->pid ? pid_ref(child->pid) : NULL;
	node->index = child->index;
	inode_init(&node->inode, filesystem,
	           child->entry->follow ? &magic_link_operations : &node_operations);
	inode_apply_creation(&node->inode, &(struct inode_creation){.mode = child->entry->mode});
	node->inode.is_fleeting = child->pid != NULL;
	node->inode.attributes.number = number;
	/* 1 tells programs that subdirectories are not counted. */
	node->inode.attributes.links = 1;
	*out = &node->inode;
	return node_refresh(&node->inode);
}

static uint64_t child_number(const struct inode *directory, const char *name)
{
	uint64_t hash = directory->attributes.number * HASH_MULTIPLIER;
	for (; *name; name++)
		hash = (hash ^ hash >> 32 ^ (uint8_t)*name) * HASH_MULTIPLIER;
	return (hash >> (64 - NUMBER_BITS)) + ROOT_NUMBER + 1;
}

/* The number in a member's name, which has no sign and no leading zero; or -1. */
static int64_t member_index(const struct synthetic_family *family, const char *name)
{
	const size_t prefix_length = strlen(family->member->name);
	if (strncmp(name, family->member->name, prefix_length) != 0)
		return -1;
	const struct bytes digits = bytes_of_string(name + prefix_length);
	int64_t index;
	if (strspn(name + prefix_length, "0123456789") != digits.length ||
	    (digits.length > 1 && digits.data[0] == '0') ||
	    synthetic_parse_number(digits, 0, INT32_MAX, &index) < 0)
		return -1;
	return index;
}

static int named_member_find(const struct synthetic_access *directory, const char *name, struct child *out)
{
	const struct synthetic_family *family = directory->node->entry->family;
	for (int64_t index = 0; index <= INT32_MAX && (index = family->next(directory, index)) >= 0;
	     index++) {
		const char *own = family->name(directory, index);
		if (own && strcmp(own, name) == 0) {
			*out = (struct child){family->member, directory->node->pid, index};
			return 0;
		}
	}
	return -ENOENT;
}

static int member_find(const struct synthetic_access *directory, const char *name, struct child *out)
{
	const struct synthetic_family *family = directory->node->entry->family;
	if (family && family->name)
		return named_member_find(directory, name, out);
	const int64_t index = family ? member_index(family, name) : -1;
	if (index < 0)
		return -ENOENT;
	struct pid *pid = family->find_task ? family->find_task(directory, index) : directory->node->pid;
	if (family->find_task ? !pid : family->next(directory, index) != index)
		return -ENOENT;
	*out = (struct child){family->member, pid, index};
	return 0;
}

static int child_find(struct inode *directory, const char *name, struct child *out)
{
	struct synthetic_access access;
	if (access_begin_unguarded(directory, &access) < 0)
		return -ENOENT;

	for (const struct synthetic_entry *entry = access.node->entry->children; entry && entry->name;
	     entry++) {
		if (strcmp(entry->name, name) == 0) {
			*out = (struct child){entry, access.node->pid, access.node->index};
			return 0;
		}
	}
	return member_find(&access, name, out);
}

static int node_lookup(struct inode *directory, struct lookup *lookup, struct inode **out)
{
	struct child child;
	TRY(child_find(directory, lookup->name, &child));
	return node_new(directory->filesystem, &child, child_number(directory, lookup->name), out);
}

static bool node_revalidate(struct inode *directory, struct lookup *lookup, struct inode *cached)
{
	const struct synthetic_node *parent = node_of(directory);
	const struct synthetic_family *family = parent->entry->family;
	if (!cached)
		return false;
	if (!family || node_of(cached)->entry != family->member)
		return !parent->pid || parent->pid->task;
	struct child child;
	return child_find(directory, lookup->name, &child) == 0 && child.pid == node_of(cached)->pid &&
	       child.index == node_of(cached)->index;
}

static bool child_emit(struct directory_sink *sink, const struct inode *directory, const char *name,
                       uint32_t mode, uint64_t next_position)
{
	return sink->emit(sink, name, child_number(directory, name), LX_DT_OF_MODE(mode), next_position);
}

static int directory_read(struct file *file, struct directory_sink *sink)
{
	struct synthetic_access access;
	if (access_begin_unguarded(file->inode, &access) < 0)
		return -ENOENT;
	const uint64_t start = sink->position;

	uint64_t position = 0;
	for (const struct synthetic_entry *entry = access.node->entry->children; entry && entry->name;
	     entry++)
		if (++position > start && !child_emit(sink, file->inode, entry->name, entry->mode, position))
			return 0;

	const struct synthetic_family *family = access.node->entry->family;
	int64_t index = start > FAMILY_POSITION ? (int64_t)(start - FAMILY_POSITION) : 0;
	while (family && index <= INT32_MAX && (index = family->next(&access, index)) >= 0) {
		char name[MEMBER_NAME_BYTES];
		const char *own = family->name ? family->name(&access, index) : NULL;
		if (own)
			snprintf(name, sizeof name, "%s", own);
		else
			snprintf(name, sizeof name, "%s%ld", family->member->name, index);
		if (!child_emit(sink, file->inode, name, family->member->mode, FAMILY_POSITION + ++index))
			break;
	}
	return 0;
}

static const struct file_operations directory_operations = {
        .traits = FILE_SEEKABLE,
        .read_directory = directory_read,
};

/* By name, what is about a task that has gone is simply not there. */
static int access_begin_by_name(struct inode *inode, struct synthetic_access *out)
{
	const int result = synthetic_access_begin(inode, NULL, out);
	return result == -ESRCH ? -ENOENT : result;
}

static int node_open(struct inode *inode, struct file *file)
{
	struct synthetic_access access;
	TRY(access_begin_by_name(inode, &access));
	if (S_ISDIR(inode->attributes.mode)) {
		file->operations = &directory_operations;
		return 0;
	}
	return access.node->entry->open ? access.node->entry->open(&access, file) : text_file_open(file);
}

static int link_read(struct inode *inode, struct text *target)
{
	struct synthetic_access access;
	TRY(access_begin_by_name(inode, &access));
	const struct synthetic_entry *entry = access.node->entry;
	if (entry->show) {
		TRY(entry->show(&access, target));
	} else if (entry->follow) {
		OWNED(path) path = {0};
		TRY(entry->follow(&access, &path));
		path_print(target, &path, &access.caller->fs->root);
		if (target->length >= LX_PATH_MAX)
			return -ENAMETOOLONG;
	} else {
		text_append(target, bytes_of_string(entry->text));
	}
	return text_status(target);
}

static int link_follow(struct inode *inode, struct path *out)
{
	struct synthetic_access access;
	TRY(access_begin_by_name(inode, &access));
	return access.node->entry->follow(&access, out);
}

static const struct inode_operations node_operations = {
        .release = node_release,
        .refresh = node_refresh,
        .permission = node_permission,
        .set_attributes = node_set_attributes,
        .open = node_open,
        .lookup = node_lookup,
        .revalidate = node_revalidate,
        .read_link = link_read,
};

static const struct inode_operations magic_link_operations = {
        .release = node_release,
        .refresh = node_refresh,
        .set_attributes = node_set_attributes,
        .read_link = link_read,
        .follow_link = link_follow,
};

void synthetic_release(struct filesystem *filesystem)
{
	struct synthetic_filesystem *synthetic = synthetic_of(filesystem);
	if (synthetic->pids)
		namespace_unref(&synthetic->pids->namespace);
	memory_free(synthetic);
}

int synthetic_new(const struct filesystem_operations *operations, const struct synthetic_entry *root,
                  struct pid_namespace *pids, struct filesystem **out)
{
	struct synthetic_filesystem *synthetic = memory_new(struct synthetic_filesystem);
	if (!synthetic)
		return -ENOMEM;
	filesystem_init(&synthetic->filesystem, operations);
	synthetic->pids = pids;
	if (pids)
		namespace_ref(&pids->namespace);

	OWNED(filesystem) *filesystem = &synthetic->filesystem;
	TRY(node_new(filesystem, &(struct child){.entry = root}, ROOT_NUMBER, &filesystem->root));
	*out = TAKE(filesystem);
	return 0;
}
