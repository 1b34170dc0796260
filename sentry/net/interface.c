#include "sentry/net/interface.h"

#include "base/log.h"
#include "sentry/mm/copy.h"
#include "sentry/net/netlink.h"
#include "sentry/net/route_message.h"

#define SOCKET_IOCTL_TYPE 0x89U

static void announce(struct net_namespace *net, const struct text *news, uint32_t group)
{
	if (text_status(news) == 0)
		netlink_broadcast(net, bytes_of_text(news), group);
}

static void announce_link(struct net_namespace *net)
{
	OWNED(text) news = {0};
	const struct link link = loopback_describe(&net->loopback);
	route_put_link(&news, (struct lx_nlmsghdr){.type = LX_RTM_NEWLINK}, &link);
	announce(net, &news, LX_RTNLGRP_LINK);
}

void interface_set_up(struct net_namespace *net, bool up)
{
	if (net->loopback.is_up == up)
		return;
	net_loopback_set_up(net, up);
	announce_link(net);
}

int interface_set_mtu(struct net_namespace *net, int32_t mtu)
{
	if (mtu < 0)
		return -EINVAL;
	net->loopback.mtu = mtu;
	announce_link(net);
	return 0;
}

int interface_change_address(struct net_namespace *net, const struct ip_prefix *address, bool adds)
{
	if (ip_is_any(&address->address) || ip_is_group(&address->address))
		return -EINVAL;
	TRY(adds ? net_address_add(net, address) : net_address_remove(net, &address->address));
	OWNED(text) news = {0};
	const struct link link = loopback_describe(&net->loopback);
	route_put_address(&news, (struct lx_nlmsghdr){.type = adds ? LX_RTM_NEWADDR : LX_RTM_DELADDR}, &link,
	                  address);
	announce(net, &news, ip_is_v4(&address->address) ? LX_RTNLGRP_IPV4_IFADDR : LX_RTNLGRP_IPV6_IFADDR);
	return 0;
}

static struct lx_sockaddr_in v4_address(uint32_t address)
{
	return (struct lx_sockaddr_in){.family = LX_AF_INET, .address = address};
}

/* With no buffer, it tells how long one must be. */
static int list_addresses(struct task *task, const struct interfaces *view, guest_addr argument)
{
	struct lx_ifconf list;
	TRY(copy_in(task, &list, argument, sizeof list));
	int32_t length = 0;
	for (uint32_t i = 0; i < view->address_count; i++) {
		const struct ip_address *address = &view->addresses[i].prefix.address;
		struct lx_ifreq entry = {.bytes = {0}};
		if (!ip_is_v4(address) || (list.buffer.value && length + (int32_t)sizeof entry > list.length))
			continue;
		memcpy(entry.name, interfaces_find_link(view, view->addresses[i].link_index)->name,
		       sizeof entry.name);
		entry.address = v4_address(ip_to_v4(address));
		if (list.buffer.value)
			TRY(copy_out(task, GUEST_OFFSET(list.buffer, length), &entry, sizeof entry));
		length += sizeof entry;
	}
	return copy_out(task, argument, &length, sizeof length);
}

static int query_address(const struct interfaces *view, const struct link *link, uint32_t command,
                         struct lx_ifreq *request)
{
	const struct ip_prefix *own = view_find_address(view, link->index, true);
	if (!own)
		return -EADDRNOTAVAIL;
	request->address = v4_address(command == LX_SIOCGIFNETMASK   ? ipv4_netmask(own->length)
	                              : command == LX_SIOCGIFBRDADDR ? link_broadcast_address(link, own)
	                                                             : ip_to_v4(&own->address));
	return 0;
}

static int query(const struct interfaces *view, const struct link *link, uint32_t command,
                 struct lx_ifreq *request)
{
	switch (command) {
	case LX_SIOCGIFNAME:
		memcpy(request->name, link->name, sizeof request->name);
		return 0;
	case LX_SIOCGIFFLAGS:
		request->flags = link->flags;
		return 0;
	case LX_SIOCGIFINDEX:
		request->number = link->index;
		return 0;
	case LX_SIOCGIFMTU:
		request->number = link->mtu;
		return 0;
	case LX_SIOCGIFTXQLEN:
		request->number = LINK_QUEUE_LENGTH;
		return 0;
	case LX_SIOCGIFMETRIC:
	case LX_SIOCGIFMAP:
		memset(request->bytes, 0, sizeof request->bytes);
		return 0;
	case LX_SIOCGIFHWADDR:
		request->address = (struct lx_sockaddr_in){.family = link->type};
		memcpy(request->bytes + sizeof request->address.family, link->hardware_address,
		       HARDWARE_ADDRESS_BYTES);
		return 0;
	case LX_SIOCGIFADDR:
	case LX_SIOCGIFDSTADDR:
	case LX_SIOCGIFBRDADDR:
	case LX_SIOCGIFNETMASK:
		return query_address(view, link, command, request);
	default:
		LOG_UNSUPPORTED("socket ioctl %#x", command);
		return -ENOTTY;
	}
}

/* The prefix that the address's class implies. */
static uint8_t class_prefix_length(uint32_t address)
{
	const uint32_t leading_bits = big_endian_32(address) >> 30;
	return leading_bits < 2 ? 8 : leading_bits == 2 ? 16 : 24;
}

static int set_address(struct net_namespace *net, uint32_t command, const struct lx_sockaddr_in *given)
{
	if (given->family != LX_AF_INET)
		return -EINVAL;
	const struct ip_prefix *primary = net_primary_address(net);
	struct ip_prefix fresh = {ip_from_v4(given->address), class_prefix_length(given->address)};
	if (command == LX_SIOCSIFNETMASK) {
		if (!primary)
			return -EADDRNOTAVAIL;
		fresh = (struct ip_prefix){primary->address, __builtin_popcount(given->address)};
		if (ipv4_netmask(fresh.length) != given->address)
			return -EINVAL;
	}
	if (ip_is_group(&fresh.address))
		return -EINVAL;
	if (primary) {
		const struct ip_prefix old = *primary;
		TRY(interface_change_address(net, &old, false));
	}
	return ip_is_any(&fresh.address) ? 0 : interface_change_address(net, &fresh, true);
}

static int change(struct net_namespace *net, uint32_t command, const struct lx_ifreq *request)
{
	if (command == LX_SIOCSIFMTU)
		return interface_set_mtu(net, request->number);
	if (command != LX_SIOCSIFFLAGS)
		return set_address(net, command, &request->address);
	interface_set_up(net, request->flags & LX_IFF_UP);
	return 0;
}

long interface_ioctl(struct task *task, struct socket *socket, uint32_t command, guest_addr argument)
{
	if (command >> 8 != SOCKET_IOCTL_TYPE || command < LX_SIOCGIFNAME)
		return -ENOTTY;
	if (command == LX_SIOCGIFCONF)
		return list_addresses(task, net_view(socket->net), argument);
	struct lx_ifreq request;
	TRY(copy_in(task, &request, argument, sizeof request));
	const bool changes = command == LX_SIOCSIFFLAGS || command == LX_SIOCSIFMTU ||
	                     command == LX_SIOCSIFADDR || command == LX_SIOCSIFNETMASK;
	if (changes && !socket_may_administer(task, socket))
		return -EPERM;

	const struct interfaces *view = net_view(socket->net);
	const struct link *link =
	        command == LX_SIOCGIFNAME
	                ? interfaces_find_link(view, request.number)
	                : view_find_named(view,
	                                  (struct bytes){(const uint8_t *)request.name, sizeof request.name});
	if (!link)
		return -ENODEV;
	if (changes)
		return link->index == LOOPBACK_INDEX ? change(socket->net, command, &request) : -EPERM;
	TRY(query(view, link, command, &request));
	return copy_out(task, argument, &request, sizeof request);
}
