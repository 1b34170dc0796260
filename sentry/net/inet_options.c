/* The options and control messages of IP and TCP. */
#include "base/log.h"
#include "base/math.h"
#include "sentry/net/gofer_client.h"
#include "sentry/net/inet.h"
#include "sentry/net/options.h"

#define FIELD(name) .offset = offsetof(struct inet_options, name)
#define MTU_DISCOVERY_HIGHEST 5
#define TCP_DEFAULT_SEGMENT_BYTES 536
/* Of IPv4, TCP and its timestamps. */
#define TCP_HEADER_BYTES 52
#define CONGESTION_NAME_BYTES 16
/* The one algorithm that every Linux has. Nothing is ever congested here. */
#define CONGESTION_NAME "reno"

enum {
	V4,
	V6
};

static const struct number_option ipv4_numbers[] = {
        {LX_IP_TOS, FIELD(traffic_class[V4]), 0, UINT8_MAX},
        {LX_IP_TTL, FIELD(hop_limit[V4]), -1, UINT8_MAX},
        {LX_IP_PKTINFO, FIELD(wants_destination[V4])},
        {LX_IP_RECVTTL, FIELD(wants_hop_limit[V4])},
        {LX_IP_RECVTOS, FIELD(wants_traffic_class[V4])},
        {LX_IP_RECVERR, FIELD(wants_errors[V4])},
        {LX_IP_FREEBIND, FIELD(free_bind)},
        {LX_IP_BIND_ADDRESS_NO_PORT, FIELD(bind_without_port)},
        {LX_IP_MTU_DISCOVER, FIELD(mtu_discovery[V4]), 0, MTU_DISCOVERY_HIGHEST},
        {LX_IP_MULTICAST_TTL, FIELD(multicast_hops[V4]), -1, UINT8_MAX},
        {LX_IP_MULTICAST_LOOP, FIELD(multicast_loop[V4])},
        {0},
};

static const struct number_option ipv6_numbers[] = {
        {LX_IPV6_V6ONLY, FIELD(v6_only)},
        {LX_IPV6_TCLASS, FIELD(traffic_class[V6]), -1, UINT8_MAX},
        {LX_IPV6_UNICAST_HOPS, FIELD(hop_limit[V6]), -1, UINT8_MAX},
        {LX_IPV6_RECVPKTINFO, FIELD(wants_destination[V6])},
        {LX_IPV6_RECVHOPLIMIT, FIELD(wants_hop_limit[V6])},
        {LX_IPV6_RECVTCLASS, FIELD(wants_traffic_class[V6])},
        {LX_IPV6_RECVERR, FIELD(wants_errors[V6])},
        {LX_IPV6_DONTFRAG, FIELD(dont_fragment)},
        {LX_IPV6_MTU_DISCOVER, FIELD(mtu_discovery[V6]), 0, MTU_DISCOVERY_HIGHEST},
        {LX_IPV6_MULTICAST_HOPS, FIELD(multicast_hops[V6]), -1, UINT8_MAX},
        {LX_IPV6_MULTICAST_LOOP, FIELD(multicast_loop[V6]), 0, 1},
        {0},
};

static const struct number_option tcp_numbers[] = {
        {LX_TCP_NODELAY, FIELD(no_delay)},
        {LX_TCP_CORK, FIELD(cork)},
        {LX_TCP_QUICKACK, FIELD(quick_ack)},
        {LX_TCP_MAXSEG, FIELD(max_segment_bytes), 0, INT16_MAX},
        {LX_TCP_KEEPIDLE, FIELD(keep_idle_seconds), 1, INT16_MAX},
        {LX_TCP_KEEPINTVL, FIELD(keep_interval_seconds), 1, INT16_MAX},
        {LX_TCP_KEEPCNT, FIELD(keep_count), 1, INT8_MAX},
        {LX_TCP_SYNCNT, FIELD(syn_count), 1, INT8_MAX},
        {LX_TCP_LINGER2, FIELD(fin_seconds), INT32_MIN, INT32_MAX},
        {LX_TCP_DEFER_ACCEPT, FIELD(defer_accept_seconds), INT32_MIN, INT32_MAX},
        {LX_TCP_WINDOW_CLAMP, FIELD(window_bytes), INT32_MIN, INT32_MAX},
        {LX_TCP_USER_TIMEOUT, FIELD(user_timeout_ms), 0, INT32_MAX},
        {LX_TCP_FASTOPEN, FIELD(fast_open_backlog), 0, INT32_MAX},
        {LX_TCP_NOTSENT_LOWAT, FIELD(unsent_low_water_bytes), INT32_MIN, INT32_MAX},
        {0},
};

struct inet_options inet_default_options(const struct net_namespace *net)
{
	return (struct inet_options){
	        .v6_only = net->tunables.ipv6_only,
	        .hop_limit = {IP_DEFAULT_HOP_LIMIT, IP_DEFAULT_HOP_LIMIT},
	        .mtu_discovery = {1, 1},
	        .multicast_hops = {1, 1},
	        .multicast_loop = {1, 1},
	        .quick_ack = 1,
	        .keep_idle_seconds = 7200,
	        .keep_interval_seconds = 75,
	        .keep_count = 9,
	        .syn_count = 6,
	        .fin_seconds = 60,
	};
}

/* -1 asks for the default. */
static void resolve_defaults(struct inet_options *options)
{
	for (unsigned version = V4; version <= V6; version++) {
		if (options->hop_limit[version] < 0)
			options->hop_limit[version] = IP_DEFAULT_HOP_LIMIT;
		if (options->multicast_hops[version] < 0)
			options->multicast_hops[version] = 1;
		if (options->traffic_class[version] < 0)
			options->traffic_class[version] = 0;
	}
}

static const struct number_option *table_of_level(const struct socket *socket, int32_t level)
{
	if (level == LX_IPPROTO_IP)
		return ipv4_numbers;
	if (level == LX_IPPROTO_IPV6 && socket->family == LX_AF_INET6)
		return ipv6_numbers;
	return level == LX_IPPROTO_TCP && socket->type == LX_SOCK_STREAM ? tcp_numbers : NULL;
}

static bool is_option(const struct option *option, int32_t level, int32_t name)
{
	return option->level == level && option->name == name;
}

static bool joins_group(const struct option *option)
{
	return is_option(option, LX_IPPROTO_IP, LX_IP_ADD_MEMBERSHIP) ||
	       is_option(option, LX_IPPROTO_IP, LX_MCAST_JOIN_GROUP) ||
	       is_option(option, LX_IPPROTO_IPV6, LX_IPV6_ADD_MEMBERSHIP);
}

static int set_congestion(struct bytes name)
{
	const size_t length = strnlen((const char *)name.data, name.length);
	return length == strlen(CONGESTION_NAME) && memcmp(name.data, CONGESTION_NAME, length) == 0 ? 0
	                                                                                            : -ENOENT;
}

int inet_set_option(struct socket *socket, struct option *option)
{
	struct inet_socket *self = inet_of(socket);
	const struct number_option *table = table_of_level(socket, option->level);
	if (!table)
		return -ENOPROTOOPT;
	if (joins_group(option)) {
		LOG_UNSUPPORTED("IP multicast");
		return -ENODEV;
	}
	if (is_option(option, LX_IPPROTO_TCP, LX_TCP_CONGESTION))
		return set_congestion(option->value);
	if (is_option(option, LX_IPPROTO_IPV6, LX_IPV6_V6ONLY) && self->port)
		return -EINVAL;

	/* IPv4 takes a single byte too. */
	const int32_t widened = option->value.length > 0 ? option->value.data[0] : 0;
	struct option given = *option;
	if (option->level == LX_IPPROTO_IP && option->value.length > 0 &&
	    option->value.length < sizeof widened)
		given.value = (struct bytes){(const uint8_t *)&widened, sizeof widened};
	TRY(number_option_set(table, &self->options, &given));
	resolve_defaults(&self->options);
	return 0;
}

static int32_t path_mtu(const struct socket *socket)
{
	return MIN(socket->net->loopback.mtu, socket->family == LX_AF_INET ? UINT16_MAX : INT32_MAX);
}

static int32_t segment_bytes(const struct inet_socket *self)
{
	if (self->options.max_segment_bytes)
		return self->options.max_segment_bytes;
	const bool is_connected = self->socket.state == SOCKET_CONNECTED;
	return is_connected ? MAX(path_mtu(&self->socket) - TCP_HEADER_BYTES, 1) : TCP_DEFAULT_SEGMENT_BYTES;
}

static int get_tcp_info(const struct inet_socket *self, struct option *option)
{
	const struct lx_tcp_info info = {
	        .state = tcp_state(&self->socket),
	        .send_segment_bytes = segment_bytes(self),
	        .receive_segment_bytes = segment_bytes(self),
	        .unacknowledged = self->socket.pending_count,
	        .selectively_acknowledged = self->socket.backlog,
	        .path_mtu = path_mtu(&self->socket),
	};
	return option_reply(option, &info, sizeof info);
}

int inet_get_option(struct socket *socket, struct option *option)
{
	const struct inet_socket *self = inet_of(socket);
	const struct number_option *table = table_of_level(socket, option->level);
	if (!table)
		return socket->family == LX_AF_INET ? -EOPNOTSUPP : -ENOPROTOOPT;
	if (is_option(option, LX_IPPROTO_IP, LX_IP_OPTIONS))
		return 0;
	if (is_option(option, LX_IPPROTO_IP, LX_IP_MTU) || is_option(option, LX_IPPROTO_IPV6, LX_IPV6_MTU))
		return socket->state == SOCKET_CONNECTED ? option_reply_number(option, path_mtu(socket))
		                                         : -ENOTCONN;
	if (is_option(option, LX_IPPROTO_TCP, LX_TCP_INFO))
		return get_tcp_info(self, option);
	if (is_option(option, LX_IPPROTO_TCP, LX_TCP_MAXSEG))
		return option_reply_number(option, segment_bytes(self));
	if (is_option(option, LX_IPPROTO_TCP, LX_TCP_CONGESTION))
		return option_reply(option, (char[CONGESTION_NAME_BYTES]){CONGESTION_NAME},
		                    CONGESTION_NAME_BYTES);
	return number_option_get(table, &self->options, option);
}

static int parse_byte_value(struct bytes data, int32_t lowest, int32_t *out)
{
	int32_t value;
	if (data.length != sizeof value)
		return -EINVAL;
	memcpy(&value, data.data, sizeof value);
	if (value < lowest || value > UINT8_MAX)
		return -EINVAL;
	*out = value;
	return 0;
}

static int parse_source(const struct socket *socket, bool is_v4, struct bytes data, struct ip_address *out)
{
	union {
		struct lx_in_pktinfo v4;
		struct lx_in6_pktinfo v6;
	} info;
	if (data.length != (is_v4 ? sizeof info.v4 : sizeof info.v6))
		return -EINVAL;
	memcpy(&info, data.data, data.length);
	struct ip_address source = ip_from_v4(info.v4.local_address);
	if (!is_v4)
		memcpy(&source, info.v6.address, sizeof source);
	const struct net_namespace *net = socket->net;
	const uint32_t link_index = is_v4 ? info.v4.interface : info.v6.interface;
	if (link_index > LOOPBACK_INDEX && !interfaces_find_link(net_interfaces(net, false), link_index))
		return -ENODEV;
	if (!ip_is_any(&source) && !net_find_local(net, &source) && !net_find_own(net, &source, false))
		return is_v4 ? -ENETUNREACH : -EINVAL;
	*out = source;
	return 0;
}

int inet_parse_control(const struct socket *socket, const struct lx_cmsghdr *header, struct bytes data,
                       struct ip_details *details)
{
	const bool is_v4 = header->level == LX_IPPROTO_IP;
	const bool is_v6 = header->level == LX_IPPROTO_IPV6 && socket->family == LX_AF_INET6;
	if (socket->type != LX_SOCK_DGRAM || (!is_v4 && !is_v6))
		return 0;
	if (header->type == (is_v4 ? LX_IP_PKTINFO : LX_IPV6_PKTINFO))
		return parse_source(socket, is_v4, data, &details->address);
	if (header->type == (is_v4 ? LX_IP_TTL : LX_IPV6_HOPLIMIT))
		return parse_byte_value(data, is_v4 ? 1 : -1, &details->hop_limit);
	if (header->type != (is_v4 ? LX_IP_TOS : LX_IPV6_TCLASS))
		return -EINVAL;
	if (!is_v4 || data.length != 1)
		return parse_byte_value(data, is_v4 ? 0 : -1, &details->traffic_class);
	details->traffic_class = data.data[0];
	return 0;
}

/* The interface on which a datagram has arrived, and our address there: that of a broadcast is no source. */
static struct link_address arrival_of(const struct net_namespace *net, const struct ip_address *destination)
{
	struct link_address arrival = {LOOPBACK_INDEX, {.address = *destination}};
	if (net_find_local(net, destination))
		return arrival;
	const struct interfaces *others = net_interfaces(net, false);
	for (const struct link_address *own = others->addresses;
	     own < others->addresses + others->address_count; own++) {
		if (ip_equal(&own->prefix.address, destination))
			return *own;
		const bool is_first = arrival.link_index == LOOPBACK_INDEX;
		const bool is_nearer = ip_prefix_holds(&own->prefix, destination) &&
		                       !ip_prefix_holds(&arrival.prefix, destination);
		if (ip_is_v4(&own->prefix.address) == ip_is_v4(destination) && (is_first || is_nearer))
			arrival = *own;
	}
	return arrival;
}

static void add_destination(const struct inet_socket *self, const struct ip_address *destination,
                            struct message *message)
{
	const struct link_address arrival = arrival_of(self->socket.net, destination);
	if (self->options.wants_destination[V6]) {
		struct lx_in6_pktinfo info = {.interface = arrival.link_index};
		memcpy(info.address, destination, sizeof info.address);
		message_add_note(message, LX_IPPROTO_IPV6, LX_IPV6_PKTINFO, &info, sizeof info);
	}
	if (self->options.wants_destination[V4] && ip_is_v4(destination)) {
		const struct lx_in_pktinfo info = {arrival.link_index, ip_to_v4(&arrival.prefix.address),
		                                   ip_to_v4(destination)};
		message_add_note(message, LX_IPPROTO_IP, LX_IP_PKTINFO, &info, sizeof info);
	}
}

void inet_add_notes(const struct inet_socket *self, const struct ip_details *details, struct message *message)
{
	const struct inet_options *options = &self->options;
	const bool is_v4 = ip_is_v4(&details->address);
	const unsigned version = is_v4 ? V4 : V6;
	const int32_t level = is_v4 ? LX_IPPROTO_IP : LX_IPPROTO_IPV6;
	if (options->wants_destination[V4] || options->wants_destination[V6])
		add_destination(self, &details->address, message);
	if (options->wants_hop_limit[version])
		message_add_note(message, level, is_v4 ? LX_IP_TTL : LX_IPV6_HOPLIMIT, &details->hop_limit,
		                 sizeof(int32_t));
	if (options->wants_traffic_class[version])
		message_add_note(message, level, is_v4 ? LX_IP_TOS : LX_IPV6_TCLASS, &details->traffic_class,
		                 is_v4 ? sizeof(uint8_t) : sizeof(int32_t));
}
