#include "gofer/net/secret/swap_table.h"

#include <openssl/crypto.h>
#include <string.h>

#include "base/math.h"
#include "base/memory.h"

static void swap_free(struct swap *swap)
{
	text_cleanup(&swap->hidden);
	text_cleanup(&swap->shown);
	memory_free(swap);
}

DEFINE_OWNED(swap, swap_free)

static unsigned pair_of(uint8_t first, uint8_t second)
{
	return first << 8 | second;
}

static void pair_mark(struct swap_table *table, unsigned pair)
{
	table->first_pairs[pair / 8] |= 1 << pair % 8;
}

static void summary_add(struct swap_table *table, const struct swap *swap)
{
	const struct text *hidden = &swap->hidden;
	if (hidden->length > 1)
		pair_mark(table, pair_of(hidden->data[0], hidden->data[1]));
	else
		for (unsigned second = 0; second <= UINT8_MAX; second++)
			pair_mark(table, pair_of(hidden->data[0], second));

	table->longest_bytes = MAX(table->longest_bytes, hidden->length);
	table->hides_spaces |= memchr(hidden->data, ' ', hidden->length) != NULL;
	table->changes_lengths |= hidden->length != swap->shown.length;
}

static void summary_rebuild(struct swap_table *table)
{
	memset(table->first_pairs, 0, sizeof table->first_pairs);
	table->longest_bytes = 0;
	table->hides_spaces = false;
	table->changes_lengths = false;

	const struct swap *swap;
	TAILQ_FOREACH (swap, &table->swaps, link)
		summary_add(table, swap);
}

void swap_table_init(struct swap_table *table)
{
	*table = (struct swap_table){0};
	TAILQ_INIT(&table->swaps);
}

void swap_table_cleanup(struct swap_table *table)
{
	struct swap *swap;
	struct swap *next;
	TAILQ_FOREACH_SAFE (swap, &table->swaps, link, next)
		swap_free(swap);
	swap_table_init(table);
}

/*
 * The workload can have its guesses echoed and time us, so the time must not tell how much of one was right.
 */
static bool text_starts_alike(const struct text *text, struct bytes other)
{
	return CRYPTO_memcmp(text->data, other.data, MIN(text->length, other.length)) == 0;
}

static struct swap *swap_find(const struct swap_table *table, struct bytes hidden)
{
	struct swap *swap;
	TAILQ_FOREACH (swap, &table->swaps, link)
		if (swap->hidden.length == hidden.length && text_starts_alike(&swap->hidden, hidden))
			return swap;
	return NULL;
}

int swap_hold(struct swap_table *table, struct bytes hidden, struct bytes shown, struct swap **out)
{
	CHECK(hidden.length > 0);
	struct swap *swap = swap_find(table, hidden);
	if (swap) {
		table->released_count -= swap->holders == 0;
		TAILQ_REMOVE(&table->swaps, swap, link);
	} else {
		OWNED(swap) *added = memory_new(struct swap);
		if (!added)
			return -ENOMEM;
		text_append(&added->hidden, hidden);
		text_append(&added->shown, shown);
		TRY(text_status(&added->hidden));
		TRY(text_status(&added->shown));
		swap = TAKE(added);
		summary_add(table, swap);
	}
	swap->holders++;
	TAILQ_INSERT_TAIL(&table->swaps, swap, link);
	*out = swap;
	return 0;
}

void swap_release(struct swap_table *table, struct swap *swap)
{
	if (!swap || --swap->holders > 0 || ++table->released_count <= SWAP_TABLE_MAX_RELEASED)
		return;

	struct swap *oldest = TAILQ_FIRST(&table->swaps);
	while (oldest->holders)
		oldest = TAILQ_NEXT(oldest, link);
	TAILQ_REMOVE(&table->swaps, oldest, link);
	swap_free(oldest);
	table->released_count--;
	summary_rebuild(table);
}

size_t swap_table_skip(const struct swap_table *table, struct bytes input)
{
	size_t count = 0;
	for (; count + 1 < input.length; count++) {
		const unsigned pair = pair_of(input.data[count], input.data[count + 1]);
		if (table->first_pairs[pair / 8] & 1 << pair % 8)
			break;
	}
	return count;
}

enum swap_match swap_table_match(const struct swap_table *table, struct bytes input, bool more_follows,
                                 const struct swap **out)
{
	const struct swap *longest = NULL;
	const struct swap *swap;
	TAILQ_FOREACH (swap, &table->swaps, link) {
		if ((uint8_t)swap->hidden.data[0] != input.data[0] ||
		    !text_starts_alike(&swap->hidden, input))
			continue;
		if (swap->hidden.length > input.length) {
			if (more_follows && (!swap->is_base64 || table->expects_base64))
				return SWAP_MATCH_PARTIAL;
		} else if (!longest || swap->hidden.length > longest->hidden.length) {
			longest = swap;
		}
	}
	*out = longest;
	return longest ? SWAP_MATCH_WHOLE : SWAP_MATCH_NONE;
}
