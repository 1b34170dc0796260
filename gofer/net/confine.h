/* The network Gofer's confinement. It keeps the network, and gives up files, programs and other processes. */
#pragma once

#include "base/landlock.h"

/* The variants of its filter. */
enum {
	NET_GOFER_WITH_LANDLOCK = 1 << 0,
	NET_GOFER_WITH_SOCKETS = 1 << 1,
	NET_GOFER_WITH_LISTENERS = 1 << 2,
	NET_GOFER_IN_CONTAINER = 1 << 3,
};

/* `readable` is the one file that it may still open, with -1 for none. Returns whether it can. */
MUST_CHECK int confine_gofer(struct landlock_grant readable);
