#include "gofer/net/http/body.h"

#include <string.h>

#include "base/math.h"

#define STATUS_FIRST_FINAL 200
#define STATUS_NO_CONTENT 204
#define STATUS_NOT_MODIFIED 304
#define CRLF_BYTES 2

static const struct http_body no_body = {HTTP_FRAMING_NONE, .stage = HTTP_BODY_COMPLETE};

/* Returns how many digits `text` starts with, at least one. The number fits a signed 64-bit integer. */
static long number_parse(struct bytes text, int base, uint64_t *out)
{
	int64_t number = 0;
	size_t length = 0;
	for (; length < text.length; length++) {
		const int digit = http_digit_value(text.data[length]);
		if (digit < 0 || digit >= base)
			break;
		if (multiply_overflows(number, base, &number) || add_overflows(number, digit, &number))
			return -EBADMSG;
	}
	if (!length)
		return -EBADMSG;
	*out = number;
	return length;
}

/* -ENOENT if the head declares no framing. */
static int framing_read(const struct http_head *head, struct http_body *out)
{
	struct bytes coding;
	struct bytes length;
	const int coding_error = http_field_find(head, "Transfer-Encoding", &coding);
	const int length_error = http_field_find(head, "Content-Length", &length);

	if (coding_error != -ENOENT) {
		if (coding_error || length_error != -ENOENT || head->minor_version == 0 ||
		    !http_text_is(coding, "chunked"))
			return -EBADMSG;
		*out = (struct http_body){HTTP_FRAMING_CHUNKED, .stage = HTTP_BODY_CHUNK_SIZE};
		return 0;
	}

	uint64_t count;
	TRY(length_error);
	if (number_parse(length, 10, &count) != (long)length.length)
		return -EBADMSG;
	*out = (struct http_body){HTTP_FRAMING_LENGTH, count ? HTTP_BODY_CONTENT : HTTP_BODY_COMPLETE, count};
	return 0;
}

int http_body_of_request(const struct http_head *head, struct http_body *out)
{
	struct http_body body = no_body;
	if (framing_read(head, &body) == -EBADMSG)
		return -EBADMSG;
	*out = body;
	return 0;
}

int http_body_of_response(const struct http_head *head, bool answers_head_request, struct http_body *out)
{
	struct http_body body = {HTTP_FRAMING_CLOSE, .stage = HTTP_BODY_CONTENT};
	if (framing_read(head, &body) == -EBADMSG)
		return -EBADMSG;

	const bool is_empty = answers_head_request || head->status < STATUS_FIRST_FINAL ||
	                      head->status == STATUS_NO_CONTENT || head->status == STATUS_NOT_MODIFIED;
	*out = is_empty ? no_body : body;
	return 0;
}

static long content_take(struct http_body *body, struct bytes input, struct bytes *content)
{
	if (body->framing != HTTP_FRAMING_CLOSE) {
		input.length = MIN(input.length, body->remaining_bytes);
		body->remaining_bytes -= input.length;
		if (!body->remaining_bytes)
			body->stage = body->framing == HTTP_FRAMING_CHUNKED ? HTTP_BODY_CHUNK_END
			                                                    : HTTP_BODY_COMPLETE;
	}
	*content = input;
	return input.length;
}

/* Programs disagree on whether a line may end inside a quoted string, so none may be left open. */
static bool extension_is_plain(struct bytes extension)
{
	bool quoted = false;
	for (size_t i = 0; i < extension.length; i++) {
		const uint8_t byte = extension.data[i];
		if (byte < ' ' || byte > '~' || byte == '\\')
			return false;
		quoted ^= byte == '"';
	}
	return !quoted && (!extension.length || extension.data[0] == ';');
}

/* HEX [;EXTENSION] CRLF */
static long chunk_size_take(struct http_body *body, struct bytes input)
{
	const uint8_t *end = memchr(input.data, '\n', MIN(input.length, HTTP_CHUNK_LINE_MAX_BYTES));
	if (!end)
		return input.length < HTTP_CHUNK_LINE_MAX_BYTES ? -EAGAIN : -EMSGSIZE;
	if (end == input.data || end[-1] != '\r')
		return -EBADMSG;

	const struct bytes line = {input.data, end - 1 - input.data};
	uint64_t size;
	const size_t digits = TRY(number_parse(line, 16, &size));
	if (!extension_is_plain((struct bytes){line.data + digits, line.length - digits}))
		return -EBADMSG;

	body->remaining_bytes = size;
	body->stage = size ? HTTP_BODY_CONTENT : HTTP_BODY_TRAILER;
	return line.length + CRLF_BYTES;
}

static long chunk_end_take(struct http_body *body, struct bytes input)
{
	if (memcmp(input.data, "\r\n", MIN(input.length, CRLF_BYTES)) != 0)
		return -EBADMSG;
	if (input.length < CRLF_BYTES)
		return -EAGAIN;
	body->stage = HTTP_BODY_CHUNK_SIZE;
	return CRLF_BYTES;
}

static long trailer_take(struct http_body *body, struct bytes input, struct bytes *trailer)
{
	struct http_head head;
	const size_t length = TRY(http_trailer_parse(input, &head));

	/* Some programs merge a trailer into the head. */
	for (size_t i = 0; i < head.field_count; i++) {
		const struct bytes name = head.fields[i].name;
		if (http_text_is(name, "Host") || http_text_is(name, "Content-Length") ||
		    http_text_is(name, "Transfer-Encoding") || http_text_is(name, "Content-Encoding"))
			return -EBADMSG;
	}
	*trailer = (struct bytes){input.data, length};
	body->stage = HTTP_BODY_COMPLETE;
	return length;
}

long http_body_next(struct http_body *body, struct bytes input, struct http_body_piece *out)
{
	CHECK(!http_body_is_complete(body));
	*out = (struct http_body_piece){0};
	if (!input.length)
		return -EAGAIN;

	switch (body->stage) {
	case HTTP_BODY_CHUNK_SIZE:
		return chunk_size_take(body, input);
	case HTTP_BODY_CHUNK_END:
		return chunk_end_take(body, input);
	case HTTP_BODY_TRAILER:
		return trailer_take(body, input, &out->trailer);
	default:
		return content_take(body, input, &out->content);
	}
}
