/*
 * Lists of trusted certificates, as clients read them. The PEM is the caller's or an image's, and may be
 * malformed or hold private keys: only certificates are taken from it.
 */
#pragma once

#include "base/text.h"
#include "gofer/net/secret/openssl.h"

/* Calls `visit` with the DER of each certificate, until it fails. */
MUST_CHECK int bundle_for_each(struct bytes pem, int (*visit)(struct bytes der, void *argument),
                               void *argument);

/* Each appends to `out`. */
MUST_CHECK int bundle_append_certificate(X509 *certificate, struct text *out);
MUST_CHECK int bundle_append_pem(struct bytes pem, struct text *out);
/* `out` starts empty. The store has the password that Java's own has, "changeit". */
MUST_CHECK int bundle_make_java_store(struct bytes pem, struct text *out);
