/*
 * Real names, resolved through the pins, the hosts file and the host's DNS servers. Answers are distrusted.
 */
#pragma once

#include "gofer/net/loop.h"
#include "gofer/net/rules/access.h"

#define LOOKUP_MAX_ADDRESSES 16

struct addresses {
	size_t count;
	struct ip_address each[LOOKUP_MAX_ADDRESSES];
};

struct lookup;

/* Reads resolv.conf and opens the hosts file. No file is opened afterwards. */
MUST_CHECK int resolver_init(void);
/* Acts on queries whose time is up, and returns how long the loop may wait: -1 for ever. */
int resolver_tick(void);

/* An address, or a pinned name, stands for itself. `actor` gets a turn when the result is there. */
MUST_CHECK int lookup_start(const struct host *host, struct actor *actor, struct lookup **out);
MUST_CHECK int lookup_start_proxy(struct actor *actor, struct lookup **out);
void lookup_free(struct lookup *lookup);

/* Each fails with -EAGAIN until then. There is at least one address. */
MUST_CHECK int lookup_result(const struct lookup *lookup, struct addresses *out);
/* Only those that the rules let the destination's name lead to. Reports a failure. */
MUST_CHECK int lookup_allowed_result(const struct lookup *lookup, const struct destination *destination,
                                     struct addresses *out);
