#include "base/bytes.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "integers are copied to the wire as they are");

struct bytes bytes_of_string(const char *string)
{
	return (struct bytes){(const uint8_t *)string, strlen(string)};
}

struct reader reader_over(struct bytes input)
{
	/* Empty bytes may have a null pointer, to which not even 0 may be added. */
	return (struct reader){input.data ? input : bytes_of_string("")};
}

int reader_bytes(struct reader *reader, size_t length, struct bytes *out)
{
	if (length > reader->rest.length)
		return -EBADMSG;
	*out = (struct bytes){reader->rest.data, length};
	reader->rest.data += length;
	reader->rest.length -= length;
	return 0;
}

static int reader_integer(struct reader *reader, void *out, size_t size)
{
	struct bytes bytes;
	TRY(reader_bytes(reader, size, &bytes));
	memcpy(out, bytes.data, size);
	return 0;
}

int reader_u8(struct reader *reader, uint8_t *out)
{
	return reader_integer(reader, out, sizeof *out);
}

int reader_u16(struct reader *reader, uint16_t *out)
{
	return reader_integer(reader, out, sizeof *out);
}

int reader_u32(struct reader *reader, uint32_t *out)
{
	return reader_integer(reader, out, sizeof *out);
}

int reader_u64(struct reader *reader, uint64_t *out)
{
	return reader_integer(reader, out, sizeof *out);
}

int reader_i32(struct reader *reader, int32_t *out)
{
	return reader_integer(reader, out, sizeof *out);
}

int reader_i64(struct reader *reader, int64_t *out)
{
	return reader_integer(reader, out, sizeof *out);
}

int reader_bool(struct reader *reader, bool *out)
{
	uint8_t value;
	TRY(reader_u8(reader, &value));
	if (value > 1)
		return -EBADMSG;
	*out = value;
	return 0;
}

int reader_blob(struct reader *reader, struct bytes *out)
{
	uint32_t length;
	TRY(reader_u32(reader, &length));
	return reader_bytes(reader, length, out);
}

int reader_string(struct reader *reader, const char **out)
{
	struct bytes blob;
	TRY(reader_blob(reader, &blob));
	if (blob.length == 0 || memchr(blob.data, 0, blob.length) != blob.data + blob.length - 1)
		return -EBADMSG;
	*out = (const char *)blob.data;
	return 0;
}

int reader_expect_end(const struct reader *reader)
{
	return reader->rest.length == 0 ? 0 : -EBADMSG;
}

struct writer writer_over(void *buffer, size_t capacity)
{
	return (struct writer){.data = buffer, .capacity = capacity};
}

void writer_bytes(struct writer *writer, struct bytes bytes)
{
	if (bytes.length > writer->capacity - writer->length)
		writer->overflowed = true;
	if (writer->overflowed || bytes.length == 0)
		return;
	memcpy(writer->data + writer->length, bytes.data, bytes.length);
	writer->length += bytes.length;
}

void writer_u8(struct writer *writer, uint8_t value)
{
	writer_bytes(writer, (struct bytes){(const uint8_t *)&value, sizeof value});
}

void writer_u16(struct writer *writer, uint16_t value)
{
	writer_bytes(writer, (struct bytes){(const uint8_t *)&value, sizeof value});
}

void writer_u32(struct writer *writer, uint32_t value)
{
	writer_bytes(writer, (struct bytes){(const uint8_t *)&value, sizeof value});
}

void writer_u64(struct writer *writer, uint64_t value)
{
	writer_bytes(writer, (struct bytes){(const uint8_t *)&value, sizeof value});
}

void writer_blob(struct writer *writer, struct bytes bytes)
{
	if (bytes.length > UINT32_MAX)
		writer->overflowed = true;
	writer_u32(writer, (uint32_t)bytes.length);
	writer_bytes(writer, bytes);
}

void writer_string(struct writer *writer, const char *string)
{
	writer_blob(writer, (struct bytes){(const uint8_t *)string, strlen(string) + 1});
}

int writer_finish(const struct writer *writer, struct bytes *out)
{
	if (writer->overflowed)
		return -EMSGSIZE;
	*out = (struct bytes){writer->data, writer->length};
	return 0;
}
