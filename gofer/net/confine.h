/* The network Gofer's confinement. It keeps the network, and gives up files, programs and other processes. */
#pragma once

#include "base/error.h"

/* The variants of its filter. */
enum {
	NET_GOFER_WITH_SOCKETS = 1 << 0,
	NET_GOFER_WITH_LISTENERS = 1 << 1,
	NET_GOFER_IN_CONTAINER = 1 << 2,
};

MUST_CHECK int confine_gofer(void);
