/*
 * The Sentry's end of relay_protocol.h. A call holds the kernel lock until the launcher has replied, which it
 * does at once unless it is stopped. A stopped launcher may halt only a sandbox that is its own: in any
 * other, the call soon lets go of the lock, and blocks just its task.
 */
#pragma once

#include "sentry/fs/host/relay_protocol.h"

struct relay;

/* Neither callback may block. */
struct relay_setup {
	bool may_halt_sandbox;
	void (*interrupted)(void *owner); /* the launcher has sent signals, which are to be taken in now */
	void (*recovered)(
	        void *owner); /* it answers again, after polls that found nothing because it did not */
	void *owner;
};

/* Takes over `socket`, even if it fails. */
MUST_CHECK int relay_new(int socket, const struct relay_setup *setup, struct relay **out);
/* Calls that are under way fail with -EIO. */
void relay_close(struct relay *relay);

/*
 * Returns the call's result. Blocks, but for RELAY_POLL. `data` may be NULL; it is good until the next call.
 */
MUST_CHECK int relay_call(struct relay *relay, const struct relay_request *request, struct bytes *data);
