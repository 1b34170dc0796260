/* Giving the network Gofer a sandbox's secrets, and the sandbox the certificate of the Gofer's CA. */
#pragma once

#include "sentry/boot/description.h"

/*
 * For a description with secrets, once the network Gofer runs and before the description is encoded. The
 * Gofer gives the other end of `socket`, a stream socket, to interceptor_setup. Adds the description's seed
 * files. Explains a failure on stderr.
 */
MUST_CHECK int secrets_hand_over(struct description *description, int socket);
