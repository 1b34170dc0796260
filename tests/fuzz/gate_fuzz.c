/* The name check of web ports. How the workload cuts its bytes into writes changes nothing of what passes. */
#include "base/math.h"
#include "gofer/net/gate.h"
#include "tests/fuzz/fuzz.h"

static struct rule only_rule = {.kind = RULE_NAME, .name = {"api.test"}};
static const struct access rules = {.mode = NETWORK_ALLOWLIST, .allowed = {true, 1, &only_rule}};

static int feed_in_pieces(struct bytes input, size_t piece_bytes, struct text *passed)
{
	OWNED(gate) gate = {.access = &rules,
	                    .destination = {.host.name = only_rule.name, .port = PORT_HTTP}};
	for (size_t start = 0; start < input.length; start += piece_bytes)
		TRY(gate_feed(&gate,
		              (struct bytes){input.data + start, MIN(piece_bytes, input.length - start)},
		              passed));
	gate_hear_server(&gate, bytes_of_string("HTTP/1.1 200 OK"));
	return gate_feed(&gate, (struct bytes){input.data, 0}, passed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 2 || size > HTTP_HEAD_MAX_BYTES)
		return 0;
	const struct bytes input = {data + 1, size - 1};
	OWNED(text) at_once = {0};
	OWNED(text) in_pieces = {0};
	const int verdict = feed_in_pieces(input, input.length, &at_once);
	CHECK(feed_in_pieces(input, data[0] + 1, &in_pieces) == verdict);
	CHECK(at_once.length == in_pieces.length && at_once.length <= input.length);
	CHECK(memcmp(text_string(&at_once), text_string(&in_pieces), at_once.length) == 0);
	return 0;
}
