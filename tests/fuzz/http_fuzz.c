/* A message must mean the same whether it arrives at once or a byte at a time. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

#include "base/math.h"
#include "base/text.h"
#include "gofer/net/http/body.h"

/* Returns how many bytes the body has, or an error. Its input grows by `step` whenever more is needed. */
static long body_decode(struct http_body body, struct bytes input, size_t step, struct text *content)
{
	size_t start = 0;
	size_t end = 0;
	while (!http_body_is_complete(&body)) {
		struct http_body_piece piece;
		const long used =
		        http_body_next(&body, (struct bytes){input.data + start, end - start}, &piece);
		if (used == -EAGAIN && end < input.length) {
			end = MIN(end + step, input.length);
			continue;
		}
		start += TRY(used);
		CHECK(used > 0 && start <= end);
		text_append(content, piece.content);
		text_append(content, piece.trailer);
	}
	return start;
}

static void body_check(struct http_body body, struct bytes input)
{
	OWNED(text) at_once = {0};
	OWNED(text) bytewise = {0};
	CHECK(body_decode(body, input, input.length, &at_once) == body_decode(body, input, 1, &bytewise));
	CHECK(at_once.length == bytewise.length);
	CHECK(memcmp(text_string(&at_once), text_string(&bytewise), at_once.length) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct http_head head;
	struct http_body body;
	long length = http_request_parse((struct bytes){data, size}, &head);
	if (length > 0) {
		struct bytes authority;
		CHECK(http_request_authority(&head, &authority) < 0 || authority.length > 0);
		if (http_body_of_request(&head, &body) == 0)
			body_check(body, (struct bytes){data + length, size - length});
		CHECK(http_request_parse((struct bytes){data, length - 1}, &head) == -EAGAIN);
	}

	length = http_response_parse((struct bytes){data, size}, &head);
	if (length > 0 && http_body_of_response(&head, false, &body) == 0)
		body_check(body, (struct bytes){data + length, size - length});
	return 0;
}
