/* Bounded reading and writing of little-endian wire formats. The bytes that are read are distrusted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Borrowed bytes. */
struct bytes {
	const uint8_t *data;
	size_t length;
};

struct bytes bytes_of_string(const char *string);

struct reader {
	struct bytes rest;
};

/* Every read fails with -EBADMSG if the input is short or malformed, and then leaves its output alone. */
struct reader reader_over(struct bytes input);
MUST_CHECK int reader_u8(struct reader *reader, uint8_t *out);
MUST_CHECK int reader_u16(struct reader *reader, uint16_t *out);
MUST_CHECK int reader_u32(struct reader *reader, uint32_t *out);
MUST_CHECK int reader_u64(struct reader *reader, uint64_t *out);
MUST_CHECK int reader_i32(struct reader *reader, int32_t *out);
MUST_CHECK int reader_i64(struct reader *reader, int64_t *out);
/* One byte, 0 or 1. */
MUST_CHECK int reader_bool(struct reader *reader, bool *out);
MUST_CHECK int reader_bytes(struct reader *reader, size_t length, struct bytes *out);
/* u32 length | bytes */
MUST_CHECK int reader_blob(struct reader *reader, struct bytes *out);
/* A blob whose last byte is its only NUL. The result points into the input. */
MUST_CHECK int reader_string(struct reader *reader, const char **out);
MUST_CHECK int reader_expect_end(const struct reader *reader);

/* Fills a buffer of fixed size. An overflow is remembered, and reported once by writer_finish. */
struct writer {
	uint8_t *data;
	size_t capacity;
	size_t length;
	bool overflowed;
};

struct writer writer_over(void *buffer, size_t capacity);
void writer_u8(struct writer *writer, uint8_t value);
void writer_u16(struct writer *writer, uint16_t value);
void writer_u32(struct writer *writer, uint32_t value);
void writer_u64(struct writer *writer, uint64_t value);
void writer_bytes(struct writer *writer, struct bytes bytes);
void writer_blob(struct writer *writer, struct bytes bytes);
void writer_string(struct writer *writer, const char *string);
/* Fails with -EMSGSIZE if anything did not fit. */
MUST_CHECK int writer_finish(const struct writer *writer, struct bytes *out);
