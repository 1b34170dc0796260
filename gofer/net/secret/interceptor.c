#include "gofer/net/secret/interceptor.h"

#include <string.h>
#include <sys/prctl.h>

#include "base/host.h"
#include "base/log.h"
#include "base/memory.h"
#include "gofer/net/secret/authority.h"
#include "gofer/net/secret/bundle.h"
#include "gofer/net/secret/exchange.h"
#include "gofer/net/secret/tls.h"

/* Past this much in a queue of records, the stage before it waits. */
#define QUEUE_FULL_BYTES ((size_t)64 << 10)
/* What OpenSSL holds for a connection's two sessions, which is outside our heap's count. */
#define SESSIONS_BYTES ((size_t)64 << 10)

struct interceptor {
	struct tls ends[INTERCEPTOR_SIDE_COUNT];
	struct exchange exchange;
};

static struct text offer_message;
static struct secrets_offer offer;
static struct vault vault;
static struct authority authority;

static int answer_send(int socket)
{
	OWNED(text) certificate = {0};
	OWNED(text) bundle = {0};
	OWNED(text) java_store = {0};
	TRY(bundle_append_certificate(authority.certificate, &certificate));
	TRY(bundle_append_certificate(authority.certificate, &bundle));
	TRY(bundle_append_pem(offer.workload_roots, &bundle));
	TRY(bundle_make_java_store(bytes_of_text(&bundle), &java_store));

	SCOPED uint8_t *buffer = memory_alloc_uninitialised(SECRETS_MESSAGE_MAX_BYTES);
	if (!buffer)
		return -ENOMEM;
	struct writer writer = writer_over(buffer, SECRETS_MESSAGE_MAX_BYTES);
	const struct secrets_answer answer = {bytes_of_text(&certificate), bytes_of_text(&bundle),
	                                      bytes_of_text(&java_store)};
	secrets_answer_encode(&answer, &writer);
	return secrets_message_send(socket, &writer);
}

static bool has_secret_in_file(void)
{
	for (uint32_t i = 0; i < offer.secret_count; i++)
		if (offer.secrets[i].path[0])
			return true;
	return false;
}

static int secrets_take(int socket, struct audit_log *audit)
{
	/* No core file may hold a value. */
	TRY(host_call(SYS_prctl, PR_SET_DUMPABLE, 0));
	TRY(secrets_message_receive(socket, &offer_message));
	TRY(secrets_offer_decode(bytes_of_text(&offer_message), &offer));
	TRY(vault_init(&vault, &offer, audit));
	if (has_secret_in_file())
		TRY(file_reader_start(&offer, &vault.reader));

	TRY(tls_setup(offer.server_roots));
	TRY(authority_make(&offer, &authority));
	return answer_send(socket);
}

int interceptor_setup(int socket, struct audit_log *audit)
{
	const int error = secrets_take(socket, audit);
	if (error < 0)
		log_line("the network Gofer cannot take the secrets: %s", error_text(error));
	host_close(socket);
	return error;
}

/* The index of the first rule for that site. */
static int rule_find_exactly(const char *host, uint16_t port)
{
	for (uint32_t i = 0; i < offer.rule_count; i++)
		if (scope_has_site(&offer.rules[i], (struct secret_site){host, port}))
			return i;
	return -ENOENT;
}

/* The workload looks localhost up by itself, so a connection to it comes as one to an address. */
static int rule_find(const char *host, uint16_t port)
{
	const int rule = rule_find_exactly(host, port);
	const bool is_localhost = strcmp(host, "127.0.0.1") == 0 || strcmp(host, "::1") == 0;
	return rule < 0 && is_localhost ? rule_find_exactly("localhost", port) : rule;
}

bool interceptor_is_wanted(const char *host, uint16_t port)
{
	return rule_find(host, port) >= 0;
}

void interceptor_free(struct interceptor *interceptor)
{
	tls_cleanup(&interceptor->ends[INTERCEPTOR_WORKLOAD]);
	tls_cleanup(&interceptor->ends[INTERCEPTOR_SERVER]);
	exchange_cleanup(&interceptor->exchange);
	memory_free(interceptor);
	memory_uncharge(SESSIONS_BYTES);
}

DEFINE_OWNED(interceptor, interceptor_free)

int interceptor_new(const char *host, uint16_t port, struct interceptor **out)
{
	const int rule = TRY(rule_find(host, port));
	TRY(memory_charge(SESSIONS_BYTES));
	OWNED(interceptor) *interceptor = memory_new(struct interceptor);
	if (!interceptor) {
		memory_uncharge(SESSIONS_BYTES);
		return -ENOMEM;
	}

	exchange_init(&interceptor->exchange, &vault, (struct secret_site){offer.rules[rule].host, port});
	TRY(tls_open_to_server(&interceptor->ends[INTERCEPTOR_SERVER], offer.rules[rule].host));
	TRY(tls_open_to_workload(&interceptor->ends[INTERCEPTOR_WORKLOAD], &interceptor->exchange.site,
	                         authority.leaves[rule], authority.leaf_key));
	*out = TAKE(interceptor);
	return 0;
}

size_t interceptor_room(const struct interceptor *interceptor, enum interceptor_side side)
{
	const size_t length = queue_length(&interceptor->ends[side].received);
	return length < QUEUE_FULL_BYTES ? QUEUE_FULL_BYTES - length : 0;
}

void interceptor_feed(struct interceptor *interceptor, enum interceptor_side side, struct bytes input)
{
	text_append(&interceptor->ends[side].received.text, input);
}

void interceptor_feed_end(struct interceptor *interceptor, enum interceptor_side side)
{
	interceptor->ends[side].received_all = true;
}

static enum interceptor_side side_opposite(enum interceptor_side side)
{
	return side == INTERCEPTOR_WORKLOAD ? INTERCEPTOR_SERVER : INTERCEPTOR_WORKLOAD;
}

static struct exchange_side *clear_text_of(struct interceptor *interceptor, enum interceptor_side side)
{
	return side == INTERCEPTOR_WORKLOAD ? &interceptor->exchange.workload : &interceptor->exchange.server;
}

/* Passes on the result of a call to that side's TLS, having noted the cause of a failure. */
static int tls_explain(struct interceptor *interceptor, enum interceptor_side side, int result)
{
	const struct tls *tls = &interceptor->ends[side];
	if (result != -EPROTO)
		return result;
	if (side == INTERCEPTOR_WORKLOAD)
		return exchange_fail(
		        &interceptor->exchange,
		        "TLS with the command failed (%s); a secret needs HTTP/1.1 over TLS, from a "
		        "client that trusts $SSL_CERT_FILE",
		        tls_failure(tls));
	if (tls_peer_is_unverified(tls))
		return exchange_fail(&interceptor->exchange,
		                     "the server's certificate is not trusted (%s); for a private CA, set "
		                     "SSL_CERT_FILE for sentry",
		                     tls_failure(tls));
	return exchange_fail(&interceptor->exchange, "TLS with the server failed (%s)", tls_failure(tls));
}

static bool output_is_full(const struct interceptor *interceptor, enum interceptor_side side)
{
	return queue_length(&interceptor->ends[side].to_send) >= QUEUE_FULL_BYTES;
}

/* Decrypts one record, if there is room for what may come of it. Returns whether anything changed. */
static int record_receive(struct interceptor *interceptor, enum interceptor_side side)
{
	struct exchange_side *clear_text = clear_text_of(interceptor, side);
	if (clear_text->input_has_ended || queue_length(&clear_text->input) >= HTTP_HEAD_MAX_BYTES ||
	    output_is_full(interceptor, side_opposite(side)))
		return false;

	const int length = tls_read(&interceptor->ends[side], &clear_text->input.text);
	if (length == -EAGAIN)
		return false;
	clear_text->input_has_ended = TRY(tls_explain(interceptor, side, length)) == 0;
	return true;
}

static int records_send(struct interceptor *interceptor, enum interceptor_side side)
{
	struct exchange_side *clear_text = clear_text_of(interceptor, side);
	const struct bytes output = queue_bytes(&clear_text->output);
	if (output.length) {
		TRY(tls_explain(interceptor, side, tls_write(&interceptor->ends[side], output)));
		queue_take(&clear_text->output, output.length);
	}
	if (clear_text->output_has_ended)
		tls_finish(&interceptor->ends[side], !interceptor->ends[side_opposite(side)].was_cut_off);
	return 0;
}

/* The server goes first: the workload's handshake succeeds only if the real one would have. */
static int handshakes_run(struct interceptor *interceptor)
{
	struct tls *ends = interceptor->ends;
	TRY(tls_explain(interceptor, INTERCEPTOR_SERVER, tls_handshake(&ends[INTERCEPTOR_SERVER])));
	return tls_explain(interceptor, INTERCEPTOR_WORKLOAD, tls_handshake(&ends[INTERCEPTOR_WORKLOAD]));
}

static int pump(struct interceptor *interceptor)
{
	TRY(text_status(&interceptor->ends[INTERCEPTOR_WORKLOAD].received.text));
	TRY(text_status(&interceptor->ends[INTERCEPTOR_SERVER].received.text));
	TRY(handshakes_run(interceptor));

	for (;;) {
		const bool from_server = TRY(record_receive(interceptor, INTERCEPTOR_SERVER));
		const bool from_workload = TRY(record_receive(interceptor, INTERCEPTOR_WORKLOAD));
		if (!from_server && !from_workload)
			return 0;

		const int error = exchange_run(&interceptor->exchange);
		TRY(records_send(interceptor, INTERCEPTOR_WORKLOAD));
		/* A refusal is a whole response. After any other failure, the workload must see a cut. */
		if (error == -EACCES)
			tls_finish(&interceptor->ends[INTERCEPTOR_WORKLOAD], true);
		TRY(error);
		TRY(records_send(interceptor, INTERCEPTOR_SERVER));
	}
}

int interceptor_run(struct interceptor *interceptor)
{
	const int error = pump(interceptor);
	if (error == -ENOMEM)
		return exchange_fail(&interceptor->exchange, "the network Gofer is out of memory");
	return error == -EAGAIN ? 0 : error;
}

const char *interceptor_failure(const struct interceptor *interceptor)
{
	return interceptor->exchange.failure[0] ? interceptor->exchange.failure : NULL;
}

struct bytes interceptor_output(const struct interceptor *interceptor, enum interceptor_side side)
{
	return queue_bytes(&interceptor->ends[side].to_send);
}

void interceptor_output_taken(struct interceptor *interceptor, enum interceptor_side side, size_t length)
{
	queue_take(&interceptor->ends[side].to_send, length);
}

bool interceptor_output_has_ended(const struct interceptor *interceptor, enum interceptor_side side)
{
	return interceptor->ends[side].sent_all && !queue_length(&interceptor->ends[side].to_send);
}
