#include "gofer/net/secret/tls.h"

#include <openssl/err.h>
#include <string.h>

#include "base/math.h"
#include "gofer/net/secret/bundle.h"

#define RECORD_MAX_BYTES 16384

/* In ALPN's wire form. */
static const uint8_t protocols[] = "\x08http/1.1\x08http/1.0";
#define PROTOCOLS_BYTES (sizeof protocols - 1)
#define FIRST_PROTOCOL_BYTES (1 + sizeof "http/1.1" - 1)

static BIO_METHOD *queue_method;
static SSL_CTX *workload_context;
static SSL_CTX *server_context;
/* Decoding them takes tens of milliseconds, so it waits for the first connection. */
static struct bytes undecoded_roots;

static int records_read(BIO *channel, char *buffer, int capacity)
{
	struct tls *tls = BIO_get_data(channel);
	const struct bytes received = queue_bytes(&tls->received);
	const size_t length = MIN(received.length, (size_t)capacity);
	BIO_clear_retry_flags(channel);
	if (!length) {
		tls->was_cut_off = tls->received_all;
		BIO_set_retry_read(channel);
		return -1;
	}
	memcpy(buffer, received.data, length);
	queue_take(&tls->received, length);
	return length;
}

static int records_write(BIO *channel, const char *buffer, int length)
{
	struct tls *tls = BIO_get_data(channel);
	if (!tls->sent_all)
		text_append(&tls->to_send.text, (struct bytes){(const uint8_t *)buffer, length});
	return text_status(&tls->to_send.text) < 0 ? -1 : length;
}

static long records_control(UNUSED BIO *channel, int command, UNUSED long number, UNUSED void *pointer)
{
	return command == BIO_CTRL_FLUSH;
}

static int hello_name_check(SSL *session, int *alert, UNUSED void *argument)
{
	const struct secret_site *site = SSL_get_app_data(session);
	const char *name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
	if (!name || site_has_name(*site, bytes_of_string(name)))
		return SSL_TLSEXT_ERR_OK;
	*alert = SSL_AD_UNRECOGNIZED_NAME;
	return SSL_TLSEXT_ERR_ALERT_FATAL;
}

static int protocol_choose(UNUSED SSL *session, const uint8_t **chosen, uint8_t *chosen_length,
                           const uint8_t *offered, unsigned offered_length, UNUSED void *argument)
{
	const int result = SSL_select_next_proto((uint8_t **)chosen, chosen_length, protocols,
	                                         PROTOCOLS_BYTES, offered, offered_length);
	return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

/* No session is resumed, so every connection is verified and none leaves state behind. */
static int context_new(const SSL_METHOD *method, SSL_CTX **out)
{
	SSL_CTX *context = SSL_CTX_new(method);
	if (!context)
		return -ENOMEM;
	*out = context;
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION | SSL_OP_NO_TICKET);
	SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	return openssl_status(SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION) &&
	                      SSL_CTX_set_num_tickets(context, 0));
}

int tls_setup(struct bytes server_roots)
{
	queue_method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "queues");
	TRY(openssl_status(queue_method && BIO_meth_set_read(queue_method, records_read) &&
	                   BIO_meth_set_write(queue_method, records_write) &&
	                   BIO_meth_set_ctrl(queue_method, records_control)));

	TRY(context_new(TLS_server_method(), &workload_context));
	SSL_CTX_set_tlsext_servername_callback(workload_context, hello_name_check);
	SSL_CTX_set_alpn_select_cb(workload_context, protocol_choose, NULL);

	TRY(context_new(TLS_client_method(), &server_context));
	SSL_CTX_set_verify(server_context, SSL_VERIFY_PEER, NULL);
	X509_VERIFY_PARAM *checks = SSL_CTX_get0_param(server_context);
	X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	undecoded_roots = server_roots;
	return openssl_status(X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN) &&
	                      SSL_CTX_set_alpn_protos(server_context, protocols, FIRST_PROTOCOL_BYTES) == 0);
}

static int session_open(struct tls *tls, SSL_CTX *context)
{
	tls->session = SSL_new(context);
	BIO *channel = tls->session ? BIO_new(queue_method) : NULL;
	if (!channel)
		return -ENOMEM;
	BIO_set_data(channel, tls);
	BIO_set_init(channel, 1);
	SSL_set_bio(tls->session, channel, channel);
	return 0;
}

int tls_open_to_workload(struct tls *tls, struct secret_site *site, X509 *certificate, EVP_PKEY *key)
{
	TRY(session_open(tls, workload_context));
	SSL_set_accept_state(tls->session);
	return openssl_status(SSL_set_app_data(tls->session, site) &&
	                      SSL_use_cert_and_key(tls->session, certificate, key, NULL, 1));
}

/* A root that cannot be decoded is not trusted. */
static int root_trust(struct bytes der, void *store)
{
	OWNED(x509_st) *root = d2i_X509(NULL, &der.data, der.length);
	return root ? openssl_status(X509_STORE_add_cert(store, root)) : 0;
}

int tls_open_to_server(struct tls *tls, const char *host)
{
	TRY(bundle_for_each(undecoded_roots, root_trust, SSL_CTX_get_cert_store(server_context)));
	undecoded_roots.length = 0;

	TRY(session_open(tls, server_context));
	SSL_set_connect_state(tls->session);
	X509_VERIFY_PARAM *checks = SSL_get0_param(tls->session);
	if (X509_VERIFY_PARAM_set1_ip_asc(checks, host))
		return 0;
	return openssl_status(X509_VERIFY_PARAM_set1_host(checks, host, strlen(host)) &&
	                      SSL_set_tlsext_host_name(tls->session, host));
}

void tls_cleanup(struct tls *tls)
{
	SSL_free(tls->session);
	text_cleanup(&tls->received.text);
	text_cleanup(&tls->to_send.text);
}

/* Of a call that returned `result`, and before which OpenSSL's list of errors was empty. */
static int result_convert(const struct tls *tls, int result)
{
	switch (SSL_get_error(tls->session, result)) {
	case SSL_ERROR_NONE:
		return result;
	case SSL_ERROR_WANT_READ:
		return tls->was_cut_off ? -EPIPE : -EAGAIN;
	case SSL_ERROR_ZERO_RETURN:
		return -EPIPE;
	default:
		return -EPROTO;
	}
}

int tls_handshake(struct tls *tls)
{
	if (SSL_is_init_finished(tls->session))
		return 0;
	ERR_clear_error();
	TRY(result_convert(tls, SSL_do_handshake(tls->session)));
	return 0;
}

int tls_read(struct tls *tls, struct text *out)
{
	uint8_t record[RECORD_MAX_BYTES];
	ERR_clear_error();
	const int length = result_convert(tls, SSL_read(tls->session, record, sizeof record));
	if (length < 0)
		return length == -EPIPE ? 0 : length;
	text_append(out, (struct bytes){record, length});
	TRY(text_status(out));
	return length;
}

int tls_write(struct tls *tls, struct bytes clear_text)
{
	ERR_clear_error();
	TRY(result_convert(tls, SSL_write(tls->session, clear_text.data, clear_text.length)));
	return 0;
}

void tls_finish(struct tls *tls, bool notifies)
{
	if (notifies && !tls->sent_all)
		SSL_shutdown(tls->session);
	tls->sent_all = true;
}

bool tls_peer_is_unverified(const struct tls *tls)
{
	return SSL_get_verify_result(tls->session) != X509_V_OK;
}

const char *tls_failure(const struct tls *tls)
{
	if (tls_peer_is_unverified(tls))
		return X509_verify_cert_error_string(SSL_get_verify_result(tls->session));
	const char *reason = ERR_reason_error_string(ERR_peek_error());
	return reason ? reason : "protocol error";
}
