#include "gofer/net/secret/scrubber.h"

#define DELETE 0x7f

void scrubber_cleanup(struct scrubber *scrubber)
{
	text_cleanup(&scrubber->held);
	scrubber->is_suspicious = false;
}

/* Where the last word starts: an ending that could start a hidden text, judged without looking at any. */
static size_t last_word_start(const struct swap_table *table, struct bytes input)
{
	size_t start = input.length;
	while (start > 0 && input.length - start + 1 < table->longest_bytes) {
		const uint8_t byte = input.data[start - 1];
		if (byte < ' ' || byte == DELETE || (byte == ' ' && !table->hides_spaces))
			break;
		start--;
	}
	return start;
}

/* Returns how much of `input` it has dealt with. From `cautious_start` on, only whole matches are. */
static size_t scrub(const struct swap_table *table, struct bytes input, bool more_follows,
                    size_t cautious_start, struct text *out)
{
	size_t copied = 0;
	size_t position = 0;
	while (position < input.length) {
		if (position < cautious_start)
			position += swap_table_skip(
			        table, (struct bytes){input.data + position, cautious_start - position});

		const struct swap *swap;
		const struct bytes rest = {input.data + position, input.length - position};
		const enum swap_match match = swap_table_match(table, rest, more_follows, &swap);
		if (match == SWAP_MATCH_WHOLE) {
			text_append(out, (struct bytes){input.data + copied, position - copied});
			text_append(out, bytes_of_text(&swap->shown));
			position += swap->hidden.length;
			copied = position;
		} else if (match == SWAP_MATCH_PARTIAL || position >= cautious_start) {
			break;
		} else {
			position++;
		}
	}
	if (position > copied)
		text_append(out, (struct bytes){input.data + copied, position - copied});
	return position;
}

/* `input` starts with what was held. A hold that proves false stays counted for good. */
static void suspicion_settle(struct scrubber *scrubber, struct bytes input, bool more_follows)
{
	const struct swap *swap;
	const enum swap_match match = swap_table_match(scrubber->table, input, more_follows, &swap);
	scrubber->is_suspicious = match == SWAP_MATCH_PARTIAL;
	if (match == SWAP_MATCH_WHOLE)
		scrubber->table->suspicious_holds--;
}

int scrubber_pass(struct scrubber *scrubber, struct bytes piece, bool is_last, struct text *out)
{
	struct swap_table *table = scrubber->table;
	OWNED(text) joined = scrubber->held;
	scrubber->held = (struct text){0};
	if (joined.length) {
		text_append(&joined, piece);
		TRY(text_status(&joined));
		piece = bytes_of_text(&joined);
	}
	if (scrubber->is_suspicious)
		suspicion_settle(scrubber, piece, !is_last);

	const bool is_cautious = table->suspicious_holds > 0 && !is_last;
	const size_t done = scrub(table, piece, !is_last,
	                          is_cautious ? last_word_start(table, piece) : piece.length, out);
	if (done < piece.length)
		text_append(&scrubber->held, (struct bytes){piece.data + done, piece.length - done});
	TRY(text_status(&scrubber->held));

	if (!is_cautious && scrubber->held.length >= SCRUBBER_SUSPICIOUS_BYTES) {
		scrubber->is_suspicious = true;
		table->suspicious_holds++;
	}
	return text_status(out);
}

void scrub_whole(struct swap_table *table, struct bytes whole, struct text *out)
{
	if (whole.length)
		scrub(table, whole, false, whole.length, out);
}
