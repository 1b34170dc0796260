#include "sentry/boot/string_list.h"

#include <string.h>

#include "base/memory.h"

/* A length and a NUL. */
#define SHORTEST_STRING_BYTES 5

int reader_choice(struct reader *reader, unsigned choice_count)
{
	uint8_t choice;
	TRY(reader_u8(reader, &choice));
	return choice < choice_count ? choice : -EBADMSG;
}

int reader_array(struct reader *reader, uint32_t max_count, size_t item_bytes, uint32_t *count,
                 void *address_of_array)
{
	uint32_t wanted;
	TRY(reader_u32(reader, &wanted));
	if (wanted > max_count)
		return -EBADMSG;
	void *array = memory_array((size_t)wanted + 1, item_bytes);
	if (!array)
		return -ENOMEM;
	memcpy(address_of_array, &array, sizeof array);
	*count = wanted;
	return 0;
}

void string_list_encode(struct string_list list, struct writer *writer)
{
	writer_u32(writer, list.count);
	for (uint32_t i = 0; i < list.count; i++)
		writer_string(writer, list.strings[i]);
}

int string_list_decode(struct reader *reader, struct string_list *list)
{
	TRY(reader_array(reader, reader->rest.length / SHORTEST_STRING_BYTES, sizeof *list->strings,
	                 &list->count, &list->strings));
	for (uint32_t i = 0; i < list->count; i++)
		TRY(reader_string(reader, &list->strings[i]));
	return 0;
}
