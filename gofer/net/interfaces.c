#include "gofer/net/interfaces.h"

#include <linux/if.h>
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>

#include "gofer/net/channel.h"
#include "gofer/net/context.h"
#include "gofer/net/host_socket.h"

#define SYNTHETIC_LINK_INDEX 2
#define SYNTHETIC_V6_PREFIX_LENGTH 64
#define ATTRIBUTE_TYPES 32

static void describe_synthetic(struct interfaces *out)
{
	const uint32_t index = SYNTHETIC_LINK_INDEX;
	out->links[out->link_count++] = (struct link){
	        .index = index,
	        .name = "eth0",
	        .flags = IFF_UP | IFF_BROADCAST | IFF_RUNNING | IFF_LOWER_UP,
	        .type = ARPHRD_ETHER,
	        .mtu = ETH_DATA_LEN,
	        .hardware_address = {0x02, 0, 198, 19, 0, SYNTHETIC_SELF},
	};
	out->addresses[out->address_count++] =
	        (struct link_address){index, {synthetic_address(SYNTHETIC_SELF), SYNTHETIC_PREFIX_LENGTH}};
	out->addresses[out->address_count++] =
	        (struct link_address){index, {synthetic_v6(SYNTHETIC_SELF), SYNTHETIC_V6_PREFIX_LENGTH}};
	out->routes[out->route_count++] =
	        (struct link_route){index, {ip_from_v4(0), 0}, synthetic_address(SYNTHETIC_RESOLVER), 0};
	out->routes[out->route_count++] =
	        (struct link_route){index, {synthetic_address(0), SYNTHETIC_PREFIX_LENGTH}, ip_from_v4(0), 0};
	out->routes[out->route_count++] =
	        (struct link_route){.link_index = index, .gateway = synthetic_v6(SYNTHETIC_RESOLVER)};
}

/* One message of the host's kernel. */
struct entry {
	union {
		struct ifinfomsg link;
		struct ifaddrmsg address;
		struct rtmsg route;
	};
	struct bytes attributes[ATTRIBUTE_TYPES];
};

/* Leaves the rest of `out` as it is. */
static void attribute_copy(const struct entry *entry, unsigned type, void *out, size_t capacity)
{
	if (entry->attributes[type].length > 0)
		memcpy(out, entry->attributes[type].data, MIN(entry->attributes[type].length, capacity));
}

static struct ip_address attribute_address(const struct entry *entry, unsigned type, int family)
{
	struct ip_address address = ip_any(family == AF_INET);
	if (family == AF_INET)
		attribute_copy(entry, type, &address.words[3], sizeof address.words[3]);
	else
		attribute_copy(entry, type, &address, sizeof address);
	return address;
}

static void add_link(struct interfaces *out, const struct entry *entry)
{
	if ((entry->link.ifi_flags & IFF_LOOPBACK) || out->link_count == INTERFACES_MAX_LINKS)
		return;
	struct rtnl_link_stats64 counts = {0};
	attribute_copy(entry, IFLA_STATS64, &counts, sizeof counts);
	struct link link = {.index = entry->link.ifi_index,
	                    .flags = entry->link.ifi_flags,
	                    .type = entry->link.ifi_type,
	                    .received = {counts.rx_packets, counts.rx_bytes},
	                    .sent = {counts.tx_packets, counts.tx_bytes}};
	attribute_copy(entry, IFLA_IFNAME, link.name, sizeof link.name - 1);
	attribute_copy(entry, IFLA_MTU, &link.mtu, sizeof link.mtu);
	attribute_copy(entry, IFLA_ADDRESS, link.hardware_address, sizeof link.hardware_address);
	out->links[out->link_count++] = link;
}

static bool is_wanted(const struct interfaces *out, int family, uint32_t link_index)
{
	return (family == AF_INET || family == AF_INET6) && interfaces_find_link(out, link_index);
}

static void add_address(struct interfaces *out, const struct entry *entry)
{
	const struct ifaddrmsg *fixed = &entry->address;
	const unsigned type = entry->attributes[IFA_LOCAL].length > 0 ? IFA_LOCAL : IFA_ADDRESS;
	if (is_wanted(out, fixed->ifa_family, fixed->ifa_index) &&
	    out->address_count < INTERFACES_MAX_ADDRESSES)
		out->addresses[out->address_count++] = (struct link_address){
		        fixed->ifa_index,
		        {attribute_address(entry, type, fixed->ifa_family), fixed->ifa_prefixlen}};
}

static void add_route(struct interfaces *out, const struct entry *entry)
{
	const struct rtmsg *fixed = &entry->route;
	struct link_route route = {
	        .destination = {attribute_address(entry, RTA_DST, fixed->rtm_family), fixed->rtm_dst_len},
	        .gateway = attribute_address(entry, RTA_GATEWAY, fixed->rtm_family)};
	attribute_copy(entry, RTA_OIF, &route.link_index, sizeof route.link_index);
	attribute_copy(entry, RTA_PRIORITY, &route.metric, sizeof route.metric);
	if (fixed->rtm_table == RT_TABLE_MAIN && fixed->rtm_type == RTN_UNICAST &&
	    is_wanted(out, fixed->rtm_family, route.link_index) && out->route_count < INTERFACES_MAX_ROUTES)
		out->routes[out->route_count++] = route;
}

struct dump {
	uint16_t request;
	size_t fixed_bytes;
	void (*add)(struct interfaces *out, const struct entry *entry);
};

static const struct dump dumps[] = {
        {RTM_GETLINK, sizeof(struct ifinfomsg), add_link},
        {RTM_GETADDR, sizeof(struct ifaddrmsg), add_address},
        {RTM_GETROUTE, sizeof(struct rtmsg), add_route},
};

/* Takes a record of `length` bytes whose header has been read, and its padding. */
static int read_rest(struct reader *reader, size_t length, size_t header_bytes, struct bytes *out)
{
	struct bytes padding;
	if (length < header_bytes)
		return -EBADMSG;
	TRY(reader_bytes(reader, length - header_bytes, out));
	return reader_bytes(reader, MIN(NLMSG_ALIGN(length) - length, reader->rest.length), &padding);
}

static int entry_parse(struct bytes payload, size_t fixed_bytes, struct entry *out)
{
	struct reader reader = reader_over(payload);
	struct bytes fixed;
	TRY(reader_bytes(&reader, fixed_bytes, &fixed));
	memcpy(out, fixed.data, fixed_bytes);
	while (reader.rest.length > 0) {
		uint16_t length;
		uint16_t type;
		struct bytes value;
		TRY(reader_u16(&reader, &length));
		TRY(reader_u16(&reader, &type));
		TRY(read_rest(&reader, length, sizeof(struct rtattr), &value));
		if (type < ATTRIBUTE_TYPES)
			out->attributes[type] = value;
	}
	return 0;
}

/* Returns 1 after the last message of the dump. */
static int dump_parse(const struct dump *dump, struct bytes datagram, struct interfaces *out)
{
	struct reader reader = reader_over(datagram);
	while (reader.rest.length > 0) {
		struct nlmsghdr header;
		struct bytes payload;
		TRY(reader_bytes(&reader, sizeof header, &payload));
		memcpy(&header, payload.data, sizeof header);
		TRY(read_rest(&reader, header.nlmsg_len, sizeof header, &payload));
		if (header.nlmsg_type < NLMSG_MIN_TYPE)
			return header.nlmsg_type == NLMSG_DONE ? 1 : -EIO;
		struct entry entry = {0};
		TRY(entry_parse(payload, dump->fixed_bytes, &entry));
		dump->add(out, &entry);
	}
	return 0;
}

/* The kernel makes each part of a dump as the one before is read, so this never has to wait. */
static int dump_run(int socket, const struct dump *dump, struct interfaces *out)
{
	const struct {
		struct nlmsghdr header;
		struct ifinfomsg zeros;
	} request = {
	        .header = {NLMSG_LENGTH(dump->fixed_bytes), dump->request, NLM_F_REQUEST | NLM_F_DUMP, 0, 0}};
	TRY(host_call(SYS_sendto, socket, &request, request.header.nlmsg_len, 0));
	for (int is_done = 0; !is_done;) {
		const size_t length =
		        TRY(host_call(SYS_recvfrom, socket, channel_scratch, sizeof channel_scratch, 0));
		is_done = TRY(dump_parse(dump, (struct bytes){channel_scratch, length}, out));
	}
	return 0;
}

int interfaces_describe(struct interfaces *out)
{
	out->link_count = out->address_count = out->route_count = 0;
	if (!context_is_container()) {
		describe_synthetic(out);
		return 0;
	}
	OWNED(host_fd) socket = {TRY(host_socket_new(AF_NETLINK, SOCK_DGRAM))};
	for (size_t i = 0; i < ARRAY_SIZE(dumps); i++)
		TRY(dump_run(socket.number, &dumps[i], out));
	return 0;
}

static int route_probe(const struct endpoint *remote, struct ip_address *out)
{
	OWNED(host_fd) socket = {host_socket_new(family_of(&remote->address), SOCK_DGRAM)};
	TRY(socket.number == -EAFNOSUPPORT ? -ENETUNREACH : socket.number);
	struct endpoint local;
	TRY(host_option_set(socket.number, SOL_SOCKET, SO_BROADCAST, 1));
	TRY(host_socket_connect(socket.number, remote));
	TRY(host_socket_name(socket.number, &local));
	*out = local.address;
	return 0;
}

int interfaces_find_source(const struct endpoint *remote, struct ip_address *out)
{
	if (context_is_container()) {
		const int error = route_probe(remote, out);
		/* A name may lead to IPv6, so its synthetic address needs no route. */
		if (error == 0 || !access_filters(&context.access) || synthetic_number(&remote->address) < 0)
			return error;
	}
	*out = ip_is_v4(&remote->address) ? synthetic_address(SYNTHETIC_SELF) : synthetic_v6(SYNTHETIC_SELF);
	return 0;
}
