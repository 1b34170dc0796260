#include "launcher/named/excerpt.h"

#include "base/math.h"

#define LONGEST_CHARACTER_BYTES 4

void excerpt_add(struct excerpt *excerpt, struct bytes more)
{
	for (size_t i = 0; i < more.length; i++) {
		const uint64_t position = excerpt->total_bytes++;
		(position < EXCERPT_HALF_BYTES ? excerpt->head
		                               : excerpt->tail)[position % EXCERPT_HALF_BYTES] = more.data[i];
	}
}

bool excerpt_is_whole(const struct excerpt *excerpt)
{
	return excerpt->total_bytes <= 2 * EXCERPT_HALF_BYTES;
}

static bool continues_character(uint8_t byte)
{
	return (byte & 0xc0) == 0x80;
}

size_t whole_characters_length(struct bytes text)
{
	for (size_t back = 1; back < LONGEST_CHARACTER_BYTES && back <= text.length; back++) {
		const uint8_t byte = text.data[text.length - back];
		if (continues_character(byte))
			continue;
		const size_t needed = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc0 ? 2 : 1;
		return needed > back ? text.length - back : text.length;
	}
	return text.length;
}

/* Appends the output from `start` on, all of which the ring still has. */
static void tail_print(const struct excerpt *excerpt, uint64_t start, struct text *out)
{
	while (start < excerpt->total_bytes) {
		const size_t index = start % EXCERPT_HALF_BYTES;
		const size_t length = MIN(EXCERPT_HALF_BYTES - index, excerpt->total_bytes - start);
		text_append(out, (struct bytes){excerpt->tail + index, length});
		start += length;
	}
}

void excerpt_print(const struct excerpt *excerpt, struct text *out)
{
	struct bytes head = {excerpt->head, MIN(excerpt->total_bytes, EXCERPT_HALF_BYTES)};
	if (excerpt_is_whole(excerpt)) {
		text_append(out, head);
		tail_print(excerpt, EXCERPT_HALF_BYTES, out);
		return;
	}

	head.length = whole_characters_length(head);
	uint64_t start = excerpt->total_bytes - EXCERPT_HALF_BYTES;
	for (int i = 1;
	     i < LONGEST_CHARACTER_BYTES && continues_character(excerpt->tail[start % EXCERPT_HALF_BYTES]);
	     i++)
		start++;
	text_append(out, head);
	text_printf(out, "\n[sentry: %lu bytes left out]\n", start - head.length);
	tail_print(excerpt, start, out);
}
