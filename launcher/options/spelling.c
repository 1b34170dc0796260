#include "launcher/options/spelling.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "base/math.h"

/* Only this much of each word is compared. */
#define WORD_MAX_BYTES 32
#define SHORTEST_PREFIX_BYTES 3
#define BYTES_PER_SLIP 4
/* A word that only starts alike is further than one slip, and nearer than two. */
#define SLIP_COST 2
#define START_COST 3

static bool letters_match(char one, char other)
{
	return tolower((unsigned char)one) == tolower((unsigned char)other) || (one == '_' && other == '-');
}

/* The fewest insertions, removals, replacements and swaps of neighbours that turn one word into the other. */
static unsigned edit_distance(const char *typed, const char *valid)
{
	const size_t rows = strnlen(typed, WORD_MAX_BYTES);
	const size_t columns = strnlen(valid, WORD_MAX_BYTES);
	uint8_t cost[WORD_MAX_BYTES + 1][WORD_MAX_BYTES + 1];
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = i + j;
				continue;
			}
			const int gap = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			int least = MIN(gap, cost[i - 1][j - 1] + !letters_match(typed[i - 1], valid[j - 1]));
			if (i > 1 && j > 1 && letters_match(typed[i - 1], valid[j - 2]) &&
			    letters_match(typed[i - 2], valid[j - 1]))
				least = MIN(least, cost[i - 2][j - 2] + 1);
			cost[i][j] = least;
		}
	}
	return cost[rows][columns];
}

/* As "mem" does "memory", and "environment" does "env". */
static bool one_starts_other(const char *typed, const char *valid)
{
	const size_t shorter = MIN(strlen(typed), strlen(valid));
	return shorter >= SHORTEST_PREFIX_BYTES && strncasecmp(typed, valid, shorter) == 0;
}

void spelling_consider(struct spelling *spelling, const char *valid)
{
	unsigned distance = SLIP_COST * edit_distance(spelling->typed, valid);
	if (distance > START_COST && one_starts_other(spelling->typed, valid))
		distance = START_COST;
	if (!spelling->nearest || distance < spelling->distance) {
		spelling->nearest = valid;
		spelling->distance = distance;
	}
}

bool spelling_is_close(const struct spelling *spelling)
{
	return spelling->nearest &&
	       spelling->distance <= START_COST + SLIP_COST * (strlen(spelling->typed) / BYTES_PER_SLIP);
}
