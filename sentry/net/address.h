/* Socket addresses between the workload's memory and ours. Lengths are distrusted. */
#pragma once

#include "sentry/net/packet.h"

MUST_CHECK int address_copy_in(struct task *task, guest_addr address_addr, int32_t length,
                               struct socket_address *out);
/* Writes as much as `*length_addr` allows, and then the whole length there. */
MUST_CHECK int address_copy_out(struct task *task, guest_addr address_addr, guest_addr length_addr,
                                const struct socket_address *address);
