/*
 * The head of an HTTP/1.x message: its first line and its fields. Pure functions over distrusted bytes.
 * Whatever two programs could read in two ways is refused: bare CR or LF, folded lines, space before a colon.
 */
#pragma once

#include "base/bytes.h"

#define HTTP_HEAD_MAX_BYTES ((size_t)64 << 10)
#define HTTP_HEAD_MAX_FIELDS 256

struct http_field {
	struct bytes name;
	struct bytes value; /* without the white space around it */
};

/* Everything points into the input. */
struct http_head {
	struct bytes method; /* of a request, as is the target */
	struct bytes target;
	uint16_t status; /* of a response, as is the reason */
	struct bytes reason;
	uint8_t minor_version; /* 0 or 1 */
	size_t field_count;
	struct http_field fields[HTTP_HEAD_MAX_FIELDS];
};

/*
 * Each parses the head at the start of `input`, and returns its length with the empty line. Fails with
 * -EAGAIN if it needs more input, -EMSGSIZE past a limit above, or -EBADMSG, and `out` then holds nothing of
 * use.
 */
MUST_CHECK long http_request_parse(struct bytes input, struct http_head *out);
MUST_CHECK long http_response_parse(struct bytes input, struct http_head *out);
/* The same for the fields that follow the last chunk of a body. */
MUST_CHECK long http_trailer_parse(struct bytes input, struct http_head *out);

/* Whether this can be a method or a field's name. */
bool http_is_token(struct bytes text);
/* Compares without regard to ASCII case. */
bool http_text_is(struct bytes text, const char *wanted);
bool http_text_is_among(struct bytes text, const char *const *wanted, size_t wanted_count);
/* The value of a hexadecimal digit, or -EBADMSG. */
MUST_CHECK int http_digit_value(uint8_t byte);
/* The value of the only field of that name: -ENOENT if there is none, and -EBADMSG if there are several. */
MUST_CHECK int http_field_find(const struct http_head *head, const char *name, struct bytes *out);
/* Whether a field of that name has `item` in its comma-separated list. */
bool http_field_lists(const struct http_head *head, const char *name, const char *item);

/*
 * The HOST[:PORT] that a request is for, unparsed. -EBADMSG unless it has exactly one Host field, and its
 * target is a path, "*", or an http or https URL with that same authority.
 */
MUST_CHECK int http_request_authority(const struct http_head *head, struct bytes *out);
