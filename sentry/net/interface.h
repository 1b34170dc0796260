/*
 * Changing the loopback interface, which netlink's listeners hear of; no other can be changed. And the ioctls
 * of interfaces, which are distrusted.
 */
#pragma once

#include "sentry/net/socket.h"

void interface_set_up(struct net_namespace *net, bool up);
MUST_CHECK int interface_set_mtu(struct net_namespace *net, int32_t mtu);
MUST_CHECK int interface_change_address(struct net_namespace *net, const struct ip_prefix *address,
                                        bool adds);

MUST_CHECK long interface_ioctl(struct task *task, struct socket *socket, uint32_t command,
                                guest_addr argument);
