/*
 * The sandbox's resolver. It forwards nothing: an allowed name gets a synthetic address, which stands for the
 * name when the workload connects. Queries and addresses are distrusted.
 */
#pragma once

#include "base/text.h"
#include "gofer/net/rules/access.h"
#include "gofer/rpc/dns.h"

/* Whether what is sent there is a query for us: port 53 of any address that the rules do not allow. */
bool names_are_served_at(const struct endpoint *remote, enum transport transport);
/* Fails with -EBADMSG for what is no query. */
MUST_CHECK int names_answer(struct bytes message, struct dns_answer *out);
/* The same over TCP, where each message follows its length. Returns how much of the input it has used. */
MUST_CHECK long names_answer_stream(struct bytes input, struct text *answers);

/* What the workload means by an endpoint, if it may go there. Reports a denial, and returns its errno. */
MUST_CHECK int names_admit(const struct endpoint *remote, enum transport transport, struct destination *out);
