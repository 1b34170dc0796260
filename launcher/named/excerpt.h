/* The start and the end of an output of any length. Pure; the output is distrusted. */
#pragma once

#include "base/text.h"

#define EXCERPT_HALF_BYTES ((size_t)16 << 10)

/* All zeros is empty. */
struct excerpt {
	uint64_t total_bytes;
	uint8_t head[EXCERPT_HALF_BYTES];
	uint8_t tail[EXCERPT_HALF_BYTES]; /* a ring */
};

void excerpt_add(struct excerpt *excerpt, struct bytes more);
bool excerpt_is_whole(const struct excerpt *excerpt);

/* Appends it, with a line in the middle that counts what is left out. The cuts split no UTF-8 character. */
void excerpt_print(const struct excerpt *excerpt, struct text *out);

/* How much of `text` is left without a UTF-8 character that its end cuts short. */
size_t whole_characters_length(struct bytes text);
