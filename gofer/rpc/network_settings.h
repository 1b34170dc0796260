/*
 * What a sandbox may do on the network. A front end fills it in through launcher/network/settings.h. The
 * network Gofer gets all of it; the Sentry, only what it needs to know. The decoders distrust their input.
 */
#pragma once

#include "base/bytes.h"

#define NETWORK_MAX_RULES 1024
#define NETWORK_MAX_PINS 256
#define NETWORK_MAX_PUBLICATIONS 128
#define NETWORK_MAX_SOCKETS 16
#define NETWORK_SETTINGS_MAX_BYTES ((size_t)1 << 20)

enum network_mode {
	NETWORK_NONE,      /* only the sandbox's own loopback; there is no Gofer */
	NETWORK_CLOSED,    /* the same, and the Sentry names the flag that would allow what was tried */
	NETWORK_ALLOWLIST, /* what `allowed` lists */
	NETWORK_OPEN,      /* that, and all but the host's loopback and link-local addresses */
	NETWORK_CONTAINER, /* the network namespace of the process that starts the sandbox, as it is */
	NETWORK_MODE_COUNT,
};

/* Each rule is as --allow takes it. */
struct network_list {
	bool applies; /* it does once a rule is added. One that applies and is empty denies everything */
	uint32_t count;
	const char *rules[NETWORK_MAX_RULES];
};

struct network_socket {
	const char *path;      /* in the sandbox */
	const char *host_path; /* stays in the launcher */
};

/* All zeros is no network. */
struct network_settings {
	enum network_mode mode;
	uint32_t socket_count;
	struct network_socket sockets[NETWORK_MAX_SOCKETS];

	/* The Sentry learns none of the rest. */
	struct network_list allowed;
	struct network_list narrowing; /* a destination must pass this one too */
	uint32_t pin_count;
	const char *pins[NETWORK_MAX_PINS]; /* NAME:ADDRESS */
	uint32_t publication_count;
	const char *publications[NETWORK_MAX_PUBLICATIONS]; /* [ADDRESS:]HOSTPORT:PORT */
	bool loopback_is_hosts;    /* of a container: under a list, its loopback needs a rule too */
	const char *proxy;         /* as in HTTPS_PROXY; NULL for none, as for the next two */
	const char *no_proxy;      /* as in NO_PROXY */
	const char *resolver_file; /* on the host; in place of /etc/resolv.conf */
};

static inline bool network_has_gofer(const struct network_settings *settings)
{
	return settings->mode != NETWORK_NONE && settings->mode != NETWORK_CLOSED;
}

/* The Sentry's part. Decoded strings point into the input. */
void network_settings_encode_for_sentry(const struct network_settings *settings, struct writer *writer);
MUST_CHECK int network_settings_decode_for_sentry(struct reader *reader, struct network_settings *out);

void network_settings_encode(const struct network_settings *settings, struct writer *writer);
MUST_CHECK int network_settings_decode(struct reader *reader, struct network_settings *out);

#define NETWORK_GOFER_PROGRAM "sentry-net-gofer"

/* The descriptors with which the network Gofer starts. Those that it has no use for are closed. */
enum {
	NETWORK_FD_SENTRY = 3,
	NETWORK_FD_SETTINGS, /* a memfd */
	NETWORK_FD_SECRETS,
	NETWORK_FD_AUDIT,
	NETWORK_FD_FIRST_SOCKET, /* O_PATH, in the settings' order */
	NETWORK_FD_FIRST_PUBLICATION = NETWORK_FD_FIRST_SOCKET + NETWORK_MAX_SOCKETS, /* bound; the same */
	NETWORK_FD_COUNT = NETWORK_FD_FIRST_PUBLICATION + NETWORK_MAX_PUBLICATIONS,
};
