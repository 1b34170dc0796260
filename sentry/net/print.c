#include "sentry/net/print.h"

#include <inttypes.h>

#include "abi/netlink.h"
#include "sentry/kernel/task.h"
#include "sentry/net/inet.h"
#include "sentry/net/netlink.h"
#include "sentry/net/unix.h"
#include "sentry/net/view.h"

/* As /proc/net/unix shows a socket's flags and state. */
#define UNIX_ACCEPTS 0x10000U
enum {
	UNIX_UNCONNECTED = 1,
	UNIX_CONNECTING,
	UNIX_CONNECTED
};
#define IPV6_SCOPE_HOST 0x10U
#define IPV6_SCOPE_LINK 0x20U

static uint64_t inode_number(const struct socket *socket)
{
	return socket->file ? socket->file->inode->attributes.number : 0;
}

static void print_endpoint(struct text *out, int32_t family, const struct endpoint *endpoint)
{
	const uint32_t *words = endpoint->address.words;
	if (family == LX_AF_INET6)
		text_printf(out, "%08X%08X%08X", words[0], words[1], words[2]);
	text_printf(out, "%08X:%04X ", words[3], endpoint->port);
}

static void print_inet(struct net_namespace *net, struct text *out, int32_t family, int32_t protocol)
{
	const int width = family == LX_AF_INET ? 13 : 37;
	text_printf(out, "  sl  %-*s %-*s st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n",
	            width, "local_address", width, family == LX_AF_INET ? "rem_address" : "remote_address");
	unsigned row = 0;
	const struct socket *socket;
	TAILQ_FOREACH (socket, &net->sockets, net_link) {
		if (socket->family != family || socket->protocol != protocol || !inet_of(socket)->port)
			continue;
		const bool is_tcp = protocol == LX_IPPROTO_TCP;
		const unsigned state = is_tcp                              ? tcp_state(socket)
		                       : socket->state == SOCKET_CONNECTED ? LX_TCP_ESTABLISHED
		                                                           : LX_TCP_CLOSE;
		if (is_tcp && state == LX_TCP_CLOSE)
			continue;
		text_printf(out, "%4u: ", row++);
		print_endpoint(out, family, &inet_of(socket)->local);
		print_endpoint(out, family, &inet_of(socket)->remote);
		text_printf(out,
		            "%02X 00000000:%08" PRIX64 " 00:00000000 00000000 %5u        0 %" PRIu64
		            " 1 0000000000000000 %s\n",
		            state, socket->received.unread_bytes + socket->pending_count,
		            cred_show_user(task_current()->cred, socket->owner), inode_number(socket),
		            is_tcp ? "0 0 0 0 0" : "0");
	}
}

static void print_tcp(struct net_namespace *net, struct text *out)
{
	print_inet(net, out, LX_AF_INET, LX_IPPROTO_TCP);
}

static void print_tcp6(struct net_namespace *net, struct text *out)
{
	print_inet(net, out, LX_AF_INET6, LX_IPPROTO_TCP);
}

static void print_udp(struct net_namespace *net, struct text *out)
{
	print_inet(net, out, LX_AF_INET, LX_IPPROTO_UDP);
}

static void print_udp6(struct net_namespace *net, struct text *out)
{
	print_inet(net, out, LX_AF_INET6, LX_IPPROTO_UDP);
}

static void print_raw(struct net_namespace *net, struct text *out)
{
	print_inet(net, out, LX_AF_INET, LX_IPPROTO_ICMP);
}

static void print_raw6(struct net_namespace *net, struct text *out)
{
	print_inet(net, out, LX_AF_INET6, LX_IPPROTO_ICMPV6);
}

/* A NUL in an abstract name is shown as '@'. */
static void print_unix_name(struct text *out, const struct socket_address *name)
{
	const size_t start = offsetof(struct lx_sockaddr_un, path);
	const size_t end = name->length - (name->local.path[0] ? 1 : 0);
	text_printf(out, " ");
	for (size_t i = start; i < end; i++)
		text_printf(out, "%c", name->bytes[i] ? name->bytes[i] : '@');
}

static void print_unix(struct net_namespace *net, struct text *out)
{
	text_printf(out, "Num       RefCount Protocol Flags    Type St Inode Path\n");
	const struct socket *socket;
	TAILQ_FOREACH (socket, &net->sockets, net_link) {
		if (socket->family != LX_AF_UNIX)
			continue;
		const unsigned state = !socket->file                       ? UNIX_CONNECTING
		                       : socket->state == SOCKET_CONNECTED ? UNIX_CONNECTED
		                                                           : UNIX_UNCONNECTED;
		text_printf(out, "0000000000000000: %08X 00000000 %08X %04X %02X %5" PRIu64,
		            socket->peer ? 3 : 2, socket->state == SOCKET_LISTENING ? UNIX_ACCEPTS : 0,
		            socket->type, state, inode_number(socket));
		if (unix_has_name(socket))
			print_unix_name(out, &unix_of(socket)->name);
		text_printf(out, "\n");
	}
}

static void print_netlink(struct net_namespace *net, struct text *out)
{
	text_printf(
	        out,
	        "sk               Eth Pid        Groups   Rmem     Wmem     Dump  Locks    Drops    Inode\n");
	const struct netlink_socket *entry;
	LIST_FOREACH (entry, &net->netlink_sockets, link)
		if (entry->port)
			text_printf(out,
			            "0000000000000000 %-3d %-10u %08x %-8" PRIu64
			            " 0        0     2        0        %-8" PRIu64 "\n",
			            entry->socket.protocol, entry->port, (uint32_t)entry->groups,
			            entry->socket.received.charged_bytes, inode_number(&entry->socket));
}

static void print_devices(struct net_namespace *net, struct text *out)
{
	const struct interfaces *view = net_view(net);
	text_printf(out, "Inter-|   Receive                                                |  Transmit\n"
	                 " face |bytes    packets errs drop fifo frame compressed multicast"
	                 "|bytes    packets errs drop fifo colls carrier compressed\n");
	for (const struct link *link = view->links; link < view->links + view->link_count; link++) {
		text_printf(out, "%6s: %7" PRIu64 " %7" PRIu64 "    0    0    0     0          0         0",
		            link->name, link->received.bytes, link->received.packets);
		text_printf(out, " %8" PRIu64 " %7" PRIu64 "    0    0    0     0       0          0\n",
		            link->sent.bytes, link->sent.packets);
	}
}

static unsigned ipv6_scope(const struct ip_address *address)
{
	const uint8_t scope = address_scope(address);
	if (scope == LX_RT_SCOPE_UNIVERSE)
		return 0;
	return scope == LX_RT_SCOPE_HOST ? IPV6_SCOPE_HOST : IPV6_SCOPE_LINK;
}

static void print_ipv6_addresses(struct net_namespace *net, struct text *out)
{
	const struct interfaces *view = net_view(net);
	for (const struct link_address *own = view->addresses; own < view->addresses + view->address_count;
	     own++) {
		const struct ip_address *address = &own->prefix.address;
		if (ip_is_v4(address))
			continue;
		for (size_t word = 0; word < ARRAY_SIZE(address->words); word++)
			text_printf(out, "%08x", big_endian_32(address->words[word]));
		text_printf(out, " %02x %02x %02x %02x %8s\n", own->link_index, own->prefix.length,
		            ipv6_scope(address), LX_IFA_F_PERMANENT,
		            interfaces_find_link(view, own->link_index)->name);
	}
}

/* This is the main table. Loopback's routes are in the local one. */
static void print_routes(struct net_namespace *net, struct text *out)
{
	text_printf(out,
	            "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT\n");
	const struct interfaces *view = net_view(net);
	for (const struct link_route *route = view->routes; route < view->routes + view->route_count;
	     route++) {
		if (!ip_is_v4(&route->destination.address))
			continue;
		const uint32_t gateway = ip_to_v4(&route->gateway);
		text_printf(out, "%s\t%08X\t%08X\t%04X\t0\t0\t%u\t%08X\t0\t0\t0\n",
		            interfaces_find_link(view, route->link_index)->name,
		            ip_to_v4(&route->destination.address), gateway,
		            LX_RTF_UP | (gateway ? LX_RTF_GATEWAY : 0), route->metric,
		            ipv4_netmask(route->destination.length));
	}
}

const struct net_file net_files[NET_FILE_COUNT] = {
        {"dev", print_devices},     {"if_inet6", print_ipv6_addresses},
        {"netlink", print_netlink}, {"raw", print_raw},
        {"raw6", print_raw6},       {"route", print_routes},
        {"tcp", print_tcp},         {"tcp6", print_tcp6},
        {"udp", print_udp},         {"udp6", print_udp6},
        {"unix", print_unix},
};
