/* A sandbox's own certificate authority. Its key exists only while authority_make runs. */
#pragma once

#include "gofer/net/secret/openssl.h"
#include "gofer/rpc/secrets.h"

struct authority {
	X509 *certificate;
	EVP_PKEY *leaf_key;
	X509 *leaves[SECRETS_MAX_RULES]; /* for the host of each rule */
};

/* Fills in a zeroed authority, which lasts as long as the process. */
MUST_CHECK int authority_make(const struct secrets_offer *offer, struct authority *authority);
