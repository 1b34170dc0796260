#include "sentry/net/route_message.h"

#include "base/math.h"
#include "sentry/net/interface.h"

#define HARDWARE_ADDRESS_BYTES 6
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

void route_put_link(struct text *out, struct lx_nlmsghdr header, const struct loopback *loopback)
{
	static const uint8_t no_address[HARDWARE_ADDRESS_BYTES];
	const struct lx_ifinfomsg link = {
	        .type = LX_ARPHRD_LOOPBACK, .index = LOOPBACK_INDEX, .flags = loopback_flags(loopback)};
	const struct lx_link_stats counts = {
	        loopback->packets, loopback->packets, loopback->bytes, loopback->bytes, {0}};
	const uint8_t state = loopback->is_up ? LX_IF_OPER_UNKNOWN : LX_IF_OPER_DOWN;
	OWNED(text) payload = {0};
	put_padded(&payload, &link, sizeof link);
	put_attribute(&payload, LX_IFLA_IFNAME, LOOPBACK_NAME, sizeof LOOPBACK_NAME);
	put_number(&payload, LX_IFLA_TXQLEN, LOOPBACK_QUEUE_LENGTH);
	put_attribute(&payload, LX_IFLA_OPERSTATE, &state, sizeof state);
	put_attribute(&payload, LX_IFLA_LINKMODE, &(uint8_t){0}, sizeof(uint8_t));
	put_number(&payload, LX_IFLA_MTU, loopback->mtu);
	put_number(&payload, LX_IFLA_GROUP, 0);
	put_attribute(&payload, LX_IFLA_QDISC, "noqueue", sizeof "noqueue");
	put_attribute(&payload, LX_IFLA_ADDRESS, no_address, sizeof no_address);
	put_attribute(&payload, LX_IFLA_BROADCAST, no_address, sizeof no_address);
	put_attribute(&payload, LX_IFLA_STATS, &counts, sizeof counts);
	put_built(out, header, &payload);
}

void route_put_address(struct text *out, struct lx_nlmsghdr header, const struct interface_address *own)
{
	const bool is_v4 = ip_is_v4(&own->address);
	const struct lx_ifaddrmsg address = {
	        .family = is_v4 ? LX_AF_INET : LX_AF_INET6,
	        .prefix_length = own->prefix_length,
	        .flags = LX_IFA_F_PERMANENT,
	        .scope = ip_is_loopback(&own->address) ? LX_RT_SCOPE_HOST : LX_RT_SCOPE_UNIVERSE,
	        .index = LOOPBACK_INDEX,
	};
	const uint32_t lifetimes_and_stamps[] = {LIFETIME_FOREVER, LIFETIME_FOREVER, 0, 0};
	OWNED(text) payload = {0};
	put_padded(&payload, &address, sizeof address);
	put_ip(&payload, LX_IFA_ADDRESS, &own->address);
	if (is_v4) {
		put_ip(&payload, LX_IFA_LOCAL, &own->address);
		put_attribute(&payload, LX_IFA_LABEL, LOOPBACK_NAME, sizeof LOOPBACK_NAME);
	}
	put_attribute(&payload, LX_IFA_CACHEINFO, lifetimes_and_stamps, sizeof lifetimes_and_stamps);
	put_built(out, header, &payload);
}

void route_put_route(struct text *out, struct lx_nlmsghdr header, const struct interface_address *destination,
                     const struct ip_address *own)
{
	const struct lx_rtmsg route = {
	        .family = ip_is_v4(own) ? LX_AF_INET : LX_AF_INET6,
	        .destination_length = destination->prefix_length,
	        .table = LX_RT_TABLE_LOCAL,
	        .protocol = LX_RTPROT_KERNEL,
	        .scope = ip_is_v4(own) ? LX_RT_SCOPE_HOST : LX_RT_SCOPE_UNIVERSE,
	        .type = LX_RTN_LOCAL,
	};
	OWNED(text) payload = {0};
	put_padded(&payload, &route, sizeof route);
	put_ip(&payload, LX_RTA_DST, &destination->address);
	put_ip(&payload, LX_RTA_PREFSRC, own);
	put_number(&payload, LX_RTA_OIF, LOOPBACK_INDEX);
	put_built(out, header, &payload);
}
