/* The server name in a TLS client's first message. A pure function over distrusted bytes. */
#pragma once

#include "gofer/net/rules/host.h"

#define TLS_RECORD_HANDSHAKE 22
/* With the headers of its records. */
#define TLS_HELLO_MAX_BYTES ((size_t)64 << 10)

/*
 * Reads the ClientHello at the start of `input`, however many records it is spread over. Fails with -EAGAIN
 * if it needs more input, -ENOENT if the hello names no server, and -EBADMSG for anything else that is not a
 * hello with exactly one valid name.
 */
MUST_CHECK int tls_hello_server_name(struct bytes input, struct host *out);
