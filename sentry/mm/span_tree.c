/* A treap: ordered by address, and a heap by random priority, which keeps it shallow. */
#include "sentry/mm/span_tree.h"

#include <stddef.h>

#include "base/math.h"

enum {
	LOWER,
	HIGHER
};

static uint64_t gap_start(const struct span *span)
{
	return span->previous ? span->previous->end : 0;
}

static uint64_t gap_below(const struct span *span)
{
	return span->start - gap_start(span);
}

static uint64_t widest_gap(const struct span *span)
{
	return span ? span->widest_gap : 0;
}

static void summarise(struct span *span)
{
	const uint64_t below = MAX(widest_gap(span->children[LOWER]), widest_gap(span->children[HIGHER]));
	span->widest_gap = MAX(gap_below(span), below);
}

static void summarise_to_root(struct span *span)
{
	for (; span; span = span->parent)
		summarise(span);
}

static int side_of(const struct span *span)
{
	return span->parent->children[HIGHER] == span ? HIGHER : LOWER;
}

static struct span **link_to(struct span_tree *tree, const struct span *span)
{
	return span->parent ? &span->parent->children[side_of(span)] : &tree->root;
}

static void rotate_above_parent(struct span_tree *tree, struct span *span)
{
	struct span *parent = span->parent;
	const int side = side_of(span);
	struct span *inner = span->children[!side];

	*link_to(tree, parent) = span;
	span->parent = parent->parent;
	span->children[!side] = parent;
	parent->parent = span;
	parent->children[side] = inner;
	if (inner)
		inner->parent = parent;
	summarise(parent);
	summarise(span);
}

static uint64_t next_priority(struct span_tree *tree)
{
	tree->random_state ^= tree->random_state << 13;
	tree->random_state ^= tree->random_state >> 7;
	tree->random_state ^= tree->random_state << 17;
	return tree->random_state;
}

void span_insert(struct span_tree *tree, struct span *span)
{
	*span = (struct span){.start = span->start, .end = span->end, .priority = next_priority(tree)};

	struct span **link = &tree->root;
	while (*link) {
		span->parent = *link;
		const int side = span->start > span->parent->start ? HIGHER : LOWER;
		*(side == HIGHER ? &span->previous : &span->next) = span->parent;
		link = &span->parent->children[side];
	}
	*link = span;
	*(span->previous ? &span->previous->next : &tree->first) = span;
	*(span->next ? &span->next->previous : &tree->last) = span;

	/* Both neighbours of a leaf are its ancestors, so this covers the gap that the span has narrowed. */
	summarise_to_root(span);
	while (span->parent && span->priority > span->parent->priority)
		rotate_above_parent(tree, span);
}

void span_remove(struct span_tree *tree, struct span *span)
{
	while (span->children[LOWER] || span->children[HIGHER]) {
		struct span *lower = span->children[LOWER];
		struct span *higher = span->children[HIGHER];
		const bool lower_rises = !higher || (lower && lower->priority > higher->priority);
		rotate_above_parent(tree, lower_rises ? lower : higher);
	}
	*link_to(tree, span) = NULL;
	*(span->previous ? &span->previous->next : &tree->first) = span->next;
	*(span->next ? &span->next->previous : &tree->last) = span->previous;
	summarise_to_root(span->parent);
}

void span_resize(struct span *span, uint64_t start, uint64_t end)
{
	span->start = start;
	span->end = end;
	summarise_to_root(span);
	summarise_to_root(span->next);
}

struct span *span_after(const struct span_tree *tree, uint64_t address)
{
	struct span *found = NULL;
	struct span *span = tree->root;
	while (span) {
		if (span->end > address)
			found = span;
		span = span->children[span->end > address ? LOWER : HIGHER];
	}
	return found;
}

/* The span of this subtree, furthest from `direction`, that has `length` free below it. There is one. */
static const struct span *first_roomy_within(const struct span *span, int direction, uint64_t length)
{
	for (;;) {
		if (widest_gap(span->children[!direction]) >= length)
			span = span->children[!direction];
		else if (gap_below(span) >= length)
			return span;
		else
			span = span->children[direction];
	}
}

/* The nearest span beyond this one, in `direction`, that has `length` free below it, or NULL. */
static const struct span *next_roomy(const struct span *span, int direction, uint64_t length)
{
	for (;;) {
		if (widest_gap(span->children[direction]) >= length)
			return first_roomy_within(span->children[direction], direction, length);
		while (span->parent && side_of(span) == direction)
			span = span->parent;
		span = span->parent;
		if (!span || gap_below(span) >= length)
			return span;
	}
}

/* Clips the gap below `above`, or above the last span if that is NULL. True if `length` still fits. */
static bool clip_gap(const struct span_tree *tree, const struct span *above, uint64_t *low, uint64_t *high,
                     uint64_t length)
{
	const struct span *below = above ? above->previous : tree->last;
	const uint64_t start = below ? MAX(below->end, *low) : *low;
	const uint64_t end = above ? MIN(above->start, *high) : *high;
	if (end < start || end - start < length)
		return false;
	*low = start;
	*high = end;
	return true;
}

bool span_find_highest_gap(const struct span_tree *tree, uint64_t low, uint64_t high, uint64_t length,
                           uint64_t *start)
{
	const struct span *above = span_after(tree, high);
	while (!clip_gap(tree, above, &low, &high, length)) {
		above = above ? next_roomy(above, LOWER, length) : tree->last;
		if (!above || above->start <= low)
			return false;
	}
	*start = high - length;
	return true;
}

bool span_find_lowest_gap(const struct span_tree *tree, uint64_t low, uint64_t high, uint64_t length,
                          uint64_t *start)
{
	const struct span *above = span_after(tree, low);
	while (!clip_gap(tree, above, &low, &high, length)) {
		if (!above || above->end >= high)
			return false;
		above = next_roomy(above, HIGHER, length);
	}
	*start = low;
	return true;
}
