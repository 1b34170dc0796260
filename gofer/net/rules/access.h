/* Every decision on where the workload may go. Pure functions; names are canonical, and all is distrusted. */
#pragma once

#include "gofer/net/rules/rule.h"
#include "gofer/rpc/network_settings.h"

struct rule_list {
	bool applies;
	size_t count;
	struct rule *rules;
};

struct access {
	enum network_mode mode;
	bool loopback_is_own;
	struct rule_list allowed;
	struct rule_list narrowing;
	size_t pin_count;
	struct pin pins[NETWORK_MAX_PINS];
};

struct destination {
	struct host host;
	uint16_t port;
	enum transport transport;
};

/* Fails with -EINVAL if a rule or a pin cannot be parsed. Clean up after a failure too. */
MUST_CHECK int access_init(struct access *access, const struct network_settings *settings);
void access_cleanup(struct access *access);

/* False for a container without a list: it has its namespace's real DNS, and nothing is denied. */
bool access_filters(const struct access *access);
/* False also for an open network that no list narrows. */
bool access_limits_names(const struct access *access);

/* Whether the name may be looked up: whether any port of it is allowed. */
bool access_allows_lookup(const struct access *access, const char *name);
bool access_allows(const struct access *access, const struct destination *destination);
/* The same, but a container's own loopback needs a rule: for a host that another server is asked for. */
bool access_lists_allow(const struct access *access, const struct destination *destination);
/* For an allowed destination whose name has resolved to `address`. */
bool access_allows_resolved(const struct access *access, const struct destination *destination,
                            const struct ip_address *address);
/* Whether the names that a connection to an allowed destination asks for must be allowed too. */
bool access_checks_names(const struct access *access, const struct destination *destination);

/* The address to which the name was last pinned, or NULL. */
const struct ip_address *access_find_pin(const struct access *access, const char *name);
