#include "sentry/net/view.h"

#include "abi/netlink.h"
#include "sentry/net/gofer_client.h"

struct link loopback_describe(const struct loopback *loopback)
{
	return (struct link){
	        .index = LOOPBACK_INDEX,
	        .name = LOOPBACK_NAME,
	        .flags = LX_IFF_LOOPBACK |
	                 (loopback->is_up ? LX_IFF_UP | LX_IFF_RUNNING | LX_IFF_LOWER_UP : 0),
	        .type = LX_ARPHRD_LOOPBACK,
	        .mtu = loopback->mtu,
	        .received = {loopback->packets, loopback->bytes},
	        .sent = {loopback->packets, loopback->bytes},
	};
}

const struct interfaces *net_view(const struct net_namespace *net)
{
	static struct interfaces view;
	const struct loopback *loopback = &net->loopback;
	view.link_count = view.address_count = view.route_count = 0;
	view.links[view.link_count++] = loopback_describe(loopback);
	for (uint32_t i = 0; i < loopback->address_count; i++)
		view.addresses[view.address_count++] =
		        (struct link_address){LOOPBACK_INDEX, loopback->addresses[i]};

	const struct interfaces *others = net_interfaces(net, true);
	for (uint32_t i = 0; i < others->link_count && view.link_count < INTERFACES_MAX_LINKS; i++)
		view.links[view.link_count++] = others->links[i];
	for (uint32_t i = 0; i < others->address_count && view.address_count < INTERFACES_MAX_ADDRESSES; i++)
		if (interfaces_find_link(&view, others->addresses[i].link_index))
			view.addresses[view.address_count++] = others->addresses[i];
	for (uint32_t i = 0; i < others->route_count; i++)
		if (interfaces_find_link(&view, others->routes[i].link_index))
			view.routes[view.route_count++] = others->routes[i];
	return &view;
}

const struct link *view_find_named(const struct interfaces *view, struct bytes name)
{
	const size_t length = strnlen((const char *)name.data, name.length);
	for (const struct link *link = view->links; link < view->links + view->link_count; link++)
		if (strlen(link->name) == length && memcmp(link->name, name.data, length) == 0)
			return link;
	return NULL;
}

const struct ip_prefix *view_find_address(const struct interfaces *view, uint32_t link_index, bool v4)
{
	for (const struct link_address *own = view->addresses; own < view->addresses + view->address_count;
	     own++)
		if (own->link_index == link_index && ip_is_v4(&own->prefix.address) == v4)
			return &own->prefix;
	return NULL;
}

const struct link_route *view_find_route(const struct interfaces *view, const struct ip_address *address)
{
	const struct link_route *best = NULL;
	for (const struct link_route *route = view->routes; route < view->routes + view->route_count; route++)
		if (ip_prefix_holds(&route->destination, address) &&
		    (!best || route->destination.length > best->destination.length))
			best = route;
	return best;
}

uint32_t link_broadcast_address(const struct link *link, const struct ip_prefix *own)
{
	return link->flags & LX_IFF_BROADCAST ? ip_to_v4(&own->address) | ~ipv4_netmask(own->length) : 0;
}

uint8_t link_state(const struct link *link)
{
	if (!(link->flags & LX_IFF_RUNNING))
		return LX_IF_OPER_DOWN;
	return link->flags & LX_IFF_LOOPBACK ? LX_IF_OPER_UNKNOWN : LX_IF_OPER_UP;
}

uint8_t address_scope(const struct ip_address *address)
{
	const struct ip_prefix link_local = {{{big_endian_32(0xfe800000)}}, 10};
	if (ip_is_loopback(address))
		return LX_RT_SCOPE_HOST;
	return ip_prefix_holds(&link_local, address) ? LX_RT_SCOPE_LINK : LX_RT_SCOPE_UNIVERSE;
}
