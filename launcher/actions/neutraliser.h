/*
 * Breaks the workflow commands of GitHub Actions in a stream of distrusted bytes, however it is cut into
 * writes. The runner obeys `::name` at the start of a line and `##[name` anywhere; they become `: :name` and
 * `## [name`. Pure.
 */
#pragma once

#include "base/bytes.h"

/* No command's name is shorter. Waiting for so much of one leaves `::1` and most binary data alone. */
#define NEUTRALISER_NAME_BYTES 4

/* The most output that `length` bytes of input, and then the end, can give. */
#define NEUTRALISER_OUTPUT_BYTES(length) (2 * ((length) + NEUTRALISER_NAME_BYTES + 1))

enum line_place {
	LINE_BLANK_SO_FAR,
	LINE_AFTER_FIRST_COLON,
	LINE_FURTHER_ON,
};

/* All zeros is the start of a stream. */
struct neutraliser {
	enum line_place place;
	uint8_t hash_count; /* just before here, up to 2 */
	uint8_t previous;
	uint8_t position; /* in the stream, counted only as far as a byte order mark reaches */
	uint8_t held[NEUTRALISER_NAME_BYTES]; /* a marker's last byte, and what may be the start of a name */
	uint8_t held_count;
	bool has_changed_output;
};

void neutraliser_feed(struct neutraliser *neutraliser, struct bytes input, struct writer *output);
/* Ends the line if it stops within a marker, which the next program's output could complete. */
void neutraliser_end(struct neutraliser *neutraliser, struct writer *output);
