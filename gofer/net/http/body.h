/*
 * Where the body of an HTTP/1.x message ends, and which of its bytes are content. Pure functions over
 * distrusted bytes. Framing that two programs could read in two ways is refused with -EBADMSG.
 */
#pragma once

#include "gofer/net/http/head.h"

#define HTTP_CHUNK_LINE_MAX_BYTES 1024

enum http_framing {
	HTTP_FRAMING_NONE, /* there is no body */
	HTTP_FRAMING_LENGTH,
	HTTP_FRAMING_CHUNKED,
	HTTP_FRAMING_CLOSE, /* it ends with the connection, so http_body_is_complete never holds */
};

enum http_body_stage {
	HTTP_BODY_CONTENT,
	HTTP_BODY_CHUNK_SIZE,
	HTTP_BODY_CHUNK_END,
	HTTP_BODY_TRAILER,
	HTTP_BODY_COMPLETE,
};

struct http_body {
	enum http_framing framing;
	enum http_body_stage stage;
	uint64_t remaining_bytes; /* of the content, or of the current chunk */
};

/* At most one of the two is not empty. Both point into the input. */
struct http_body_piece {
	struct bytes content;
	struct bytes trailer; /* with its empty line; http_trailer_parse accepts it */
};

MUST_CHECK int http_body_of_request(const struct http_head *head, struct http_body *out);
MUST_CHECK int http_body_of_response(const struct http_head *head, bool answers_head_request,
                                     struct http_body *out);

/*
 * Takes the next piece of an incomplete body from `input`, and returns how many bytes that used, at least
 * one. Fails with -EAGAIN if it needs more at once, which is never over HTTP_HEAD_MAX_BYTES; -EMSGSIZE; or
 * -EBADMSG.
 */
MUST_CHECK long http_body_next(struct http_body *body, struct bytes input, struct http_body_piece *out);

static inline bool http_body_is_complete(const struct http_body *body)
{
	return body->stage == HTTP_BODY_COMPLETE;
}
