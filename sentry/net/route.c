#include "sentry/net/route.h"

#include "base/fiber.h"
#include "base/log.h"
#include "sentry/net/interface.h"
#include "sentry/net/route_message.h"

/* Readers offer a page, so a dump goes on in another datagram past this. */
#define DUMP_PART_BYTES 3072

struct request {
	struct netlink_socket *requester;
	struct net_namespace *net;
	struct lx_nlmsghdr header;
	struct bytes payload;
};

static struct lx_nlmsghdr reply_header(const struct request *request, uint16_t type, uint16_t flags)
{
	return (struct lx_nlmsghdr){0, type, flags, request->header.sequence, request->requester->port};
}

static int send_reply(const struct request *request, const struct text *reply)
{
	TRY(text_status(reply));
	if (reply->length > 0)
		netlink_deliver(request->requester, bytes_of_text(reply), 0);
	return 0;
}

static void acknowledge(const struct request *request, int32_t error)
{
	const bool quotes = error && !request->requester->caps_acknowledgements;
	OWNED(text) payload = {0};
	text_append(&payload, (struct bytes){(const uint8_t *)&error, sizeof error});
	text_append(&payload, (struct bytes){(const uint8_t *)&request->header, sizeof request->header});
	if (quotes)
		text_append(&payload, request->payload);
	OWNED(text) reply = {.failed = payload.failed};
	route_put(&reply, reply_header(request, LX_NLMSG_ERROR, quotes ? 0 : LX_NLM_F_CAPPED),
	          (struct bytes){(const uint8_t *)text_string(&payload), payload.length});
	IGNORE(send_reply(request, &reply));
}

/* Readies `reply` for one more message of a dump, and gives that its header. */
static struct lx_nlmsghdr dump_next(const struct request *request, struct text *reply, uint16_t type)
{
	if (reply->length > DUMP_PART_BYTES && send_reply(request, reply) == 0)
		reply->length = 0;
	return reply_header(request, type, LX_NLM_F_MULTI);
}

static void dump_links(const struct request *request, struct text *reply)
{
	const struct interfaces *view = net_view(request->net);
	for (uint32_t i = 0; i < view->link_count; i++)
		route_put_link(reply, dump_next(request, reply, LX_RTM_NEWLINK), &view->links[i]);
}

static void dump_addresses(const struct request *request, bool v4, struct text *reply)
{
	const struct interfaces *view = net_view(request->net);
	for (const struct link_address *own = view->addresses; own < view->addresses + view->address_count;
	     own++)
		if (ip_is_v4(&own->prefix.address) == v4)
			route_put_address(reply, dump_next(request, reply, LX_RTM_NEWADDR),
			                  interfaces_find_link(view, own->link_index), &own->prefix);
}

static void dump_routes(const struct request *request, bool v4, struct text *reply)
{
	const struct interfaces *view = net_view(request->net);
	for (const struct link_route *route = view->routes; route < view->routes + view->route_count; route++)
		if (ip_is_v4(&route->destination.address) == v4)
			route_put_route(reply, dump_next(request, reply, LX_RTM_NEWROUTE), route, NULL);

	const struct loopback *loopback = &request->net->loopback;
	for (uint32_t i = 0; i < loopback->address_count && loopback->is_up; i++) {
		const struct ip_prefix *own = &loopback->addresses[i];
		if (ip_is_v4(&own->address) != v4)
			continue;
		struct link_route route = {.link_index = LOOPBACK_INDEX,
		                           .destination = {own->address, IPV6_BITS}};
		if (v4)
			route.destination = (struct ip_prefix){
			        ip_from_v4(ip_to_v4(&own->address) & ipv4_netmask(own->length)), own->length};
		route_put_route(reply, dump_next(request, reply, LX_RTM_NEWROUTE), &route, &own->address);
	}
}

static void dump_versions(const struct request *request, struct text *reply,
                          void (*dump_version)(const struct request *request, bool v4, struct text *reply))
{
	const uint8_t family = request->payload.data[0];
	if (family != LX_AF_INET6)
		dump_version(request, true, reply);
	if (family != LX_AF_INET)
		dump_version(request, false, reply);
}

static int dump(const struct request *request)
{
	OWNED(text) reply = {0};
	switch (request->header.type) {
	case LX_RTM_GETLINK:
		dump_links(request, &reply);
		break;
	case LX_RTM_GETADDR:
		dump_versions(request, &reply, dump_addresses);
		break;
	case LX_RTM_GETROUTE:
		dump_versions(request, &reply, dump_routes);
		break;
	case LX_RTM_GETNEIGH: /* no packet is made, so none is ever met */
		break;
	default:
		LOG_UNSUPPORTED("netlink route dump %u", request->header.type);
		return -EOPNOTSUPP;
	}
	TRY(send_reply(request, &reply));

	static const uint8_t no_error[sizeof(int32_t)];
	OWNED(text) done = {0};
	route_put(&done, reply_header(request, LX_NLMSG_DONE, LX_NLM_F_MULTI),
	          (struct bytes){no_error, sizeof no_error});
	return send_reply(request, &done);
}

/* `link` gets the interface that the request names. */
static int parse_link(const struct request *request, struct lx_ifinfomsg *fixed, struct bytes *attributes,
                      const struct link **link)
{
	TRY(route_split(request->payload, fixed, sizeof *fixed, attributes));
	struct bytes name = {0};
	if (fixed->index == 0 && !route_find_attribute(*attributes, LX_IFLA_IFNAME, &name))
		return -EINVAL;
	const struct interfaces *view = net_view(request->net);
	*link = fixed->index ? interfaces_find_link(view, fixed->index) : view_find_named(view, name);
	return *link ? 0 : -ENODEV;
}

static int get_link(const struct request *request)
{
	struct lx_ifinfomsg fixed;
	struct bytes attributes;
	const struct link *link;
	TRY(parse_link(request, &fixed, &attributes, &link));
	OWNED(text) reply = {0};
	route_put_link(&reply, reply_header(request, LX_RTM_NEWLINK, 0), link);
	return send_reply(request, &reply);
}

static int set_link(const struct request *request)
{
	struct lx_ifinfomsg link;
	struct bytes attributes;
	const struct link *named = NULL;
	const int found = parse_link(request, &link, &attributes, &named);
	if (found < 0 && request->header.type == LX_RTM_NEWLINK &&
	    (request->header.flags & LX_NLM_F_CREATE)) {
		LOG_UNSUPPORTED("new network interfaces");
		return -EOPNOTSUPP;
	}
	TRY(found);
	if (named->index != LOOPBACK_INDEX)
		return -EPERM;
	struct bytes value;
	if (route_find_attribute(attributes, LX_IFLA_MTU, &value)) {
		int32_t mtu;
		TRY(route_split(value, &mtu, sizeof mtu, &value));
		TRY(interface_set_mtu(request->net, mtu));
	}
	if (link.change ? link.change & LX_IFF_UP : link.flags)
		interface_set_up(request->net, link.flags & LX_IFF_UP);
	return 0;
}

static int parse_ip(uint8_t family, struct bytes value, struct ip_address *out)
{
	if (family != LX_AF_INET && family != LX_AF_INET6)
		return -EOPNOTSUPP;
	*out = ip_from_v4(0);
	if (family == LX_AF_INET)
		return route_split(value, &out->words[3], sizeof out->words[3], &value);
	TRY(route_split(value, out, sizeof *out, &value));
	return ip_is_v4(out) ? -EINVAL : 0;
}

static int change_address(const struct request *request)
{
	struct lx_ifaddrmsg fixed;
	struct bytes attributes;
	struct bytes value;
	TRY(route_split(request->payload, &fixed, sizeof fixed, &attributes));
	if (!route_find_attribute(attributes, LX_IFA_LOCAL, &value) &&
	    !route_find_attribute(attributes, LX_IFA_ADDRESS, &value))
		return -EINVAL;
	struct ip_prefix address = {.length = fixed.prefix_length};
	TRY(parse_ip(fixed.family, value, &address.address));
	if (fixed.prefix_length > (fixed.family == LX_AF_INET ? IPV4_BITS : IPV6_BITS))
		return -EINVAL;
	if (fixed.index != LOOPBACK_INDEX)
		return interfaces_find_link(net_view(request->net), fixed.index) ? -EPERM : -ENODEV;
	return interface_change_address(request->net, &address, request->header.type == LX_RTM_NEWADDR);
}

/* Completes a route that has its destination. `out` gets the source, or NULL if the link has none. */
static int route_find(const struct net_namespace *net, struct link_route *route, const struct ip_prefix **out)
{
	const struct ip_address *address = &route->destination.address;
	*out = net_find_local(net, address);
	if (*out)
		return net->loopback.is_up ? 0 : -ENETUNREACH;
	const struct interfaces *view = net_view(net);
	const struct link_route *found = view_find_route(view, address);
	if (!found)
		return -ENETUNREACH;
	route->link_index = found->link_index;
	route->gateway = found->gateway;
	*out = view_find_address(view, found->link_index, ip_is_v4(address));
	return 0;
}

static int get_route(const struct request *request)
{
	struct lx_rtmsg fixed;
	struct bytes attributes;
	struct bytes value;
	TRY(route_split(request->payload, &fixed, sizeof fixed, &attributes));
	if (!route_find_attribute(attributes, LX_RTA_DST, &value))
		return -ENETUNREACH;
	struct link_route route = {.link_index = LOOPBACK_INDEX};
	const struct ip_prefix *own;
	TRY(parse_ip(fixed.family, value, &route.destination.address));
	route.destination.length = ip_bits(&route.destination.address);
	TRY(route_find(request->net, &route, &own));
	OWNED(text) reply = {0};
	route_put_route(&reply, reply_header(request, LX_RTM_NEWROUTE, 0), &route,
	                own ? &own->address : NULL);
	return send_reply(request, &reply);
}

static int serve_one(const struct task *task, const struct request *request)
{
	const struct socket *socket = &request->requester->socket;
	const uint16_t type = request->header.type;
	/*
	 * Whoever opened the socket must have the right too, or a privileged writer could be tricked into it.
	 */
	if ((type & LX_RTM_KIND_MASK) != LX_RTM_KIND_GET &&
	    (!socket_may_administer(task, socket) ||
	     !cred_capable_in(socket->file->cred, socket->net->namespace.owner, LX_CAP_NET_ADMIN)))
		return -EPERM;
	switch (type) {
	case LX_RTM_GETLINK:
		return get_link(request);
	case LX_RTM_NEWLINK:
	case LX_RTM_SETLINK:
		return set_link(request);
	case LX_RTM_NEWADDR:
	case LX_RTM_DELADDR:
		return change_address(request);
	case LX_RTM_GETROUTE:
		return get_route(request);
	default:
		LOG_UNSUPPORTED("netlink route request %u", type);
		return -EOPNOTSUPP;
	}
}

void route_serve(const struct task *task, struct netlink_socket *requester, struct bytes datagram)
{
	struct request request = {.requester = requester, .net = requester->socket.net};
	while (!task_is_killed(task) && route_next_message(&datagram, &request.header, &request.payload)) {
		const struct lx_nlmsghdr *header = &request.header;
		const bool is_request = (header->flags & LX_NLM_F_REQUEST) &&
		                        header->type >= LX_NLMSG_MIN_TYPE && request.payload.length > 0;
		const bool is_dump = is_request && (header->type & LX_RTM_KIND_MASK) == LX_RTM_KIND_GET &&
		                     (header->flags & LX_NLM_F_DUMP);
		const int result = is_dump ? dump(&request) : is_request ? serve_one(task, &request) : 0;
		if (result < 0 || (!is_dump && (header->flags & LX_NLM_F_ACK)))
			acknowledge(&request, result);
		/* A datagram can hold millions of requests, and each may ask the Gofer. */
		if (datagram.length > 0)
			fiber_yield();
	}
}
