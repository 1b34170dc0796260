#include "gofer/net/secret/bundle.h"

#include <openssl/err.h>
#include <string.h>

#include "base/math.h"
#include "gofer/net/secret/base64.h"

#define PEM_LINE_BYTES 48

#define JAVA_STORE_MAGIC 0xfeedfeed
#define JAVA_STORE_VERSION 2
#define JAVA_STORE_TRUSTED_ENTRY 2
/* What the format hashes before a store: the password in UTF-16, and a fixed phrase. */
#define JAVA_STORE_DIGEST_PREFIX "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite"

struct java_entries {
	struct text text;
	uint32_t count;
};

int bundle_for_each(struct bytes pem, int (*visit)(struct bytes der, void *argument), void *argument)
{
	if (!pem.length)
		return 0;
	OWNED(bio_st) *input = BIO_new_mem_buf(pem.data, pem.length);
	if (!input)
		return -ENOMEM;

	/* A malformed block is passed over. Each round reads at least a line. */
	int error = 0;
	for (size_t left = SIZE_MAX; !error && BIO_ctrl_pending(input) < left;) {
		left = BIO_ctrl_pending(input);
		char *kind = NULL;
		char *header = NULL;
		uint8_t *der = NULL;
		long length = 0;
		if (PEM_read_bio(input, &kind, &header, &der, &length) && strcmp(kind, PEM_STRING_X509) == 0)
			error = visit((struct bytes){der, length}, argument);
		OPENSSL_free(kind);
		OPENSSL_free(header);
		OPENSSL_clear_free(der, length);
	}
	ERR_clear_error();
	return error;
}

static int pem_append(struct bytes der, void *argument)
{
	struct text *out = argument;
	text_printf(out, "-----BEGIN CERTIFICATE-----\n");
	for (size_t done = 0; done < der.length; done += PEM_LINE_BYTES) {
		base64_encode((struct bytes){der.data + done, MIN(PEM_LINE_BYTES, der.length - done)}, out);
		text_append(out, bytes_of_string("\n"));
	}
	text_printf(out, "-----END CERTIFICATE-----\n");
	return text_status(out);
}

int bundle_append_certificate(X509 *certificate, struct text *out)
{
	uint8_t *der = NULL;
	const int length = i2d_X509(certificate, &der);
	const int error = length > 0 ? pem_append((struct bytes){der, length}, out) : -ENOMEM;
	OPENSSL_free(der);
	return error;
}

int bundle_append_pem(struct bytes pem, struct text *out)
{
	return bundle_for_each(pem, pem_append, out);
}

static void big_endian_append(struct text *out, uint64_t number, size_t size)
{
	while (size--)
		text_append(out, (struct bytes){&(uint8_t){number >> 8 * size}, 1});
}

static void java_string_append(struct text *out, const char *string)
{
	big_endian_append(out, strlen(string), sizeof(uint16_t));
	text_append(out, bytes_of_string(string));
}

/* u32 kind | string alias | u64 time | string type | u32 length | DER */
static int java_entry_append(struct bytes der, void *argument)
{
	struct java_entries *entries = argument;
	char alias[sizeof "root-4294967295"];
	snprintf(alias, sizeof alias, "root-%u", entries->count++);

	big_endian_append(&entries->text, JAVA_STORE_TRUSTED_ENTRY, sizeof(uint32_t));
	java_string_append(&entries->text, alias);
	big_endian_append(&entries->text, 0, sizeof(uint64_t));
	java_string_append(&entries->text, "X.509");
	big_endian_append(&entries->text, der.length, sizeof(uint32_t));
	text_append(&entries->text, der);
	return text_status(&entries->text);
}

static int java_digest_append(struct text *store)
{
	OWNED(text) hashed = {0};
	text_append(&hashed, (struct bytes){(const uint8_t *)JAVA_STORE_DIGEST_PREFIX,
	                                    sizeof JAVA_STORE_DIGEST_PREFIX - 1});
	text_append(&hashed, bytes_of_text(store));
	TRY(text_status(&hashed));

	uint8_t digest[EVP_MAX_MD_SIZE];
	unsigned length;
	TRY(openssl_status(EVP_Digest(hashed.data, hashed.length, digest, &length, EVP_sha1(), NULL)));
	text_append(store, (struct bytes){digest, length});
	return text_status(store);
}

/* u32 magic | u32 version | u32 count | entries | SHA-1 */
int bundle_make_java_store(struct bytes pem, struct text *out)
{
	struct java_entries entries = {0};
	const int error = bundle_for_each(pem, java_entry_append, &entries);
	big_endian_append(out, JAVA_STORE_MAGIC, sizeof(uint32_t));
	big_endian_append(out, JAVA_STORE_VERSION, sizeof(uint32_t));
	big_endian_append(out, entries.count, sizeof(uint32_t));
	text_append(out, bytes_of_text(&entries.text));
	text_cleanup(&entries.text);
	return error < 0 ? error : java_digest_append(out);
}
