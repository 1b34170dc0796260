/* The values of --allow, --add-host and --publish. Pure functions over text that may be malformed. */
#pragma once

#include "gofer/net/rules/host.h"

#define PORT_HTTP 80
#define PORT_HTTPS 443
#define PRESET_MAX_RULES 16

enum transport {
	TRANSPORT_TCP,
	TRANSPORT_UDP,
};

enum rule_kind {
	RULE_NAME,
	RULE_SUBDOMAINS, /* at any depth, but not the name itself */
	RULE_PREFIX,
	RULE_LOCALHOST, /* 127.0.0.1 and ::1 */
};

struct rule {
	enum rule_kind kind;
	struct network_name name;
	struct ip_prefix prefix;
	uint16_t port; /* 0 for the web ports */
	enum transport transport;
};

/* One rule, or all those of a preset. */
struct rule_group {
	size_t count;
	struct rule rules[PRESET_MAX_RULES];
};

struct pin {
	struct network_name name;
	struct ip_address address;
};

struct publication {
	struct endpoint outside;
	uint16_t inside_port;
};

static inline bool port_is_web(uint16_t port)
{
	return port == PORT_HTTP || port == PORT_HTTPS;
}

/* Each fails with -EINVAL, and points `problem` at constant text with the cause and the fix. */
MUST_CHECK int rule_parse(struct bytes text, struct rule_group *out, const char **problem);
MUST_CHECK int pin_parse(struct bytes text, struct pin *out, const char **problem);
MUST_CHECK int publication_parse(struct bytes text, struct publication *out, const char **problem);

/* ADDRESS[/LENGTH]. Bits past the length may be set. */
MUST_CHECK int prefix_parse(struct bytes text, struct ip_prefix *out);
