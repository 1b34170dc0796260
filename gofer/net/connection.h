/* A stream between a channel and a host socket. The Sentry and the peer are both distrusted. */
#pragma once

#include "gofer/net/channel.h"

/* For NETWORK_CONNECT. `local` gets the container's true source, if that is known by now. */
MUST_CHECK int connection_dial(const struct network_request *request, struct handover *out,
                               struct endpoint *local);
/* To the host's Unix socket of that number in the settings. */
MUST_CHECK int connection_dial_socket(uint32_t number, struct handover *out);
/* Takes over an accepted socket, and resets it on a failure. */
MUST_CHECK int connection_adopt(int socket, struct handover *out);
