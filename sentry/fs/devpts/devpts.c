#include "sentry/fs/devpts/devpts.h"

#include <stdio.h>
#include <string.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/tty/internal.h"
#include "sentry/vfs/file.h"
#include "sentry/vfs/options.h"

/* Inode numbers, and positions in the folder: ptmx, then the terminals. */
#define ROOT_INODE 1
#define PTMX_INODE 2
#define FIRST_TERMINAL_INODE 3

#define NAME_BYTES sizeof "4294967295"

struct node {
	struct inode inode;
	struct devpts *devpts; /* NULL unless the node holds a number in it */
	uint32_t number;
	struct tty *tty; /* set while it has its name, which holds a reference to both */
	RB_ENTRY(node) link;
};

struct devpts_options {
	uint32_t mode;
	uint32_t ptmx_mode;
	user_id user; /* ID_INVALID for the opener's */
	group_id group;
	uint32_t max_terminals;
};

struct devpts {
	struct filesystem filesystem;
	struct devpts_options options;
	struct inode *ptmx;
	RB_HEAD(node_tree, node) terminals;
};

static int node_compare(const struct node *a, const struct node *b)
{
	return COMPARE(a->number, b->number);
}

DEFINE_TREE(node_tree, node, link, node_compare)

static struct devpts *devpts_of(struct filesystem *filesystem)
{
	return CONTAINER_OF(filesystem, struct devpts, filesystem);
}

static struct node *node_find(struct devpts *devpts, uint32_t number)
{
	struct node key = {.number = number};
	return RB_FIND(node_tree, &devpts->terminals, &key);
}

static void format_name(char name[NAME_BYTES], uint32_t number)
{
	IGNORE(snprintf(name, NAME_BYTES, "%u", number));
}

static int node_lookup(struct inode *directory, struct lookup *lookup, struct inode **out)
{
	struct devpts *devpts = devpts_of(directory->filesystem);
	if (strcmp(lookup->name, "ptmx") == 0) {
		*out = inode_ref(devpts->ptmx);
		return 0;
	}
	uint32_t number;
	if (option_value_parse(bytes_of_string(lookup->name), 10, &number) < 0 ||
	    (lookup->name[0] == '0' && lookup->name[1]))
		return -ENOENT;
	struct node *node = node_find(devpts, number);
	if (!node || !node->tty)
		return -ENOENT;
	*out = inode_ref(&node->inode);
	return 0;
}

static int folder_read(struct file *file, struct directory_sink *sink)
{
	struct devpts *devpts = devpts_of(file->inode->filesystem);
	const uint8_t type = LX_DT_OF_MODE(S_IFCHR);
	const uint64_t position = sink->position;
	if (position < FIRST_TERMINAL_INODE &&
	    !sink->emit(sink, "ptmx", PTMX_INODE, type, FIRST_TERMINAL_INODE))
		return 0;
	struct node *node;
	RB_FOREACH (node, node_tree, &devpts->terminals) {
		const uint64_t inode_number = node->inode.attributes.number;
		char name[NAME_BYTES];
		format_name(name, node->number);
		if (node->tty && inode_number >= position &&
		    !sink->emit(sink, name, inode_number, type, inode_number + 1))
			break;
	}
	return 0;
}

static int folder_open(UNUSED struct inode *inode, struct file *file)
{
	static const struct file_operations operations = {.traits = FILE_SEEKABLE,
	                                                  .read_directory = folder_read};
	file->operations = &operations;
	return 0;
}

static int node_set_attributes(struct inode *inode, const struct attribute_change *change)
{
	inode_apply_change(inode, change);
	return 0;
}

static void node_release(struct inode *inode)
{
	struct node *node = CONTAINER_OF(inode, struct node, inode);
	if (node->devpts)
		RB_REMOVE(node_tree, &node->devpts->terminals, node);
	memory_free(node);
}

static const struct inode_operations node_operations = {
        .release = node_release,
        .set_attributes = node_set_attributes,
        .open = folder_open,
        .lookup = node_lookup,
};

static int node_new(struct devpts *devpts, uint64_t inode_number, struct inode_creation creation,
                    struct inode **out)
{
	struct node *node = memory_new(struct node);
	if (!node)
		return -ENOMEM;
	inode_init(&node->inode, &devpts->filesystem, &node_operations);
	inode_apply_creation(&node->inode, &creation);
	node->inode.attributes.number = inode_number;
	*out = &node->inode;
	return 0;
}

struct tty *devpts_terminal(struct inode *inode)
{
	return inode->operations == &node_operations ? CONTAINER_OF(inode, struct node, inode)->tty : NULL;
}

int devpts_add(struct filesystem *filesystem, struct tty *tty, const struct cred *owner)
{
	struct devpts *devpts = devpts_of(filesystem);
	const struct devpts_options *options = &devpts->options;
	uint32_t number = 0;
	struct node *node;
	RB_FOREACH (node, node_tree, &devpts->terminals)
		number += node->number == number;
	if (number >= options->max_terminals)
		return -ENOSPC;

	const struct inode_creation creation = {
	        .mode = S_IFCHR | options->mode,
	        .user = options->user == ID_INVALID ? owner->user.filesystem : options->user,
	        .group = options->group == ID_INVALID ? owner->group.filesystem : options->group,
	        .special_device = LX_DEVICE(PTY_SLAVE_MAJOR, number),
	};
	struct inode *inode;
	TRY(node_new(devpts, FIRST_TERMINAL_INODE + number, creation, &inode));
	node = CONTAINER_OF(inode, struct node, inode);
	node->devpts = devpts;
	node->number = number;
	node->tty = tty_ref(tty);
	tty->device_number = creation.special_device;
	RB_INSERT(node_tree, &devpts->terminals, node);
	return number;
}

static void node_drop_name(struct node *node)
{
	node->inode.attributes.links = 0;
	tty_unref(TAKE(node->tty));
	inode_unref(&node->inode);
}

void devpts_remove(struct filesystem *filesystem, uint32_t number)
{
	char name[NAME_BYTES];
	format_name(name, number);
	dentry_forget(filesystem->root, name);
	node_drop_name(node_find(devpts_of(filesystem), number));
}

static int parse_option(const struct cred *cred, struct bytes option, struct devpts_options *options)
{
	uint32_t id;
	if (option_take(&option, "mode="))
		return option_value_parse(option, 8, &options->mode);
	if (option_take(&option, "ptmxmode="))
		return option_value_parse(option, 8, &options->ptmx_mode);
	if (option_take(&option, "max="))
		return option_value_parse(option, 10, &options->max_terminals);
	if (option_take(&option, "uid=")) {
		TRY(option_value_parse(option, 10, &id));
		return cred_map_user(cred, id, &options->user);
	}
	if (option_take(&option, "gid=")) {
		TRY(option_value_parse(option, 10, &id));
		return cred_map_group(cred, id, &options->group);
	}
	return option_is(option, "newinstance") ? 0 : -EINVAL;
}

static int parse_options(const struct cred *cred, const char *text, struct devpts_options *out)
{
	struct devpts_options options = {S_IRUSR | S_IWUSR, 0, ID_INVALID, ID_INVALID, DEVPTS_MAX_TERMINALS};
	for (struct bytes option; option_next(&text, &option);)
		TRY(parse_option(cred, option, &options));
	options.mode &= LX_S_IALLUGO;
	options.ptmx_mode &= LX_S_IALLUGO;
	options.max_terminals = MIN(options.max_terminals, DEVPTS_MAX_TERMINALS);
	*out = options;
	return 0;
}

static void devpts_show_options(struct filesystem *filesystem, struct text *out)
{
	const struct devpts_options *options = &devpts_of(filesystem)->options;
	if (options->user != ID_INVALID)
		text_printf(out, ",uid=%u", options->user);
	if (options->group != ID_INVALID)
		text_printf(out, ",gid=%u", options->group);
	text_printf(out, ",mode=%03o,ptmxmode=%03o", options->mode, options->ptmx_mode);
	if (options->max_terminals < DEVPTS_MAX_TERMINALS)
		text_printf(out, ",max=%u", options->max_terminals);
}

static void devpts_release(struct filesystem *filesystem)
{
	struct devpts *devpts = devpts_of(filesystem);
	while (!RB_EMPTY(&devpts->terminals)) {
		struct node *node = RB_ROOT(&devpts->terminals);
		RB_REMOVE(node_tree, &devpts->terminals, node);
		node->devpts = NULL;
		if (node->tty)
			node_drop_name(node);
	}
	if (devpts->ptmx)
		inode_unref(devpts->ptmx);
	memory_free(devpts);
}

static const struct filesystem_operations devpts_operations = {
        .name = "devpts",
        .magic = LX_DEVPTS_SUPER_MAGIC,
        .traits = FILESYSTEM_UNCACHED_MISSES,
        .release = devpts_release,
        .show_options = devpts_show_options,
};

bool filesystem_is_devpts(const struct filesystem *filesystem)
{
	return filesystem && filesystem->operations == &devpts_operations;
}

int devpts_new(struct task *task, const char *options, struct filesystem **out)
{
	struct devpts *devpts = memory_new(struct devpts);
	if (!devpts)
		return -ENOMEM;
	filesystem_init(&devpts->filesystem, &devpts_operations);
	OWNED(filesystem) *filesystem = &devpts->filesystem;
	TRY(parse_options(task->cred, options, &devpts->options));

	struct inode_creation creation = {
	        .mode = S_IFDIR | S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH,
	        .user = task->cred->user.filesystem,
	        .group = task->cred->group.filesystem,
	};
	TRY(node_new(devpts, ROOT_INODE, creation, &filesystem->root));
	creation.mode = S_IFCHR | devpts->options.ptmx_mode;
	creation.special_device = PTY_MASTER_DEVICE;
	TRY(node_new(devpts, PTMX_INODE, creation, &devpts->ptmx));
	*out = TAKE(filesystem);
	return 0;
}

const struct filesystem_type devpts_filesystem_type = {.name = "devpts", .mount = devpts_new};
