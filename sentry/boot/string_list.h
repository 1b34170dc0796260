/* Lists of strings, and the other small parts of descriptions. Decoders distrust their input. */
#pragma once

#include "base/bytes.h"

/* `strings` is on the heap, and ends with a NULL, which is not counted. All zeros is empty. */
struct string_list {
	const char **strings;
	uint32_t count;
};

void string_list_encode(struct string_list list, struct writer *writer);
/* The strings point into the input. The caller frees the array, even after a failure. */
MUST_CHECK int string_list_decode(struct reader *reader, struct string_list *list);

/* One byte below `choice_count`, which is returned. */
MUST_CHECK int reader_choice(struct reader *reader, unsigned choice_count);

/*
 * Reads a u32 count of at most `max_count`, and makes a zeroed array of one more item than that. The caller
 * frees it, even after a failure.
 */
MUST_CHECK int reader_array(struct reader *reader, uint32_t max_count, size_t item_bytes, uint32_t *count,
                            void *address_of_array);
