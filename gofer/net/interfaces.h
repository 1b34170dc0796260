/* The interfaces that the sandbox sees: its container's true ones, or one that stands for the Gofer. */
#pragma once

#include "gofer/rpc/network_interfaces.h"

MUST_CHECK int interfaces_describe(struct interfaces *out);
/* The address from which the sandbox reaches `remote`. It sends nothing. */
MUST_CHECK int interfaces_find_source(const struct endpoint *remote, struct ip_address *out);
