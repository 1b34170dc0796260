/* Which node stands for which file, and what it shows. */
#include "sentry/fs/stage/node.h"

#include <string.h>

#include "base/math.h"
#include "base/memory.h"

/* Sets upper files apart from lower ones of another disk. The number is still exact in JavaScript. */
#define UPPER_NUMBER_BIT (1ULL << 52)

struct kept_number {
	uint64_t upper;
	uint64_t shown;
	RB_ENTRY(kept_number) link;
};

static int node_compare(const struct stage_node *a, const struct stage_node *b)
{
	if (a->upper || b->upper)
		return COMPARE((uintptr_t)a->upper, (uintptr_t)b->upper);
	if (a->parent != b->parent)
		return COMPARE((uintptr_t)a->parent, (uintptr_t)b->parent);
	CHECK(a->name && b->name);
	return strcmp(a->name, b->name);
}

static int number_compare(const struct kept_number *a, const struct kept_number *b)
{
	return COMPARE(a->upper, b->upper);
}

DEFINE_TREE(stage_node_tree, stage_node, link, node_compare)
DEFINE_TREE(kept_number_tree, kept_number, link, number_compare)

static struct kept_number *number_find(struct stage_filesystem *stage, uint64_t upper_number)
{
	struct kept_number key = {.upper = upper_number};
	return RB_FIND(kept_number_tree, &stage->kept_numbers, &key);
}

uint64_t stage_number_shown(struct stage_filesystem *stage, uint64_t upper_number)
{
	const struct kept_number *kept = number_find(stage, upper_number);
	return kept ? kept->shown : upper_number ^ UPPER_NUMBER_BIT;
}

void stage_number_drop(struct stage_filesystem *stage, uint64_t upper_number)
{
	struct kept_number *kept = number_find(stage, upper_number);
	if (kept)
		memory_free(RB_REMOVE(kept_number_tree, &stage->kept_numbers, kept));
}

void stage_number_keep(const struct stage_node *node)
{
	struct stage_filesystem *stage = stage_filesystem_of(node);
	stage_number_drop(stage, node->upper->attributes.number);
	/* Without memory the number changes once the node is evicted, as it does between runs. */
	struct kept_number *kept = memory_new(struct kept_number);
	if (!kept)
		return;
	kept->upper = node->upper->attributes.number;
	kept->shown = node->inode.attributes.number;
	RB_INSERT(kept_number_tree, &stage->kept_numbers, kept);
}

void stage_numbers_release(struct stage_filesystem *stage)
{
	struct kept_number *kept, *next;
	RB_FOREACH_SAFE (kept, kept_number_tree, &stage->kept_numbers, next)
		memory_free(RB_REMOVE(kept_number_tree, &stage->kept_numbers, kept));
}

void stage_node_update(struct stage_node *node)
{
	struct inode_attributes *shown = &node->inode.attributes;
	const uint64_t number = shown->number;
	*shown = stage_node_top(node)->attributes;
	shown->number = number;
	if (!node->upper && !node->parent)
		shown->links = 0;
	if (!node->upper || !node->lower)
		return;

	/* For a directory, 1 tells programs that its subdirectories are not counted. */
	shown->links = MIN(shown->links, 1);
	const struct inode_attributes *lower = &node->lower->attributes;
	if (timespec_is_before(shown->change_time, lower->change_time)) {
		shown->change_time = lower->change_time;
		shown->modify_time = lower->modify_time;
	}
}

void stage_node_set_lower(struct stage_node *node, struct inode *lower)
{
	struct inode *old = node->lower;
	node->lower = lower ? inode_ref(lower) : NULL;
	inode_cleanup(&old);
	stage_node_update(node);
}

static struct stage_node *node_new(struct stage_filesystem *stage, uint64_t number)
{
	struct stage_node *node = memory_new(struct stage_node);
	if (!node)
		return NULL;
	inode_init(&node->inode, &stage->filesystem, &stage_inode_operations);
	node->inode.attributes.number = number;
	return node;
}

int stage_node_get(struct stage_filesystem *stage, struct inode *upper, struct inode **out)
{
	struct stage_node key = {.upper = upper};
	struct stage_node *node = RB_FIND(stage_node_tree, &stage->nodes, &key);
	if (node) {
		inode_ref(&node->inode);
	} else {
		node = node_new(stage, stage_number_shown(stage, upper->attributes.number));
		if (!node)
			return -ENOMEM;
		node->upper = inode_ref(upper);
		RB_INSERT(stage_node_tree, &stage->nodes, node);
	}
	stage_node_update(node);
	*out = &node->inode;
	return 0;
}

static struct stage_node *mirror_find(struct stage_node *directory, const char *name)
{
	struct stage_node key = {.parent = directory, .name = (char *)name};
	return RB_FIND(stage_node_tree, &stage_filesystem_of(directory)->nodes, &key);
}

static void mirror_unname(struct stage_node *mirror)
{
	RB_REMOVE(stage_node_tree, &stage_filesystem_of(mirror)->nodes, mirror);
	memory_free(TAKE(mirror->name));
	inode_unref(&TAKE(mirror->parent)->inode);
}

void stage_mirror_forget(struct stage_node *directory, const char *name)
{
	struct stage_node *mirror = mirror_find(directory, name);
	if (!mirror)
		return;
	mirror_unname(mirror);
	stage_node_update(mirror);
}

int stage_mirror_get(struct stage_node *directory, const char *name, struct inode *lower, struct inode **out)
{
	struct stage_node *mirror = mirror_find(directory, name);
	if (mirror && mirror->lower == lower) {
		stage_node_update(mirror);
		*out = inode_ref(&mirror->inode);
		return 0;
	}
	if (mirror)
		stage_mirror_forget(directory, name);

	struct stage_filesystem *stage = stage_filesystem_of(directory);
	SCOPED char *copy = memory_copy_string(name);
	mirror = copy ? node_new(stage, lower->attributes.number) : NULL;
	if (!mirror)
		return -ENOMEM;
	mirror->parent = stage_node_of(inode_ref(&directory->inode));
	mirror->name = TAKE(copy);
	RB_INSERT(stage_node_tree, &stage->nodes, mirror);
	stage_node_set_lower(mirror, lower);
	*out = &mirror->inode;
	return 0;
}

void stage_node_attach(struct stage_node *node, struct inode *upper)
{
	struct stage_filesystem *stage = stage_filesystem_of(node);
	const bool merges = inode_is_directory(upper);
	if (node->parent)
		mirror_unname(node);
	node->upper = inode_ref(upper);
	RB_INSERT(stage_node_tree, &stage->nodes, node);

	/* The file's other names keep the lower file, and with it the number. */
	if (!merges && node->lower->attributes.links > 1)
		node->inode.attributes.number = upper->attributes.number ^ UPPER_NUMBER_BIT;
	stage_number_keep(node);
	stage_node_set_lower(node, merges ? node->lower : NULL);
}

void stage_node_release(struct inode *inode)
{
	struct stage_node *node = stage_node_of(inode);
	if (node->parent)
		mirror_unname(node);
	else if (node->upper)
		RB_REMOVE(stage_node_tree, &stage_filesystem_of(node)->nodes, node);
	inode_cleanup(&node->upper);
	inode_cleanup(&node->lower);
	memory_free(node);
}
