/*
 * Ranges of a file, which may overlap. Adding one, removing one and finding the next that overlaps another
 * take logarithmic time, whatever the order in which the workload made them.
 */
#pragma once

#include <stdint.h>

/* [first, last]. Those two change only while it is in no tree, and the tree owns the rest. */
struct range {
	int64_t first;
	int64_t last;
	int64_t reach; /* the highest `last` of it and its descendants */
	struct range *parent;
	struct range *children[2];
};

/* All zeros is empty. */
struct range_tree {
	struct range *root;
};

void range_insert(struct range_tree *tree, struct range *range);
void range_remove(struct range_tree *tree, struct range *range);

/* The ranges that overlap `wanted`, in the order of their starts; then NULL. */
struct range *range_first_overlap(const struct range_tree *tree, const struct range *wanted);
struct range *range_next_overlap(const struct range *range, const struct range *wanted);
