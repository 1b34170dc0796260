#include "gofer/net/rules/scan.h"

#include <string.h>

bool text_cut(struct bytes *text, char separator, struct bytes *rest)
{
	const uint8_t *place = text->length ? memchr(text->data, separator, text->length) : NULL;
	if (!place)
		return false;
	const size_t length = place - text->data;
	*rest = (struct bytes){place + 1, text->length - length - 1};
	text->length = length;
	return true;
}

bool text_drop_start(struct bytes *text, const char *start)
{
	const size_t length = strlen(start);
	if (text->length < length || memcmp(text->data, start, length) != 0)
		return false;
	*text = (struct bytes){text->data + length, text->length - length};
	return true;
}

bool text_drop_end(struct bytes *text, const char *end)
{
	const size_t length = strlen(end);
	if (text->length < length || memcmp(text->data + text->length - length, end, length) != 0)
		return false;
	text->length -= length;
	return true;
}

static bool is_among(uint8_t byte, const char *set)
{
	return byte && strchr(set, byte);
}

bool text_next_word(struct bytes *rest, const char *separators, struct bytes *word)
{
	size_t start = 0;
	while (start < rest->length && is_among(rest->data[start], separators))
		start++;
	size_t end = start;
	while (end < rest->length && !is_among(rest->data[end], separators))
		end++;
	if (end == start)
		return false;
	*word = (struct bytes){rest->data + start, end - start};
	*rest = (struct bytes){rest->data + end, rest->length - end};
	return true;
}
