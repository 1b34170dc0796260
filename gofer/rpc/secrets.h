/*
 * What the launcher and the network Gofer tell each other about secrets, once, at start-up and on a socket of
 * their own. The Sentry never sees it. The decoders distrust their input.
 */
#pragma once

#include "base/text.h"

#define SECRETS_WIRE_VERSION 1
#define SECRETS_MESSAGE_MAX_BYTES ((size_t)8 << 20)
#define SECRETS_MAX 32
#define SECRETS_MAX_RULES 64
#define SECRET_LIST_MAX_ITEMS 16
#define SECRET_VALUE_MAX_BYTES ((size_t)16 << 10)

struct secret {
	const char *name;
	const char *placeholder;
	const char *value; /* at the start */
	const char *path;  /* of the host file that has the current value; "" if there is none */
};

struct secret_list {
	const char *items[SECRET_LIST_MAX_ITEMS];
	uint32_t count;
};

/* One place where a secret may be sent. */
struct secret_rule {
	uint32_t secret_index;
	const char *host; /* a canonical name, or an address as inet_ntop prints it */
	uint16_t port;
	struct secret_list headers;       /* beside the usual ones */
	struct secret_list methods;       /* none for all */
	struct secret_list path_prefixes; /* the same */
};

/* From the launcher. */
struct secrets_offer {
	struct secret secrets[SECRETS_MAX];
	uint32_t secret_count;
	struct secret_rule rules[SECRETS_MAX_RULES];
	uint32_t rule_count;
	struct bytes server_roots;   /* PEM: what the Gofer trusts */
	struct bytes workload_roots; /* PEM: what the workload trusts beside the CA */
};

/* From the Gofer. It holds certificates and nothing else. */
struct secrets_answer {
	struct bytes authority;  /* PEM */
	struct bytes bundle;     /* PEM: the workload's roots and the CA */
	struct bytes java_store; /* the same, as JKS */
};

/*
 * Whether this can stand in a header as it is: not empty, no control character, and no space at either end.
 */
bool secret_value_is_valid(struct bytes value);
/* The value in a file: its contents without the white space at their end. */
struct bytes secret_value_of_file(struct bytes contents);

/* What is decoded points into `wire`. */
void secrets_offer_encode(const struct secrets_offer *offer, struct writer *writer);
MUST_CHECK int secrets_offer_decode(struct bytes wire, struct secrets_offer *out);
void secrets_answer_encode(const struct secrets_answer *answer, struct writer *writer);
MUST_CHECK int secrets_answer_decode(struct bytes wire, struct secrets_answer *out);

/* Each side sends one message on a blocking stream socket, and ends it by shutting down its sending half. */
MUST_CHECK int secrets_message_send(int socket, const struct writer *message);
MUST_CHECK int secrets_message_receive(int socket, struct text *message);
