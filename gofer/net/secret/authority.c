#include "gofer/net/secret/authority.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "base/containers.h"
#include "base/host.h"

/* Every client has it, old Java included, and a key takes under a millisecond to make. */
#define KEY_CURVE "P-256"
#define DAY_SECONDS (24L * 60 * 60)
/* A sandbox may be long-lived, and no certificate can be issued once it has started. */
#define VALID_DAYS 3650

struct extension {
	int identifier;
	const char *value;
};

/* Strict verifiers, such as Python's since 3.13, need the key usages and both key identifiers. */
static const struct extension authority_extensions[] = {
        {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
        {NID_key_usage, "critical,keyCertSign,cRLSign"},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid:always"},
};

static const struct extension leaf_extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "critical,digitalSignature"},
        {NID_ext_key_usage, "serverAuth"},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid:always"},
};

static int extensions_add(X509 *certificate, X509 *issuer, const struct extension *extensions, size_t count)
{
	X509V3_CTX context;
	X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
	for (size_t i = 0; i < count; i++) {
		X509_EXTENSION *made =
		        X509V3_EXT_nconf_nid(NULL, &context, extensions[i].identifier, extensions[i].value);
		const bool added = made && X509_add_ext(certificate, made, -1);
		X509_EXTENSION_free(made);
		TRY(openssl_status(added));
	}
	return 0;
}

/* The subject has the random serial number in it, so that no two sandboxes' certificates share one. */
static int certificate_describe(X509 *certificate, const char *role, EVP_PKEY *key, X509 *issuer)
{
	uint64_t serial;
	host_random(&serial, sizeof serial);
	serial = serial >> 1 | 1;
	OWNED(text) name = {0};
	text_printf(&name, "sentry sandbox %s %016" PRIx64, role, serial);
	TRY(text_status(&name));

	return openssl_status(X509_set_version(certificate, X509_VERSION_3) &&
	                      ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial) &&
	                      X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName,
	                                                 MBSTRING_ASC, (const uint8_t *)name.data, -1, -1,
	                                                 0) &&
	                      X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
	                      X509_gmtime_adj(X509_getm_notBefore(certificate), -DAY_SECONDS) &&
	                      X509_gmtime_adj(X509_getm_notAfter(certificate), VALID_DAYS * DAY_SECONDS) &&
	                      X509_set_pubkey(certificate, key));
}

static int leaf_issue(struct authority *authority, EVP_PKEY *authority_key, const char *host, X509 **out)
{
	struct in6_addr address;
	const bool is_address =
	        inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1;
	OWNED(text) names = {0};
	text_printf(&names, "%s:%s", is_address ? "IP" : "DNS", host);
	TRY(text_status(&names));

	OWNED(x509_st) *leaf = X509_new();
	if (!leaf)
		return -ENOMEM;
	TRY(certificate_describe(leaf, "host", authority->leaf_key, authority->certificate));
	TRY(extensions_add(leaf, authority->certificate, leaf_extensions, ARRAY_SIZE(leaf_extensions)));
	TRY(extensions_add(leaf, authority->certificate,
	                   &(struct extension){NID_subject_alt_name, names.data}, 1));
	TRY(openssl_status(X509_sign(leaf, authority_key, EVP_sha256())));
	*out = TAKE(leaf);
	return 0;
}

int authority_make(const struct secrets_offer *offer, struct authority *authority)
{
	OWNED(evp_pkey_st) *key = EVP_EC_gen(KEY_CURVE);
	X509 *certificate = X509_new();
	authority->certificate = certificate;
	authority->leaf_key = EVP_EC_gen(KEY_CURVE);
	TRY(openssl_status(key && certificate && authority->leaf_key));

	TRY(certificate_describe(certificate, "CA", key, certificate));
	TRY(extensions_add(certificate, certificate, authority_extensions, ARRAY_SIZE(authority_extensions)));
	TRY(openssl_status(X509_sign(certificate, key, EVP_sha256())));

	for (uint32_t i = 0; i < offer->rule_count; i++)
		TRY(leaf_issue(authority, key, offer->rules[i].host, &authority->leaves[i]));
	return 0;
}
