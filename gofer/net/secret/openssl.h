/* Scoped ownership of OpenSSL's objects, as base/owned.h gives for our own. */
#pragma once

#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/error.h"
#include "base/owned.h"

DEFINE_OWNED(bio_st, BIO_free)
DEFINE_OWNED(evp_pkey_st, EVP_PKEY_free)
DEFINE_OWNED(x509_st, X509_free)

/*
 * `TRY(openssl_status(SSL_set_something(...)))`, for the functions that return a positive number on success.
 */
static inline int openssl_status(long result)
{
	return result > 0 ? 0 : -EIO;
}
