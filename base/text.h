/* A string that grows on the heap. A failure to grow is remembered, and reported once by text_status. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/bytes.h"
#include "base/owned.h"

#define TEXT_MAX_BYTES ((size_t)64 << 20)

/* `OWNED(text) text = {0};` is empty. */
struct text {
	char *data;
	size_t length;
	size_t capacity;
	bool failed;
};

void text_cleanup(struct text *text);
void text_append(struct text *text, struct bytes bytes);
void text_printf(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Appends distrusted bytes in double quotes, as a C string literal of printable ASCII. */
void text_append_quoted(struct text *text, struct bytes bytes);
/* What was appended, NUL-terminated; never NULL. */
const char *text_string(const struct text *text);
/* The same; valid until the text changes. */
struct bytes bytes_of_text(const struct text *text);
/* -ENOMEM if anything was dropped. */
MUST_CHECK int text_status(const struct text *text);
