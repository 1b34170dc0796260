/*
 * Connections from outside to a listener in the sandbox: at the ports that --publish names, or at the
 * listener's own address in a container. The Sentry's requests are distrusted.
 */
#pragma once

#include "gofer/net/channel.h"

/* Takes over the published ports, which the launcher has bound. They listen only while the workload does. */
MUST_CHECK int listeners_init(void);

/* For NETWORK_LISTEN. Fails with -ENOENT if nothing outside leads to that port. */
MUST_CHECK int listener_open(const struct network_request *request, struct handover *out);
