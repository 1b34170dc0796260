/*
 * A sandbox that was given no network flag has no Gofer to explain a denial, so the Sentry names the flag.
 * Nothing here leads out. Destinations and queries are distrusted.
 */
#pragma once

#include "gofer/rpc/dns.h"

/* Returns the errno. `suffix` is what follows the port in a rule. */
MUST_CHECK int closed_refuse(const struct endpoint *remote, const char *suffix);

/* Fails with -EBADMSG for what is no DNS query. */
MUST_CHECK int closed_answer(struct bytes message, struct dns_answer *out);
