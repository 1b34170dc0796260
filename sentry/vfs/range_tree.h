/*
 * Ranges of a file, which may overlap. Adding one, removing one and finding the next that overlaps another
 * take logarithmic time, whatever the order in which the workload made them.
 */
#pragma once

#include <stdint.h>

/* [first, last]. Those two change only while it is in no tree, and the tree owns the rest. */
struct file_range {
	int64_t first;
	int64_t last;
	int64_t reach; /* the highest `last` of it and its descendants */
	struct file_range *parent;
	struct file_range *children[2];
};

/* All zeros is empty. */
struct range_tree {
	struct file_range *root;
};

void range_insert(struct range_tree *tree, struct file_range *range);
void range_remove(struct range_tree *tree, struct file_range *range);

/* The ranges that overlap `wanted`, in the order of their starts; then NULL. */
struct file_range *range_first_overlap(const struct range_tree *tree, const struct file_range *wanted);
struct file_range *range_next_overlap(const struct file_range *range, const struct file_range *wanted);
