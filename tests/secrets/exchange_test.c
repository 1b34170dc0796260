/* The clear text of a connection to a secret's host, byte for byte. */
#include "tests/unit/unit.h"

#include <string.h>

#include "gofer/net/secret/exchange.h"

#define VALUE "made-up-value-0123456"
#define SHOWN "sentryplaceholderxxxx"
#define NARROW_VALUE "narrow-value-65432100"
#define NARROW_SHOWN "sentrynarrowxxxxxxxxx"
#define HOST "Host: api.test\r\n"
#define END "Accept-Encoding: identity\r\n\r\n"
#define GET "GET / HTTP/1.1\r\n" HOST
#define OK "HTTP/1.1 200 OK\r\n"
#define CHUNKED "Transfer-Encoding: chunked\r\n\r\n"
#define UPGRADED "HTTP/1.1 101 Go\r\nUpgrade: websocket\r\n\r\n"

#define BYTES(literal) ((struct bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

static const struct secrets_offer offer = {
        .secrets = {{"TOKEN", SHOWN, VALUE, ""},
                    {"NARROW", NARROW_SHOWN, NARROW_VALUE, ""},
                    {"ELSEWHERE", "sentryelsewherexxxxxx", "value-of-another-host", ""}},
        .secret_count = 3,
        .rules = {{0, "api.test", 443, .headers = {{"X-Token"}, 1}},
                  {1, "api.test", 443, .methods = {{"GET"}, 1}, .path_prefixes = {{"/v1"}, 1}},
                  {2, "api.test", .port = 8443},
                  {2, "other.test", .port = 443}},
        .rule_count = 4,
};

static struct audit_log no_audit;
static struct vault vault;
static struct exchange exchange;

static void reconnect(void)
{
	exchange_cleanup(&exchange);
	exchange_init(&exchange, &vault, (struct secret_site){"api.test", 443});
}

static int set_up(UNUSED void **state)
{
	assert_int_equal(vault_init(&vault, &offer, &no_audit), 0);
	exchange_init(&exchange, &vault, (struct secret_site){"api.test", 443});
	return 0;
}

static int tear_down(UNUSED void **state)
{
	exchange_cleanup(&exchange);
	vault_cleanup(&vault);
	return 0;
}

static int feed(struct exchange_side *side, struct bytes input)
{
	text_append(&side->input.text, input);
	return exchange_run(&exchange);
}

static void assert_output(struct exchange_side *side, struct bytes wanted)
{
	const struct bytes output = queue_bytes(&side->output);
	assert_string_equal((const char *)output.data, (const char *)wanted.data);
	assert_int_equal(output.length, wanted.length);
	assert_memory_equal(output.data, wanted.data, wanted.length);
	queue_take(&side->output, output.length);
}

static void assert_passes(struct exchange_side *from, struct bytes sent, struct exchange_side *to,
                          struct bytes received)
{
	assert_int_equal(feed(from, sent), 0);
	assert_output(to, received);
}

#define assert_request(sent, received)                                                                       \
	assert_passes(&exchange.workload, BYTES(sent), &exchange.server, BYTES(received))
#define assert_response(sent, received)                                                                      \
	assert_passes(&exchange.server, BYTES(sent), &exchange.workload, BYTES(received))

static void values_go_only_into_credential_fields(UNUSED void **state)
{
	assert_request("POST /" SHOWN " HTTP/1.1\r\n" HOST "authorization: Bearer " SHOWN
	               "\r\nX-API-KEY:" SHOWN "\r\nApi-Key: " SHOWN "," SHOWN "\r\nX-Token: " SHOWN
	               "\r\nCookie: " SHOWN "\r\n" CHUNKED "15;x\r\n" SHOWN "\r\n0\r\nAuthorization: " SHOWN
	               "\r\n\r\n",
	               "POST /" SHOWN " HTTP/1.1\r\n" HOST "authorization: Bearer " VALUE
	               "\r\nX-API-KEY: " VALUE "\r\nApi-Key: " VALUE "," VALUE "\r\nX-Token: " VALUE
	               "\r\nCookie: " SHOWN "\r\nTransfer-Encoding: chunked\r\n" END "15\r\n" SHOWN
	               "\r\n0\r\nAuthorization: " SHOWN "\r\n\r\n");
}

static void a_secret_of_another_host_port_or_field_stays_a_placeholder(UNUSED void **state)
{
	assert_request(GET "Api-Key: sentryelsewherexxxxxx\r\nX-Token: " NARROW_SHOWN "\r\n\r\n",
	               GET "Api-Key: sentryelsewherexxxxxx\r\nX-Token: " NARROW_SHOWN "\r\n" END);
}

static void what_would_obscure_an_echo_is_not_asked_for(UNUSED void **state)
{
	assert_request(GET "Accept-Encoding: gzip\r\nTE: gzip\r\nRange: bytes=0-3\r\nIf-Range: a\r\nUpgrade: "
	                   "h2c\r\n\r\n",
	               GET END);
	assert_response(OK "Accept-Ranges: bytes\r\nContent-Length: 0\r\n\r\n",
	                OK "Content-Length: 0\r\n\r\n");
}

static void a_request_for_another_host_is_not_sent(UNUSED void **state)
{
	static const char *const requests[] = {
	        "GET / HTTP/1.1\r\nHost: other.test\r\n\r\n",
	        "GET / HTTP/1.1\r\nHost: api.test:8443\r\n\r\n",
	        "GET / HTTP/1.1\r\nHost: api.test.other.test\r\n\r\n",
	        "GET / HTTP/1.0\r\n\r\n",
	        "GET https://other.test/ HTTP/1.1\r\n" HOST "\r\n",
	        "CONNECT / HTTP/1.1\r\n" HOST "\r\n",
	        GET "Content-Length: 1\r\n" CHUNKED,
	};
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++, reconnect()) {
		assert_int_equal(feed(&exchange.workload, bytes_of_string(requests[i])), -EPROTO);
		assert_output(&exchange.server, BYTES(""));
	}
	assert_request("GET / HTTP/1.1\r\nHost: API.test.:443\r\n\r\n",
	               "GET / HTTP/1.1\r\nHost: API.test.:443\r\n" END);
}

static bool narrow_secret_is_sent(const char *start, const char *field)
{
	reconnect();
	OWNED(text) request = {0};
	text_printf(&request, "%s HTTP/1.1\r\n" HOST "%sApi-Key: " NARROW_SHOWN "\r\n\r\n", start, field);
	const int error = feed(&exchange.workload, bytes_of_text(&request));
	const bool is_sent = strstr(text_string(&exchange.server.output.text), NARROW_VALUE);
	assert_int_equal(error, is_sent ? 0 : -EACCES);
	assert_int_equal(strstr(text_string(&exchange.workload.output.text), "HTTP/1.1 403 ") == NULL,
	                 is_sent);
	return is_sent;
}

static void narrowing_holds_however_a_server_reads_the_request(UNUSED void **state)
{
	static const char *const within[] = {"GET /v1",         "GET /v1/",
	                                     "GET /v1?a=/../%", "GET /v1/@a%2fb",
	                                     "GET /v1/a..b/.c", "GET /v1/%e0%a4%85%f0%9f%80%80"};
	for (size_t i = 0; i < ARRAY_SIZE(within); i++)
		assert_true(narrow_secret_is_sent(within[i], ""));

	static const char *const outside[] = {
	        "POST /v1",
	        "get /v1",
	        "GET /v10",
	        "GET /V1",
	        "GET /?/v1",
	        "GET /v1/../a",
	        "GET /v1/%2e%2E/a",
	        "GET /v1/a%2f..%2f",
	        "GET /v1/a\\..\\b",
	        "GET /v1/..;/a",
	        "GET /v1/%252e%252e",
	        "GET /v1/%c0%ae%c0%ae",
	        "GET /v1/.%00./a",
	        "GET /v1/%u002e",
	        "GET //v1",
	        "GET /v1/%e0%80%ae.",
	        "GET /v1/.%f0%80%80%ae",
	};
	for (size_t i = 0; i < ARRAY_SIZE(outside); i++)
		assert_false(narrow_secret_is_sent(outside[i], ""));
	assert_false(narrow_secret_is_sent("GET /v1", "X-HTTP-Method-Override: DELETE\r\n"));
	assert_false(narrow_secret_is_sent("GET /v1", "x_original_url: /admin\r\n"));
}

static void a_placeholder_cannot_cut_into_another_value(UNUSED void **state)
{
	static const struct secrets_offer overlapping = {
	        .secrets = {{"FIRST", SHOWN, "x-made-up-values", ""},
	                    {"SECOND", NARROW_SHOWN, NARROW_VALUE, ""}},
	        .secret_count = 2,
	        .rules = {{0, "api.test", .port = 443}, {1, "api.test", .port = 443}},
	        .rule_count = 2,
	};
	vault_cleanup(&vault);
	assert_int_equal(vault_init(&vault, &overlapping, &no_audit), 0);
	assert_request(GET "Api-Key: " SHOWN
	                   "entrynarrowxxxxxxxxx\r\nX-Api-Key: sentrynarrowxxxxxxxx" SHOWN NARROW_SHOWN
	                   "\r\n\r\n",
	               GET "Api-Key: x-made-up-valuesentrynarrowxxxxxxxxx\r\nX-Api-Key: "
	                   "sentrynarrowxxxxxxxxx-made-up-values" NARROW_VALUE "\r\n" END);
}

static void a_trailer_cannot_override_a_narrowed_request(UNUSED void **state)
{
	assert_request("GET /v1 HTTP/1.1\r\n" HOST "Api-Key: " NARROW_SHOWN "\r\n" CHUNKED,
	               "GET /v1 HTTP/1.1\r\n" HOST "Api-Key: " NARROW_VALUE
	               "\r\nTransfer-Encoding: chunked\r\n" END);
	assert_int_equal(feed(&exchange.workload, BYTES("0\r\nX-HTTP-Method-Override: DELETE\r\n\r\n")),
	                 -EPROTO);
	assert_output(&exchange.server, BYTES(""));
}

/* Port 443 has a narrowed secret, and 8443 has none. `rest` is the framing and the body. */
static bool request_may_follow(const char *method, uint16_t port, const char *rest)
{
	exchange_cleanup(&exchange);
	exchange_init(&exchange, &vault, (struct secret_site){"api.test", port});
	OWNED(text) request = {0};
	text_printf(&request, "%s /v1 HTTP/1.1\r\n" HOST "%s", method, rest);
	assert_int_equal(feed(&exchange.workload, bytes_of_text(&request)), 0);
	queue_take(&exchange.server.output, queue_length(&exchange.server.output));
	assert_int_equal(feed(&exchange.server, BYTES(OK "Content-Length: 0\r\n\r\n")), 0);

	const bool follows = feed(&exchange.workload, BYTES(GET "\r\n")) == 0;
	assert_output(&exchange.server, follows ? BYTES(GET END) : BYTES(""));
	assert_int_equal(!strstr(text_string(&exchange.workload.output.text), "Connection: close"), follows);
	return follows;
}

static void no_request_follows_a_body_that_could_pass_for_its_start(UNUSED void **state)
{
	const char *one_line = "Content-Length: 2\r\n\r\n{}";
	assert_false(request_may_follow("POST", 443, one_line));
	assert_false(request_may_follow("GET", 8443, one_line));
	assert_true(request_may_follow("POST", 8443, one_line));
	assert_false(request_may_follow("POST", 8443, "Content-Length: 3\r\n\r\na\nb"));
	assert_false(request_may_follow("POST", 8443, "Content-Length: 3\r\n\r\na\rb"));
	assert_false(request_may_follow("POST", 8443, CHUNKED "2\r\n{}\r\n0\r\n\r\n"));
}

static void no_request_follows_a_line_end_that_comes_after_the_response(UNUSED void **state)
{
	exchange.site.port = 8443;
	assert_request("POST / HTTP/1.1\r\n" HOST "Content-Length: 2\r\n\r\n",
	               "POST / HTTP/1.1\r\n" HOST "Content-Length: 2\r\n" END);
	assert_response("HTTP/1.1 204 No\r\n\r\n", "HTTP/1.1 204 No\r\n\r\n");
	assert_request("a\n", "a\n");
	assert_int_equal(feed(&exchange.workload, BYTES(GET "\r\n")), -EPIPE);
	assert_output(&exchange.server, BYTES(""));
}

/* Of "me:" and the placeholder, and of "me:" and the value. */
#define BASIC_SHOWN "bWU6c2VudHJ5cGxhY2Vob2xkZXJ4eHh4"
#define BASIC_VALUE "bWU6bWFkZS11cC12YWx1ZS0wMTIzNDU2"

static void basic_credentials_are_swapped_both_ways(UNUSED void **state)
{
	assert_request(GET "Authorization: basic " BASIC_SHOWN "\r\n\r\n",
	               GET "Authorization: basic " BASIC_VALUE "\r\n" END);
	assert_response(OK "Echo: " BASIC_VALUE " me:" VALUE "\r\n\r\n",
	                OK "Echo: " BASIC_SHOWN " me:" SHOWN "\r\n\r\n");
}

/* Of "mad", with which the value starts, and of the rest of the value. */
#define GUESS "bWFk"
#define VALUE_REST "ZS11cC12YWx1ZS0wMTIzNDU2"

static void basic_credentials_cannot_swallow_the_start_of_an_echo(UNUSED void **state)
{
	assert_request(GET "Authorization: Basic " BASIC_SHOWN GUESS "\r\n\r\n",
	               GET "Authorization: Basic " BASIC_VALUE GUESS "\r\n" END);
	assert_response(OK "\r\n" BASIC_VALUE GUESS " " BASIC_VALUE GUESS VALUE_REST "\n",
	                OK "\r\n" BASIC_SHOWN GUESS " " BASIC_SHOWN "c2VudHJ5cGxhY2Vob2xkZXJ4eHh4\n");
}

static void base64_holds_a_stream_up_only_once_it_was_sent(UNUSED void **state)
{
	assert_request(GET "\r\n", GET END);
	assert_response(OK "\r\n" GUESS, OK "\r\n" GUESS);

	reconnect();
	assert_request(GET "Authorization: Basic " BASIC_SHOWN "\r\n\r\n",
	               GET "Authorization: Basic " BASIC_VALUE "\r\n" END);
	assert_response(OK "\r\n" GUESS, OK "\r\n");
	assert_response(VALUE_REST, "c2VudHJ5cGxhY2Vob2xkZXJ4eHh4");
}

static void echoes_are_swapped_back_in_every_part(UNUSED void **state)
{
	assert_request(GET "\r\n", GET END);
	assert_response("HTTP/1.1 103 " VALUE "\r\n" VALUE ": a\r\n\r\n",
	                "HTTP/1.1 103 " SHOWN "\r\n" SHOWN ": a\r\n\r\n");
	assert_response(OK CHUNKED "6;" VALUE "\r\n>made-\r\n", OK CHUNKED "1\r\n>\r\n");
	assert_response("10\r\nup-value-0123456\r\n", "15\r\n" SHOWN "\r\n");
	assert_response("2\r\nma\r\n0\r\nEcho: " NARROW_VALUE "\r\n\r\n",
	                "2\r\nma\r\n0\r\nEcho: " NARROW_SHOWN "\r\n\r\n");
}

static void a_length_is_kept_only_if_no_swap_changes_it(UNUSED void **state)
{
	assert_request(GET "\r\n", GET END);
	assert_response(OK "Content-Length: 21\r\n\r\n" VALUE, OK "Content-Length: 21\r\n\r\n" SHOWN);

	struct swap *swap;
	assert_request(GET "\r\n", GET END);
	assert_response(OK "Content-Length: 5\r\n\r\n", OK "Content-Length: 5\r\n\r\n");
	assert_int_equal(swap_hold(&vault.table, BYTES("short"), BYTES("longer"), &swap), 0);
	assert_int_equal(feed(&exchange.server, BYTES("short")), -EPROTO);
	assert_output(&exchange.workload, BYTES(""));

	reconnect();
	assert_request(GET "\r\n", GET END);
	assert_response("HTTP/1.0 200 OK\r\nContent-Length: 5\r\n\r\nshort",
	                OK "Transfer-Encoding: chunked\r\nConnection: close\r\n\r\n6\r\nlonger\r\n0\r\n\r\n");
	assert_request("HEAD / HTTP/1.1\r\n" HOST "\r\n", "HEAD / HTTP/1.1\r\n" HOST END);
	assert_response(OK "Content-Length: 5\r\n\r\n", OK "Content-Length: 5\r\n\r\n");
	assert_request("GET / HTTP/1.0\r\n" HOST "\r\n", "GET / HTTP/1.0\r\n" HOST END);
	assert_response(OK "Connection: keep-alive\r\nContent-Length: 5\r\n\r\nshort",
	                OK "Connection: close\r\n\r\nlonger");
	assert_true(exchange.workload.output_has_ended);
}

static void pipelined_requests_go_one_at_a_time(UNUSED void **state)
{
	exchange.workload.input_has_ended = true;
	assert_request(GET "\r\n\r\n" GET "Api-Key: " SHOWN "\r\n\r\n", GET END);
	assert_false(exchange.server.output_has_ended);
	assert_response("HTTP/1.1 204 No\r\n\r\n", "HTTP/1.1 204 No\r\n\r\n");
	assert_output(&exchange.server, BYTES(GET "Api-Key: " VALUE "\r\n" END));
	assert_true(exchange.server.output_has_ended);
	assert_false(exchange.workload.output_has_ended);
}

static void responses_that_cannot_be_read_are_refused(UNUSED void **state)
{
	static const char *const responses[] = {
	        OK "Content-Encoding: gzip\r\n\r\n",
	        OK "Content-Encoding: identity, br\r\n\r\n",
	        OK "Content-Encoding: identity\r\nContent-Encoding: br\r\n\r\n",
	        OK "Transfer-Encoding: gzip, chunked\r\n\r\n",
	        OK "Content-Length: 1\r\n" CHUNKED,
	        "HTTP/1.1 206 Part\r\n\r\n",
	        UPGRADED,
	        VALUE "\r\n",
	};
	for (size_t i = 0; i < ARRAY_SIZE(responses); i++, reconnect()) {
		assert_request(GET "\r\n", GET END);
		assert_int_equal(feed(&exchange.server, bytes_of_string(responses[i])), -EPROTO);
		assert_output(&exchange.workload, BYTES(""));
	}
	assert_int_equal(feed(&exchange.server, BYTES(OK "\r\n" VALUE)), -EPIPE);
	assert_output(&exchange.workload, BYTES(""));
}

static void a_body_that_is_cut_short_lets_no_part_of_a_value_out(UNUSED void **state)
{
	assert_request(GET "\r\n", GET END);
	exchange.server.input_has_ended = true;
	assert_int_equal(feed(&exchange.server, BYTES(OK "Content-Length: 22\r\n\r\n>made-up-value")),
	                 -EPIPE);
	assert_output(&exchange.workload, BYTES(OK "Content-Length: 22\r\n\r\n>"));
}

static void websocket_ask(void)
{
	assert_request(GET "Upgrade: WebSocket\r\nSec-WebSocket-Extensions: permessage-deflate\r\n\r\n",
	               GET "Upgrade: websocket\r\n" END);
}

static void websocket_messages_are_scrubbed_across_frames(UNUSED void **state)
{
	websocket_ask();
	assert_request(SHOWN, "");
	assert_response(UPGRADED, UPGRADED);
	assert_output(&exchange.server, BYTES(SHOWN));

	assert_response("\x01\x05made-", "");
	assert_response("\x89\x15" VALUE, "\x89\x15" SHOWN);
	assert_response("\x00\x10up-value", "");
	assert_response("-0123456", "\x01\x15" SHOWN);
	assert_response("\x80\x00\x82\x02ma", "\x80\x00\x82\x02ma");
	assert_response("\x82\x7f\0\0\0\0\0\x10\0\0" VALUE, "\x02\x15" SHOWN);
}

static void websocket_frames_that_cannot_be_read_are_refused(UNUSED void **state)
{
	websocket_ask();
	assert_int_equal(
	        feed(&exchange.server, BYTES("HTTP/1.1 101 Go\r\nUpgrade: websocket\r\n"
	                                     "Sec-WebSocket-Extensions: permessage-deflate\r\n\r\n")),
	        -EPROTO);

	static const char *const frames[] = {"\xc1\x01z", "\x81\x81zzzzz", "\x80\x01z",
	                                     "\x83\x01z", "\x09\x01z",     "\x8b\x01z"};
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++) {
		reconnect();
		websocket_ask();
		assert_response(UPGRADED, UPGRADED);
		assert_int_equal(feed(&exchange.server, bytes_of_string(frames[i])), -EPROTO);
		assert_output(&exchange.workload, BYTES(""));
	}
}

static void a_use_that_cannot_be_audited_does_not_happen(UNUSED void **state)
{
	struct audit_log broken = {.run = 1, .fd = -1, .source = AUDIT_NETWORK_GOFER};
	vault.audit = &broken;
	assert_int_equal(feed(&exchange.workload, BYTES(GET "Api-Key: " SHOWN "\r\n\r\n")), -EPROTO);
	assert_output(&exchange.server, BYTES(""));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
	        TEST(values_go_only_into_credential_fields),
	        TEST(a_secret_of_another_host_port_or_field_stays_a_placeholder),
	        TEST(what_would_obscure_an_echo_is_not_asked_for),
	        TEST(a_request_for_another_host_is_not_sent),
	        TEST(narrowing_holds_however_a_server_reads_the_request),
	        TEST(a_placeholder_cannot_cut_into_another_value),
	        TEST(a_trailer_cannot_override_a_narrowed_request),
	        TEST(no_request_follows_a_body_that_could_pass_for_its_start),
	        TEST(no_request_follows_a_line_end_that_comes_after_the_response),
	        TEST(basic_credentials_are_swapped_both_ways),
	        TEST(basic_credentials_cannot_swallow_the_start_of_an_echo),
	        TEST(base64_holds_a_stream_up_only_once_it_was_sent),
	        TEST(echoes_are_swapped_back_in_every_part),
	        TEST(a_length_is_kept_only_if_no_swap_changes_it),
	        TEST(pipelined_requests_go_one_at_a_time),
	        TEST(responses_that_cannot_be_read_are_refused),
	        TEST(a_body_that_is_cut_short_lets_no_part_of_a_value_out),
	        TEST(websocket_messages_are_scrubbed_across_frames),
	        TEST(websocket_frames_that_cannot_be_read_are_refused),
	        TEST(a_use_that_cannot_be_audited_does_not_happen),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
