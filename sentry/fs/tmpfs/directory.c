/* The directories of a tmpfs. */
#include <string.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/fs/tmpfs/node.h"

#define MAX_LINKS INT32_MAX
/* The link count of a directory that does not count its subdirectories. */
#define LINKS_UNCOUNTED 1

struct tmpfs_entry {
	const char *name; /* follows the entry */
	uint64_t serial;  /* its position in a listing */
	struct inode *inode;
	RB_ENTRY(tmpfs_entry) name_link;
	RB_ENTRY(tmpfs_entry) age_link;
};

static int entry_compare_names(const struct tmpfs_entry *a, const struct tmpfs_entry *b)
{
	return strcmp(a->name, b->name);
}

/* Newest first, so that a listing ends even if its reader adds a name for each that it reads. */
static int entry_compare_ages(const struct tmpfs_entry *a, const struct tmpfs_entry *b)
{
	return COMPARE(b->serial, a->serial);
}

DEFINE_TREE(entry_name_tree, tmpfs_entry, name_link, entry_compare_names)
DEFINE_TREE(entry_age_tree, tmpfs_entry, age_link, entry_compare_ages)

static struct tmpfs_directory *entries_of(struct inode *directory)
{
	return &tmpfs_node_of(directory)->directory;
}

static struct tmpfs_entry *entry_find(struct inode *directory, const char *name)
{
	struct tmpfs_entry key = {.name = name};
	return RB_FIND(entry_name_tree, &entries_of(directory)->by_name, &key);
}

static void entry_remove(struct inode *directory, struct tmpfs_entry *entry)
{
	RB_REMOVE(entry_name_tree, &entries_of(directory)->by_name, entry);
	RB_REMOVE(entry_age_tree, &entries_of(directory)->by_age, entry);
	directory->attributes.size -= TMPFS_ENTRY_BYTES;
	inode_unref(entry->inode);
	memory_free(entry);
}

struct inode *tmpfs_directory_find(struct inode *directory, const char *name)
{
	const struct tmpfs_entry *entry = entry_find(directory, name);
	return entry ? entry->inode : NULL;
}

int tmpfs_directory_add(struct inode *directory, const char *name, struct inode *inode)
{
	struct tmpfs_directory *entries = entries_of(directory);
	if (directory->attributes.links == 0)
		return -ENOENT;
	if (entries->last_serial == TMPFS_POSITION_LIMIT - 1)
		return -ENOSPC;

	const size_t name_size = strlen(name) + 1;
	struct tmpfs_entry *entry = memory_alloc(sizeof *entry + name_size);
	if (!entry)
		return -ENOSPC;
	entry->name = memcpy(entry + 1, name, name_size);
	if (RB_INSERT(entry_name_tree, &entries->by_name, entry)) {
		memory_free(entry);
		return -EEXIST;
	}
	entry->serial = ++entries->last_serial;
	entry->inode = inode_ref(inode);
	RB_INSERT(entry_age_tree, &entries->by_age, entry);
	directory->attributes.size += TMPFS_ENTRY_BYTES;
	return 0;
}

bool tmpfs_directory_is_empty(struct inode *directory)
{
	return RB_EMPTY(&entries_of(directory)->by_name);
}

void tmpfs_directory_clear(struct inode *directory)
{
	struct tmpfs_entry *entry, *next;
	RB_FOREACH_SAFE (entry, entry_age_tree, &entries_of(directory)->by_age, next)
		entry_remove(directory, entry);
}

bool tmpfs_directory_list(struct inode *directory, struct directory_sink *sink)
{
	struct tmpfs_entry key = {.serial = sink->position ? sink->position - 1 : UINT64_MAX};
	struct entry_age_tree *tree = &entries_of(directory)->by_age;
	for (struct tmpfs_entry *entry = RB_NFIND(entry_age_tree, tree, &key); entry;
	     entry = RB_NEXT(entry_age_tree, tree, entry)) {
		const struct inode_attributes *attributes = &entry->inode->attributes;
		if (!sink->emit(sink, entry->name, attributes->number, LX_DT_OF_MODE(attributes->mode),
		                entry->serial))
			return false;
	}
	return true;
}

/* `inode` has entered (1) or left (-1) the directory. */
static void directory_note_change(struct inode *directory, struct inode *inode, int change)
{
	if (S_ISDIR(inode->attributes.mode) && directory->attributes.links != LINKS_UNCOUNTED)
		directory->attributes.links += change;
	inode_touch(directory, ATTRIBUTE_MODIFY_TIME | ATTRIBUTE_CHANGE_TIME);
	inode->attributes.change_time = directory->attributes.change_time;
}

void tmpfs_directory_note_removal(struct inode *directory, struct inode *inode)
{
	directory_note_change(directory, inode, -1);
	if (S_ISDIR(inode->attributes.mode))
		inode->attributes.links = 0;
	else if (inode->attributes.links)
		inode->attributes.links--;
}

int tmpfs_directory_lookup(struct inode *directory, struct lookup *lookup, struct inode **out)
{
	struct inode *inode = tmpfs_directory_find(directory, lookup->name);
	if (!inode)
		return -ENOENT;
	*out = inode_ref(inode);
	return 0;
}

int tmpfs_directory_create(struct inode *directory, const char *name, const struct inode_creation *creation,
                           struct inode **out)
{
	OWNED(inode) *inode = NULL;
	TRY(tmpfs_node_new(tmpfs_of(directory->filesystem), creation, &inode));
	if (name) {
		TRY(tmpfs_directory_add(directory, name, inode));
		directory_note_change(directory, inode, 1);
	} else {
		inode->attributes.links = 0;
	}
	*out = TAKE(inode);
	return 0;
}

int tmpfs_directory_link(struct inode *directory, const char *name, struct inode *inode)
{
	if (inode->attributes.links >= MAX_LINKS)
		return -EMLINK;
	if (tmpfs_space_free_inodes(&tmpfs_of(directory->filesystem)->space) == 0)
		return -ENOSPC;
	TRY(tmpfs_directory_add(directory, name, inode));
	inode->attributes.links++;
	directory_note_change(directory, inode, 1);
	return 0;
}

static bool may_vanish(struct inode *inode)
{
	return !S_ISDIR(inode->attributes.mode) || tmpfs_directory_is_empty(inode);
}

int tmpfs_directory_remove(struct inode *directory, const char *name, struct inode *inode)
{
	struct tmpfs_entry *entry = entry_find(directory, name);
	if (!entry || entry->inode != inode)
		return -ENOENT;
	if (!may_vanish(inode))
		return -ENOTEMPTY;
	tmpfs_directory_note_removal(directory, inode);
	entry_remove(directory, entry);
	return 0;
}

static void note_move(struct inode *inode, struct inode *from, struct inode *to)
{
	directory_note_change(to, inode, 1);
	directory_note_change(from, inode, -1);
}

int tmpfs_directory_rename(const struct renaming *renaming)
{
	struct tmpfs_entry *source = entry_find(renaming->old_directory, renaming->old_name);
	struct tmpfs_entry *target = entry_find(renaming->new_directory, renaming->new_name);
	struct inode *replaced = target ? target->inode : NULL;
	const bool exchange = renaming->flags & LX_RENAME_EXCHANGE;
	if (!source || source->inode != renaming->moved || replaced != renaming->replaced)
		return -ENOENT;
	if (replaced == renaming->moved)
		return 0;
	if (replaced && !exchange && !may_vanish(replaced))
		return -ENOTEMPTY;

	if (target) {
		target->inode = renaming->moved;
		source->inode = replaced;
	} else {
		TRY(tmpfs_directory_add(renaming->new_directory, renaming->new_name, renaming->moved));
	}
	note_move(renaming->moved, renaming->old_directory, renaming->new_directory);
	if (replaced && exchange) {
		note_move(replaced, renaming->new_directory, renaming->old_directory);
		return 0;
	}
	if (replaced)
		tmpfs_directory_note_removal(renaming->new_directory, replaced);
	entry_remove(renaming->old_directory, source);
	return 0;
}

static int directory_read(struct file *file, struct directory_sink *sink)
{
	tmpfs_directory_list(file->inode, sink);
	return 0;
}

const struct file_operations tmpfs_directory_operations = {
        .traits = FILE_SEEKABLE,
        .read_directory = directory_read,
};
