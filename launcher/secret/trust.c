#include "launcher/secret/trust.h"

#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "launcher/host_file.h"
#include "launcher/refuse.h"
#include "launcher/root_file.h"

#define AUTHORITY_PATH "/run/sentry-ca.pem"
#define BUNDLE_PATH "/run/sentry-ca-bundle.pem"
#define JAVA_STORE_PATH "/run/sentry-ca-bundle.jks"
#define ROOTS_MAX_BYTES ((size_t)1 << 20)
#define CERTIFICATE_START "-----BEGIN CERTIFICATE-----"

static const char *const bundle_paths[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Alpine, Arch */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora, RHEL */
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem", /* SUSE */
        "/etc/ssl/cert.pem",
};

static const char *const java_store_paths[] = {
        "/etc/ssl/certs/java/cacerts",
        "/etc/pki/ca-trust/extracted/java/cacerts",
};

/* For the clients that bring their own roots, or look for the system's elsewhere. */
static const char *const bundle_variables[] = {
        "SSL_CERT_FILE",     "CURL_CA_BUNDLE",    "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE",
        "PIP_CERT",          "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE",  "NODE_EXTRA_CA_CERTS",
        "NIX_SSL_CERT_FILE", "CONDA_SSL_VERIFY",  "DENO_CERT",
};

/* Appends the first bundle that there is under `root`, if any. */
static void system_roots_append(const char *root, struct text *roots)
{
	for (size_t i = 0; i < ARRAY_SIZE(bundle_paths); i++)
		if (root_file_read(root, bundle_paths[i], ROOTS_MAX_BYTES, roots) == 0)
			break;
	text_printf(roots, "\n");
}

static int server_roots_read(const char *chosen_path, struct text *roots)
{
	if (!chosen_path) {
		system_roots_append("/", roots);
		if (!strstr(text_string(roots), CERTIFICATE_START))
			return REFUSE("--secret: the host has no trusted certificates to verify servers "
			              "with; install ca-certificates, or set SSL_CERT_FILE");
		return 0;
	}

	const int error = host_file_read_path(chosen_path, ROOTS_MAX_BYTES, roots);
	if (error < 0 || roots->length == ROOTS_MAX_BYTES || !strstr(text_string(roots), CERTIFICATE_START))
		return REFUSE("--secret: SSL_CERT_FILE, %s: %s; correct it or unset it", chosen_path,
		              error < 0 ? error_text(error) : "not PEM certificates of under 1 MiB");
	return 0;
}

/* What the user set with --env is kept. */
static int variables_set(struct draft *draft)
{
	for (size_t i = 0; i < ARRAY_SIZE(bundle_variables); i++)
		if (!draft_variable(draft, bundle_variables[i]))
			TRY(draft_variable_set(draft, bundle_variables[i], BUNDLE_PATH));

	/* A JDK outside the system's packages has a store of its own. Of two equal options the last holds. */
	const char *options = draft_variable(draft, "JAVA_TOOL_OPTIONS");
	return draft_variable_set(draft, "JAVA_TOOL_OPTIONS",
	                          string_pool_printf(draft->pool,
	                                             "-Djavax.net.ssl.trustStore=" JAVA_STORE_PATH "%s%s",
	                                             options ? " " : "", options ? options : ""));
}

int trust_prepare(struct draft *draft, struct secret_settings *settings)
{
	const char *chosen_path = getenv("SSL_CERT_FILE");
	if (chosen_path && !chosen_path[0])
		chosen_path = NULL;
	TRY(server_roots_read(chosen_path, &settings->server_roots));

	/* The variables replace the system's bundle, so hosts without a secret need its roots in ours. */
	system_roots_append(draft->rootfs ? draft->rootfs : "/", &settings->workload_roots);
	if (chosen_path || draft->rootfs)
		text_append(&settings->workload_roots, bytes_of_text(&settings->server_roots));
	if (text_status(&settings->server_roots) < 0 || text_status(&settings->workload_roots) < 0)
		return REFUSE("out of memory");

	settings->offer.server_roots = bytes_of_text(&settings->server_roots);
	settings->offer.workload_roots = bytes_of_text(&settings->workload_roots);
	return variables_set(draft);
}

int trust_publish(const struct secrets_answer *answer, struct seed_file_list *files)
{
	TRY(seed_files_add(files, (struct seed_file){SEED_CREATE, AUTHORITY_PATH, answer->authority}));
	TRY(seed_files_add(files, (struct seed_file){SEED_CREATE, BUNDLE_PATH, answer->bundle}));
	TRY(seed_files_add(files, (struct seed_file){SEED_CREATE, JAVA_STORE_PATH, answer->java_store}));
	for (size_t i = 0; i < ARRAY_SIZE(bundle_paths); i++) {
		/* The bundle may not end with a newline. */
		TRY(seed_files_add(files,
		                   (struct seed_file){SEED_APPEND, bundle_paths[i], bytes_of_string("\n")}));
		TRY(seed_files_add(files,
		                   (struct seed_file){SEED_APPEND, bundle_paths[i], answer->authority}));
	}
	for (size_t i = 0; i < ARRAY_SIZE(java_store_paths); i++)
		TRY(seed_files_add(
		        files, (struct seed_file){SEED_REPLACE, java_store_paths[i], answer->java_store}));
	return 0;
}
