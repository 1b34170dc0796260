#include "launcher/actions/neutraliser.h"

#define BYTE_ORDER_MARK_MAX_BYTES 4

static bool is_name_byte(uint8_t byte)
{
	return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '-';
}

static bool ends_name(uint8_t byte)
{
	return byte == ':' || byte == ' ' || byte == ']';
}

/* The runner trims Unicode's white space too, so anything beyond ASCII counts. */
static bool may_be_blank(uint8_t byte)
{
	return byte <= ' ' || byte >= 0x7f;
}

static void gap_write(struct neutraliser *neutraliser, struct writer *output)
{
	writer_u8(output, ' ');
	neutraliser->has_changed_output = true;
}

static void held_release(struct neutraliser *neutraliser, struct writer *output)
{
	writer_bytes(output, (struct bytes){neutraliser->held, neutraliser->held_count});
	neutraliser->held_count = 0;
}

/* Returns whether the byte is held too. */
static bool name_continue(struct neutraliser *neutraliser, uint8_t byte, struct writer *output)
{
	if (is_name_byte(byte) && neutraliser->held_count < NEUTRALISER_NAME_BYTES) {
		neutraliser->held[neutraliser->held_count++] = byte;
		return true;
	}
	if (is_name_byte(byte) || (ends_name(byte) && neutraliser->held_count > 1))
		gap_write(neutraliser, output);
	held_release(neutraliser, output);
	return false;
}

/* After such a mark the runner would read UTF-16 or UTF-32, in which commands have other bytes. */
static bool completes_byte_order_mark(struct neutraliser *neutraliser, uint8_t byte)
{
	if (neutraliser->position == BYTE_ORDER_MARK_MAX_BYTES)
		return false;
	neutraliser->position++;
	return (neutraliser->previous == 0xff && byte == 0xfe) ||
	       (neutraliser->previous == 0xfe && byte == 0xff);
}

static enum line_place place_after(enum line_place place, uint8_t byte)
{
	if (byte == '\n' || byte == '\r' || (place == LINE_BLANK_SO_FAR && may_be_blank(byte)))
		return LINE_BLANK_SO_FAR;
	if ((place == LINE_BLANK_SO_FAR && byte == ':') ||
	    (place == LINE_AFTER_FIRST_COLON && may_be_blank(byte) && byte != ' '))
		return LINE_AFTER_FIRST_COLON;
	return LINE_FURTHER_ON;
}

static void byte_feed(struct neutraliser *neutraliser, uint8_t byte, struct writer *output)
{
	if (completes_byte_order_mark(neutraliser, byte))
		gap_write(neutraliser, output);
	if (neutraliser->held_count > 0 && name_continue(neutraliser, byte, output))
		return;

	const bool ends_marker = (byte == ':' && neutraliser->place == LINE_AFTER_FIRST_COLON) ||
	                         (byte == '[' && neutraliser->hash_count == 2);
	if (ends_marker)
		neutraliser->held[neutraliser->held_count++] = byte;
	else
		writer_u8(output, byte);

	neutraliser->place = place_after(neutraliser->place, byte);
	neutraliser->hash_count = byte != '#' ? 0 : neutraliser->hash_count + (neutraliser->hash_count < 2);
	neutraliser->previous = byte;
}

void neutraliser_feed(struct neutraliser *neutraliser, struct bytes input, struct writer *output)
{
	for (size_t i = 0; i < input.length; i++)
		byte_feed(neutraliser, input.data[i], output);
}

void neutraliser_end(struct neutraliser *neutraliser, struct writer *output)
{
	const bool is_within_marker = neutraliser->held_count > 0 || neutraliser->hash_count > 0 ||
	                              neutraliser->place == LINE_AFTER_FIRST_COLON;
	held_release(neutraliser, output);
	if (is_within_marker)
		writer_u8(output, '\n');
}
