/*
 * Both sides of a connection to a secret's host. The input is pieces that start with "<<" if the server sends
 * them, and are parted by "||". Whatever they are, the workload never gets the value.
 */
#include "tests/fuzz/fuzz.h"

#include <string.h>

#include "gofer/net/rules/host.h"
#include "gofer/net/secret/exchange.h"

/* No framing that we add, for an input of a fuzzer's size, can supply its start. */
#define VALUE "\xff\xfevalue"

static const struct secrets_offer offer = {
        .secrets = {{"TOKEN", "placeholder", VALUE, ""}},
        .secret_count = 1,
        .rules = {{0, "a", 443, .methods = {{"GET", "PUT"}, 2}, .path_prefixes = {{"/v"}, 1}}},
        .rule_count = 1,
};

static int pieces_feed(struct exchange *exchange, struct bytes input)
{
	while (input.length) {
		const uint8_t *end = memmem(input.data, input.length, "||", 2);
		struct bytes piece = {input.data, end ? (size_t)(end - input.data) : input.length};
		const size_t used = piece.length + (end ? 2 : 0);
		input = (struct bytes){input.data + used, input.length - used};

		struct exchange_side *side =
		        text_drop_start(&piece, "<<") ? &exchange->server : &exchange->workload;
		text_append(&side->input.text, piece);
		TRY(exchange_run(exchange));
	}
	exchange->server.input_has_ended = true;
	exchange->workload.input_has_ended = true;
	return exchange_run(exchange);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct audit_log no_audit = {0};
	OWNED(vault) vault;
	CHECK(vault_init(&vault, &offer, &no_audit) == 0);
	OWNED(exchange) exchange;
	exchange_init(&exchange, &vault, (struct secret_site){"a", 443});

	const int error = pieces_feed(&exchange, (struct bytes){data, size});
	CHECK(error < 0 || exchange.workload.output_has_ended);
	const struct bytes output = queue_bytes(&exchange.workload.output);
	CHECK(!memmem(output.data, output.length, VALUE, strlen(VALUE)));
	return 0;
}
