/*
 * Every text that must not reach the workload, each with the text that stands in for it. One table serves the
 * whole sandbox, since a server may echo on one connection what it was sent on another.
 */
#pragma once

#include "base/containers.h"
#include "base/text.h"

/* How many swaps that nothing holds any more are still applied. */
#define SWAP_TABLE_MAX_RELEASED 64
#define SWAP_TABLE_PAIR_COUNT (1 << 16)

struct swap {
	TAILQ_ENTRY(swap) link;
	uint32_t holders;
	bool is_base64; /* its holder sets this */
	struct text hidden;
	struct text shown;
};

struct swap_table {
	TAILQ_HEAD(, swap) swaps; /* from the least recently held */
	uint32_t released_count;

	/* These follow from the swaps. */
	uint8_t first_pairs[SWAP_TABLE_PAIR_COUNT / 8]; /* a bit for each pair that starts a hidden text */
	size_t longest_bytes;
	bool hides_spaces;
	bool changes_lengths;

	/*
	 * Until a value has been sent in Base64, no stream is held up for what may be the start of that form.
	 */
	bool expects_base64;
	uint64_t suspicious_holds; /* see scrubber.h */
};

enum swap_match {
	SWAP_MATCH_NONE,
	SWAP_MATCH_PARTIAL, /* the input ends within a hidden text */
	SWAP_MATCH_WHOLE,
};

void swap_table_init(struct swap_table *table);
void swap_table_cleanup(struct swap_table *table);

/* Adds a swap, or finds the same one. It is applied at least until it is released. `hidden` is not empty. */
MUST_CHECK int swap_hold(struct swap_table *table, struct bytes hidden, struct bytes shown,
                         struct swap **out);
/* Does nothing for NULL. */
void swap_release(struct swap_table *table, struct swap *swap);

/* How many bytes at the start of `input` surely start no hidden text. */
size_t swap_table_skip(const struct swap_table *table, struct bytes input);
/* The longest hidden text at the start of `input`. A match is partial only if `more_follows`. */
enum swap_match swap_table_match(const struct swap_table *table, struct bytes input, bool more_follows,
                                 const struct swap **out);
