/*
 * Disjoint ranges of addresses in order. Finding one, adding one and finding a free gap of a given size all
 * take logarithmic time, whatever the order in which the workload made them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* [start, end). The tree owns every member but those two, which span_resize changes. */
struct span {
	uint64_t start;
	uint64_t end;
	struct span *previous;
	struct span *next;

	struct span *parent;
	struct span *children[2];
	uint64_t priority;
	uint64_t widest_gap; /* of the gaps just below this span and its descendants */
};

/* Zero it and set `random_state` to something secret and odd. */
struct span_tree {
	struct span *root;
	struct span *first;
	struct span *last;
	uint64_t random_state;
};

/* The span overlaps no other. */
void span_insert(struct span_tree *tree, struct span *span);
void span_remove(struct span_tree *tree, struct span *span);
/* The span still overlaps no other, and keeps its neighbours. */
void span_resize(struct span *span, uint64_t start, uint64_t end);

/* The first span that ends above `address`, or NULL. */
struct span *span_after(const struct span_tree *tree, uint64_t address);

/* The highest or the lowest start of `length` free bytes within [low, high). False if there is none. */
bool span_find_highest_gap(const struct span_tree *tree, uint64_t low, uint64_t high, uint64_t length,
                           uint64_t *start);
bool span_find_lowest_gap(const struct span_tree *tree, uint64_t low, uint64_t high, uint64_t length,
                          uint64_t *start);
