/* The HTTP/1.x parser. */
#include "tests/unit/unit.h"

#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "gofer/net/http/body.h"

static struct http_head head;

static void assert_bytes(struct bytes bytes, const char *wanted)
{
	assert_int_equal(bytes.length, strlen(wanted));
	assert_memory_equal(bytes.data, wanted, bytes.length);
}

static long request_parse(const char *text)
{
	return http_request_parse(bytes_of_string(text), &head);
}

static void a_request_is_parsed_once_it_is_whole(UNUSED void **state)
{
	const char *text = "POST /a?b HTTP/1.1\r\nHost: \t x \r\nEmpty:\r\n\r\nbody";
	const size_t length = strlen(text) - strlen("body");
	for (size_t i = 0; i < length; i++)
		assert_int_equal(http_request_parse((struct bytes){(const uint8_t *)text, i}, &head),
		                 -EAGAIN);

	assert_int_equal(request_parse(text), length);
	assert_bytes(head.method, "POST");
	assert_bytes(head.target, "/a?b");
	assert_int_equal(head.minor_version, 1);
	assert_int_equal(head.field_count, 2);
	assert_bytes(head.fields[0].value, "x");
	assert_int_equal(head.fields[1].value.length, 0);
}

static void malformed_heads_are_refused(UNUSED void **state)
{
	static const char *const requests[] = {
	        "GET / HTTP/1.1\n\n",
	        "GET / HTTP/1.1\r\nA: b\nC: d\r\n\r\n",
	        "GET / HTTP/1.1\r\nA: b\rC: d\r\n\r\n",
	        "GET / HTTP/1.1\r\nA: b\r\n c: d\r\n\r\n",
	        "GET / HTTP/1.1\r\nA : b\r\n\r\n",
	        "GET / HTTP/1.1\r\n: b\r\n\r\n",
	        "GET / HTTP/1.1\r\nA\r\n\r\n",
	        "GET / HTTP/1.1\r\nA: \x01\r\n\r\n",
	        "GET  / HTTP/1.1\r\n\r\n",
	        "GET /\t/ HTTP/1.1\r\n\r\n",
	        "GET / HTTP/1.1 \r\n\r\n",
	        "GET / http/1.1\r\n\r\n",
	        "GET /\r\n\r\n",
	        "PRI * HTTP/2.0\r\n\r\n",
	};
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
		assert_int_equal(request_parse(requests[i]), -EBADMSG);

	static const char *const responses[] = {"HTTP/1.1 20 OK\r\n\r\n", "HTTP/1.1 2000\r\n\r\n",
	                                        "HTTP/1.1 099 A\r\n\r\n", "HTTP/1.1 2x0 A\r\n\r\n",
	                                        "HTTP/1.2 200 A\r\n\r\n", "HTTP/1.1\r\n\r\n"};
	for (size_t i = 0; i < ARRAY_SIZE(responses); i++)
		assert_int_equal(http_response_parse(bytes_of_string(responses[i]), &head), -EBADMSG);
}

static void heads_are_bounded(UNUSED void **state)
{
	OWNED(text) wide = {0};
	text_printf(&wide, "GET / HTTP/1.1\r\nA: %*s\r\n\r\n", (int)HTTP_HEAD_MAX_BYTES, "");
	assert_int_equal(request_parse(wide.data), -EMSGSIZE);

	OWNED(text) tall = {0};
	text_printf(&tall, "GET / HTTP/1.1\r\n");
	for (int i = 0; i < HTTP_HEAD_MAX_FIELDS; i++)
		text_printf(&tall, "A: b\r\n");
	assert_int_equal(request_parse(tall.data), -EAGAIN);
	text_printf(&tall, "A: b\r\n");
	assert_int_equal(request_parse(tall.data), -EMSGSIZE);
}

static void a_request_has_one_authority(UNUSED void **state)
{
	static const struct {
		const char *request;
		int result;
	} cases[] = {
	        {"GET / HTTP/1.1\r\nhOST: a\r\n\r\n", 0},
	        {"OPTIONS * HTTP/1.1\r\nHost: a\r\n\r\n", 0},
	        {"GET http://a/x HTTP/1.1\r\nHost: a\r\n\r\n", 0},
	        {"GET / HTTP/1.0\r\n\r\n", -EBADMSG},
	        {"GET / HTTP/1.1\r\nHost: a\r\nHost: a\r\n\r\n", -EBADMSG},
	        {"GET http://b/ HTTP/1.1\r\nHost: a\r\n\r\n", -EBADMSG},
	        {"GET http://a@b/ HTTP/1.1\r\nHost: a\r\n\r\n", -EBADMSG},
	        {"GET http://a.b/ HTTP/1.1\r\nHost: a\r\n\r\n", -EBADMSG},
	        {"CONNECT b:443 HTTP/1.1\r\nHost: a\r\n\r\n", -EBADMSG},
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct bytes authority = bytes_of_string("a");
		assert_true(request_parse(cases[i].request) > 0);
		assert_int_equal(http_request_authority(&head, &authority), cases[i].result);
		assert_bytes(authority, "a");
	}
}

static void ambiguous_framing_is_refused(UNUSED void **state)
{
	static const char *const fields[] = {
	        "Content-Length: 1\r\nTransfer-Encoding: chunked",
	        "Content-Length: 1\r\nContent-Length: 1",
	        "Content-Length: 1, 1",
	        "Content-Length: +1",
	        "Content-Length: 0x1",
	        "Content-Length: 1a",
	        "Content-Length:",
	        "Content-Length: 9223372036854775808",
	        "Transfer-Encoding: gzip, chunked",
	        "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked",
	        "Transfer-Encoding: identity",
	        "Transfer-Encoding:",
	};
	struct http_body body;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		OWNED(text) text = {0};
		text_printf(&text, "POST / HTTP/1.1\r\n%s\r\n\r\n", fields[i]);
		assert_true(request_parse(text.data) > 0);
		assert_int_equal(http_body_of_request(&head, &body), -EBADMSG);
		assert_int_equal(http_body_of_response(&head, false, &body), -EBADMSG);
	}
	assert_true(request_parse("POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n") > 0);
	assert_int_equal(http_body_of_request(&head, &body), -EBADMSG);
}

static enum http_framing response_framing(const char *text, bool answers_head_request)
{
	struct http_body body;
	assert_true(http_response_parse(bytes_of_string(text), &head) > 0);
	assert_int_equal(http_body_of_response(&head, answers_head_request, &body), 0);
	return body.framing;
}

static void some_responses_have_no_body(UNUSED void **state)
{
	assert_int_equal(response_framing("HTTP/1.1 200\r\n\r\n", false), HTTP_FRAMING_CLOSE);
	assert_int_equal(response_framing("HTTP/1.1 200 \r\nContent-Length: 5\r\n\r\n", false),
	                 HTTP_FRAMING_LENGTH);
	assert_int_equal(response_framing("HTTP/1.1 200 A\r\nContent-Length: 5\r\n\r\n", true),
	                 HTTP_FRAMING_NONE);
	assert_int_equal(response_framing("HTTP/1.1 304 A\r\nContent-Length: 5\r\n\r\n", false),
	                 HTTP_FRAMING_NONE);
	assert_int_equal(response_framing("HTTP/1.1 204 A\r\n\r\n", false), HTTP_FRAMING_NONE);
	assert_int_equal(response_framing("HTTP/1.1 100 A\r\n\r\n", false), HTTP_FRAMING_NONE);
}

/* Feeds a chunked body one more byte at a time. Returns how much of it was used. */
static long chunks_decode(const char *text, struct text *content)
{
	struct http_body body = {HTTP_FRAMING_CHUNKED, .stage = HTTP_BODY_CHUNK_SIZE};
	size_t start = 0;
	for (size_t end = 1; end <= strlen(text) && !http_body_is_complete(&body); end++) {
		struct http_body_piece piece;
		const long used = http_body_next(
		        &body, (struct bytes){(const uint8_t *)text + start, end - start}, &piece);
		if (used == -EAGAIN)
			continue;
		start += TRY(used);
		text_append(content, piece.content);
		text_append(content, piece.trailer);
	}
	return http_body_is_complete(&body) ? (long)start : -EAGAIN;
}

static void chunks_are_decoded(UNUSED void **state)
{
	const char *text = "2;a=\"b\"\r\nab\r\n00A\r\n0123456789\r\n0\r\nSum: 1\r\n\r\nnext";
	OWNED(text) content = {0};
	assert_int_equal(chunks_decode(text, &content), strlen(text) - strlen("next"));
	assert_string_equal(content.data, "ab0123456789Sum: 1\r\n\r\n");
}

static void malformed_chunks_are_refused(UNUSED void **state)
{
	static const char *const bodies[] = {
	        "1\na\r\n",
	        "1\r\na\n",
	        "1\r\nab\r\n",
	        "\r\n",
	        "\n",
	        "0x1\r\n",
	        " 1\r\n",
	        "1 \r\n",
	        "-1\r\n",
	        "1;a=\"\r\n",
	        "1;a\rb\r\n",
	        "8000000000000000\r\n",
	        "0\r\nHost: b\r\n\r\n",
	        "0\r\nGET / HTTP/1.1\r\n\r\n",
	};
	for (size_t i = 0; i < ARRAY_SIZE(bodies); i++) {
		OWNED(text) content = {0};
		assert_int_equal(chunks_decode(bodies[i], &content), -EBADMSG);
	}

	OWNED(text) endless = {0};
	OWNED(text) content = {0};
	text_printf(&endless, "1;%*s", HTTP_CHUNK_LINE_MAX_BYTES, "");
	assert_int_equal(chunks_decode(endless.data, &content), -EMSGSIZE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_request_is_parsed_once_it_is_whole),
	        cmocka_unit_test(malformed_heads_are_refused),
	        cmocka_unit_test(heads_are_bounded),
	        cmocka_unit_test(a_request_has_one_authority),
	        cmocka_unit_test(ambiguous_framing_is_refused),
	        cmocka_unit_test(some_responses_have_no_body),
	        cmocka_unit_test(chunks_are_decoded),
	        cmocka_unit_test(malformed_chunks_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
