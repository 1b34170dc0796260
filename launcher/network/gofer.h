/* Starting the network Gofer. */
#pragma once

#include <sys/types.h>

#include "sentry/boot/description.h"

/*
 * For a description whose `network` has a Gofer, before it is encoded. Binds the published ports, starts the
 * Gofer in the caller's network namespace, and hands over the secrets. `socket` is the Gofer's end of a
 * SOCK_SEQPACKET pair whose other end is for the Sentry, and `log` is its stderr. `gofer` is set as soon as
 * there is a process, even if a later step fails. Explains a failure on stderr.
 *
 * Once the Sentry's end has closed, the Gofer delivers what the workload had sent, for a few seconds at most,
 * and exits with 0. With any other status it has said why.
 */
MUST_CHECK int network_gofer_start(struct description *description, int socket, int log, pid_t *gofer);
