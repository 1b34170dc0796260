#include "sentry/net/route_message.h"

#include "base/math.h"

#define LIFETIME_FOREVER UINT32_MAX

/* Takes a record whose header says that it is `length` bytes long, and its padding. */
static bool take_record(struct bytes *rest, size_t header_size, size_t length, struct bytes *payload)
{
	if (length < header_size || length > rest->length)
		return false;
	*payload = (struct bytes){rest->data + header_size, length - header_size};
	const size_t padded = MIN(align_up(length, LX_NETLINK_ALIGNMENT), rest->length);
	*rest = (struct bytes){rest->data + padded, rest->length - padded};
	return true;
}

bool route_next_message(struct bytes *rest, struct lx_nlmsghdr *header, struct bytes *payload)
{
	if (rest->length < sizeof *header)
		return false;
	memcpy(header, rest->data, sizeof *header);
	return take_record(rest, sizeof *header, header->length, payload);
}

int route_split(struct bytes payload, void *fixed, size_t size, struct bytes *attributes)
{
	if (payload.length < size)
		return -EINVAL;
	memcpy(fixed, payload.data, size);
	*attributes = (struct bytes){payload.data + size, payload.length - size};
	return 0;
}

bool route_find_attribute(struct bytes attributes, uint16_t type, struct bytes *value)
{
	struct lx_rtattr header;
	while (attributes.length >= sizeof header) {
		memcpy(&header, attributes.data, sizeof header);
		if (!take_record(&attributes, sizeof header, header.length, value))
			break;
		if (header.type == type)
			return true;
	}
	return false;
}

static void put_padded(struct text *out, const void *data, size_t length)
{
	static const uint8_t zeros[LX_NETLINK_ALIGNMENT];
	text_append(out, (struct bytes){data, length});
	text_append(out, (struct bytes){zeros, align_up(length, LX_NETLINK_ALIGNMENT) - length});
}

static void put_attribute(struct text *out, uint16_t type, const void *value, size_t length)
{
	const struct lx_rtattr header = {sizeof header + length, type};
	put_padded(out, &header, sizeof header);
	put_padded(out, value, length);
}

static void put_number(struct text *out, uint16_t type, uint32_t number)
{
	put_attribute(out, type, &number, sizeof number);
}

static void put_ip(struct text *out, uint16_t type, const struct ip_address *address)
{
	if (ip_is_v4(address))
		put_number(out, type, ip_to_v4(address));
	else
		put_attribute(out, type, address, sizeof *address);
}

void route_put(struct text *out, struct lx_nlmsghdr header, struct bytes payload)
{
	header.length = sizeof header + payload.length;
	put_padded(out, &header, sizeof header);
	put_padded(out, payload.data, payload.length);
}

static void put_built(struct text *out, struct lx_nlmsghdr header, const struct text *payload)
{
	out->failed |= payload->failed;
	route_put(out, header, (struct bytes){(const uint8_t *)text_string(payload), payload->length});
}

void route_put_link(struct text *out, struct lx_nlmsghdr header, const struct link *link)
{
	const struct lx_ifinfomsg fixed = {.type = link->type, .index = link->index, .flags = link->flags};
	const struct lx_link_stats counts = {
	        link->received.packets, link->sent.packets, link->received.bytes, link->sent.bytes, {0}};
	uint8_t broadcast[HARDWARE_ADDRESS_BYTES];
	memset(broadcast, link->flags & LX_IFF_BROADCAST ? UINT8_MAX : 0, sizeof broadcast);
	OWNED(text) payload = {0};
	put_padded(&payload, &fixed, sizeof fixed);
	put_attribute(&payload, LX_IFLA_IFNAME, link->name, strlen(link->name) + 1);
	put_number(&payload, LX_IFLA_TXQLEN, LINK_QUEUE_LENGTH);
	put_attribute(&payload, LX_IFLA_OPERSTATE, &(uint8_t){link_state(link)}, sizeof(uint8_t));
	put_attribute(&payload, LX_IFLA_LINKMODE, &(uint8_t){0}, sizeof(uint8_t));
	put_number(&payload, LX_IFLA_MTU, link->mtu);
	put_number(&payload, LX_IFLA_GROUP, 0);
	put_attribute(&payload, LX_IFLA_QDISC, "noqueue", sizeof "noqueue");
	put_attribute(&payload, LX_IFLA_ADDRESS, link->hardware_address, sizeof link->hardware_address);
	put_attribute(&payload, LX_IFLA_BROADCAST, broadcast, sizeof broadcast);
	put_attribute(&payload, LX_IFLA_STATS, &counts, sizeof counts);
	put_built(out, header, &payload);
}

void route_put_address(struct text *out, struct lx_nlmsghdr header, const struct link *link,
                       const struct ip_prefix *own)
{
	const bool is_v4 = ip_is_v4(&own->address);
	const struct lx_ifaddrmsg address = {
	        .family = is_v4 ? LX_AF_INET : LX_AF_INET6,
	        .prefix_length = own->length,
	        .flags = LX_IFA_F_PERMANENT,
	        .scope = address_scope(&own->address),
	        .index = link->index,
	};
	const uint32_t lifetimes_and_stamps[] = {LIFETIME_FOREVER, LIFETIME_FOREVER, 0, 0};
	OWNED(text) payload = {0};
	put_padded(&payload, &address, sizeof address);
	put_ip(&payload, LX_IFA_ADDRESS, &own->address);
	if (is_v4) {
		put_ip(&payload, LX_IFA_LOCAL, &own->address);
		if (link_broadcast_address(link, own))
			put_number(&payload, LX_IFA_BROADCAST, link_broadcast_address(link, own));
		put_attribute(&payload, LX_IFA_LABEL, link->name, strlen(link->name) + 1);
	}
	put_attribute(&payload, LX_IFA_CACHEINFO, lifetimes_and_stamps, sizeof lifetimes_and_stamps);
	put_built(out, header, &payload);
}

static struct lx_rtmsg route_fixed_part(const struct link_route *route)
{
	const bool is_v4 = ip_is_v4(&route->destination.address);
	const bool is_local = route->link_index == LOOPBACK_INDEX;
	const bool is_direct = ip_is_any(&route->gateway);
	const uint8_t direct_scope = is_local ? LX_RT_SCOPE_HOST : LX_RT_SCOPE_LINK;
	return (struct lx_rtmsg){
	        .family = is_v4 ? LX_AF_INET : LX_AF_INET6,
	        .destination_length = route->destination.length,
	        .table = is_local ? LX_RT_TABLE_LOCAL : LX_RT_TABLE_MAIN,
	        .protocol = is_direct ? LX_RTPROT_KERNEL : LX_RTPROT_BOOT,
	        .scope = is_v4 && is_direct ? direct_scope : LX_RT_SCOPE_UNIVERSE,
	        .type = is_local ? LX_RTN_LOCAL : LX_RTN_UNICAST,
	};
}

void route_put_route(struct text *out, struct lx_nlmsghdr header, const struct link_route *route,
                     const struct ip_address *source)
{
	const struct lx_rtmsg fixed = route_fixed_part(route);
	OWNED(text) payload = {0};
	put_padded(&payload, &fixed, sizeof fixed);
	if (route->destination.length > 0)
		put_ip(&payload, LX_RTA_DST, &route->destination.address);
	if (source)
		put_ip(&payload, LX_RTA_PREFSRC, source);
	if (!ip_is_any(&route->gateway))
		put_ip(&payload, LX_RTA_GATEWAY, &route->gateway);
	if (route->metric)
		put_number(&payload, LX_RTA_PRIORITY, route->metric);
	put_number(&payload, LX_RTA_OIF, route->link_index);
	put_built(out, header, &payload);
}
