/* A treap: ordered by start, and kept shallow by a priority that the workload cannot know. */
#include "sentry/vfs/range_tree.h"

#include <stddef.h>

#include "base/math.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

enum {
	LOWER,
	HIGHER
};

/* Two rounds, since addresses come in regular steps. */
static uint64_t priority_of(const struct file_range *range)
{
	uint64_t hash = (uintptr_t)range * GOLDEN_RATIO;
	hash = (hash ^ hash >> 32) * GOLDEN_RATIO;
	return (hash ^ hash >> 32) * GOLDEN_RATIO;
}

static bool reaches(const struct file_range *subtree, int64_t offset)
{
	return subtree && subtree->reach >= offset;
}

static void summarise(struct file_range *range)
{
	range->reach = range->last;
	for (int side = LOWER; side <= HIGHER; side++)
		if (reaches(range->children[side], range->reach))
			range->reach = range->children[side]->reach;
}

static int side_of(const struct file_range *range)
{
	return range->parent->children[HIGHER] == range ? HIGHER : LOWER;
}

static struct file_range **link_to(struct range_tree *tree, const struct file_range *range)
{
	return range->parent ? &range->parent->children[side_of(range)] : &tree->root;
}

static void rotate_above_parent(struct range_tree *tree, struct file_range *range)
{
	struct file_range *parent = range->parent;
	const int side = side_of(range);
	struct file_range *inner = range->children[!side];

	*link_to(tree, parent) = range;
	range->parent = parent->parent;
	range->children[!side] = parent;
	parent->parent = range;
	parent->children[side] = inner;
	if (inner)
		inner->parent = parent;
	summarise(parent);
	summarise(range);
}

void range_insert(struct range_tree *tree, struct file_range *range)
{
	*range = (struct file_range){.first = range->first, .last = range->last, .reach = range->last};
	struct file_range **link = &tree->root;
	while (*link) {
		range->parent = *link;
		range->parent->reach = MAX(range->parent->reach, range->last);
		link = &range->parent->children[range->first >= range->parent->first ? HIGHER : LOWER];
	}
	*link = range;
	while (range->parent && priority_of(range) > priority_of(range->parent))
		rotate_above_parent(tree, range);
}

void range_remove(struct range_tree *tree, struct file_range *range)
{
	while (range->children[LOWER] || range->children[HIGHER]) {
		struct file_range *lower = range->children[LOWER];
		struct file_range *higher = range->children[HIGHER];
		const bool lower_rises = !higher || (lower && priority_of(lower) > priority_of(higher));
		rotate_above_parent(tree, lower_rises ? lower : higher);
	}
	*link_to(tree, range) = NULL;
	for (struct file_range *above = range->parent; above; above = above->parent)
		summarise(above);
}

/* The first range that does not end before `wanted`, in a subtree that has one, unless it starts after it. */
static struct file_range *first_overlap_within(struct file_range *range, const struct file_range *wanted)
{
	for (;;) {
		if (reaches(range->children[LOWER], wanted->first))
			range = range->children[LOWER];
		else if (range->last < wanted->first)
			range = range->children[HIGHER];
		else
			return range->first <= wanted->last ? range : NULL;
	}
}

struct file_range *range_first_overlap(const struct range_tree *tree, const struct file_range *wanted)
{
	return reaches(tree->root, wanted->first) ? first_overlap_within(tree->root, wanted) : NULL;
}

struct file_range *range_next_overlap(const struct file_range *range, const struct file_range *wanted)
{
	while (!reaches(range->children[HIGHER], wanted->first)) {
		while (range->parent && side_of(range) == HIGHER)
			range = range->parent;
		struct file_range *next = range->parent;
		if (!next || next->first > wanted->last)
			return NULL;
		if (next->last >= wanted->first)
			return next;
		range = next;
	}
	return first_overlap_within(range->children[HIGHER], wanted);
}
