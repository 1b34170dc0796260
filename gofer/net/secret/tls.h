/* One end of a TLS connection, whose records are in queues and not on a socket. The peer is distrusted. */
#pragma once

#include "gofer/net/secret/openssl.h"
#include "gofer/net/secret/queue.h"
#include "gofer/net/secret/scope.h"

/* Starts zeroed, and does not move once opened. */
struct tls {
	SSL *session;
	struct queue received;
	struct queue to_send;
	bool received_all;
	bool was_cut_off; /* the peer's records ended without close_notify */
	bool sent_all;
};

/* Call once, before confinement. Borrows the PEM of the roots that servers are verified against. */
MUST_CHECK int tls_setup(struct bytes server_roots);

/* Accepts only a hello for `site`, which it borrows. */
MUST_CHECK int tls_open_to_workload(struct tls *tls, struct secret_site *site, X509 *certificate,
                                    EVP_PKEY *key);
/* Accepts only a server with a trusted certificate for `host`. */
MUST_CHECK int tls_open_to_server(struct tls *tls, const char *host);
void tls_cleanup(struct tls *tls);

/* These fail with -EAGAIN if they need more records, -EPIPE if the peer has gone, or -EPROTO. */
MUST_CHECK int tls_handshake(struct tls *tls);
/* Appends the next record's clear text. Returns its length, or 0 at the end. */
MUST_CHECK int tls_read(struct tls *tls, struct text *out);
MUST_CHECK int tls_write(struct tls *tls, struct bytes clear_text);
/* Sends no more. Without `notifies`, the peer can tell that the stream may have been cut short. */
void tls_finish(struct tls *tls, bool notifies);

/* Constant text for the -EPROTO that was just returned. */
const char *tls_failure(const struct tls *tls);
/* Whether that was over the peer's certificate. */
bool tls_peer_is_unverified(const struct tls *tls);
