#include "sentry/net/route.h"

#include "base/log.h"
#include "sentry/net/interface.h"
#include "sentry/net/route_message.h"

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
		netlink_deliver(request->requester,
		                (struct bytes){(const uint8_t *)reply->data, reply->length}, 0);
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

/* The addresses of one IP version, or their routes. */
static void dump_addresses(const struct request *request, bool v4, struct text *reply)
{
	const struct loopback *loopback = &request->net->loopback;
	for (uint32_t i = 0; i < loopback->address_count; i++) {
		const struct interface_address *own = &loopback->addresses[i];
		if (ip_is_v4(&own->address) != v4)
			continue;
		const struct interface_address reach = {
		        v4 ? ip_from_v4(ip_to_v4(&own->address) & ipv4_netmask(own->prefix_length))
		           : own->address,
		        v4 ? own->prefix_length : IPV6_BITS,
		};
		if (request->header.type == LX_RTM_GETADDR)
			route_put_address(reply, reply_header(request, LX_RTM_NEWADDR, LX_NLM_F_MULTI), own);
		else if (loopback->is_up)
			route_put_route(reply, reply_header(request, LX_RTM_NEWROUTE, LX_NLM_F_MULTI), &reach,
			                &own->address);
	}
}

static int dump(const struct request *request)
{
	const uint8_t family = request->payload.data[0];
	OWNED(text) reply = {0};
	switch (request->header.type) {
	case LX_RTM_GETLINK:
		route_put_link(&reply, reply_header(request, LX_RTM_NEWLINK, LX_NLM_F_MULTI),
		               &request->net->loopback);
		break;
	case LX_RTM_GETADDR:
	case LX_RTM_GETROUTE:
		if (family != LX_AF_INET6)
			dump_addresses(request, true, &reply);
		if (family != LX_AF_INET)
			dump_addresses(request, false, &reply);
		break;
	case LX_RTM_GETNEIGH: /* loopback has no neighbours */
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

/* Fails unless the request names the loopback interface. */
static int parse_link(const struct request *request, struct lx_ifinfomsg *link, struct bytes *attributes)
{
	TRY(route_split(request->payload, link, sizeof *link, attributes));
	if (link->index != 0)
		return link->index == LOOPBACK_INDEX ? 0 : -ENODEV;
	struct bytes name;
	if (!route_find_attribute(*attributes, LX_IFLA_IFNAME, &name))
		return -EINVAL;
	const size_t length = strnlen((const char *)name.data, name.length);
	return length == strlen(LOOPBACK_NAME) && memcmp(name.data, LOOPBACK_NAME, length) == 0 ? 0 : -ENODEV;
}

static int get_link(const struct request *request)
{
	struct lx_ifinfomsg link;
	struct bytes attributes;
	TRY(parse_link(request, &link, &attributes));
	OWNED(text) reply = {0};
	route_put_link(&reply, reply_header(request, LX_RTM_NEWLINK, 0), &request->net->loopback);
	return send_reply(request, &reply);
}

static int set_link(const struct request *request)
{
	struct lx_ifinfomsg link;
	struct bytes attributes;
	const int found = parse_link(request, &link, &attributes);
	if (found < 0 && request->header.type == LX_RTM_NEWLINK &&
	    (request->header.flags & LX_NLM_F_CREATE)) {
		LOG_UNSUPPORTED("new network interfaces");
		return -EOPNOTSUPP;
	}
	TRY(found);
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
	struct interface_address address = {.prefix_length = fixed.prefix_length};
	TRY(parse_ip(fixed.family, value, &address.address));
	if (fixed.prefix_length > (fixed.family == LX_AF_INET ? IPV4_BITS : IPV6_BITS))
		return -EINVAL;
	if (fixed.index != LOOPBACK_INDEX)
		return -ENODEV;
	return interface_change_address(request->net, &address, request->header.type == LX_RTM_NEWADDR);
}

static int get_route(const struct request *request)
{
	struct lx_rtmsg fixed;
	struct bytes attributes;
	struct bytes value;
	TRY(route_split(request->payload, &fixed, sizeof fixed, &attributes));
	if (!route_find_attribute(attributes, LX_RTA_DST, &value))
		return -ENETUNREACH;
	struct interface_address destination = {.prefix_length =
	                                                fixed.family == LX_AF_INET ? IPV4_BITS : IPV6_BITS};
	TRY(parse_ip(fixed.family, value, &destination.address));
	const struct interface_address *own = net_find_local(request->net, &destination.address);
	if (!own || !request->net->loopback.is_up)
		return -ENETUNREACH;
	OWNED(text) reply = {0};
	route_put_route(&reply, reply_header(request, LX_RTM_NEWROUTE, 0), &destination, &own->address);
	return send_reply(request, &reply);
}

static int serve_one(const struct task *task, const struct request *request)
{
	const struct socket *socket = &request->requester->socket;
	const uint16_t type = request->header.type;
	/* Whoever opened the socket must have the right too, or a privileged writer could be tricked into it.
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
	while (route_next_message(&datagram, &request.header, &request.payload)) {
		const struct lx_nlmsghdr *header = &request.header;
		const bool is_request = (header->flags & LX_NLM_F_REQUEST) &&
		                        header->type >= LX_NLMSG_MIN_TYPE && request.payload.length > 0;
		const bool is_dump = is_request && (header->type & LX_RTM_KIND_MASK) == LX_RTM_KIND_GET &&
		                     (header->flags & LX_NLM_F_DUMP);
		const int result = is_dump ? dump(&request) : is_request ? serve_one(task, &request) : 0;
		if (result < 0 || (!is_dump && (header->flags & LX_NLM_F_ACK)))
			acknowledge(&request, result);
	}
}
