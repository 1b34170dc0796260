/* Finding the valid word nearest to a mistyped one. Pure; the mistyped word is distrusted. */
#pragma once

#include <stdbool.h>

/* `struct spelling spelling = {.typed = word};`, then each valid word is considered. */
struct spelling {
	const char *typed;
	const char *nearest; /* NULL until a word has been considered */
	unsigned distance;
};

void spelling_consider(struct spelling *spelling, const char *valid);
/* Whether the nearest word is so near that it was probably meant. */
bool spelling_is_close(const struct spelling *spelling);
