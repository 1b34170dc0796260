/*
 * Making the TCP connection to an allowed destination: its name is resolved once, and only addresses that
 * passed the check are dialled, in turn. Or the caller's proxy is asked for a tunnel; its reply is
 * distrusted.
 */
#pragma once

#include "gofer/net/loop.h"
#include "gofer/net/rules/access.h"

struct dial;

struct dial_request {
	struct destination destination;
	struct endpoint source; /* all zeros to leave it to the host */
	uint32_t flags;         /* NETWORK_*, for the source */
};

/* `socket` is closed now, and gets the connection. `actor` gets a turn whenever there may be progress. */
MUST_CHECK int dial_new(const struct dial_request *request, struct watch *socket, struct actor *actor,
                        struct dial **out);
void dial_free(struct dial *dial);

/* Returns 0 once the socket carries the workload's bytes, -EAGAIN before that, or the errno for connect. */
MUST_CHECK int dial_advance(struct dial *dial);
/* Then, the error with which the peer has already reset the connection, or 0. */
int dial_early_reset(const struct dial *dial);
