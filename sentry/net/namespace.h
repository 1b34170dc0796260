/* A network namespace: its loopback interface, and the ports and abstract names that are bound in it. */
#pragma once

#include <stdbool.h>

#include "base/containers.h"
#include "gofer/rpc/ip_address.h"
#include "sentry/namespace/namespace.h"

#define LOOPBACK_INDEX 1
#define LOOPBACK_NAME "lo"
#define LINK_QUEUE_LENGTH 1000
#define LOOPBACK_MAX_ADDRESSES 32

struct loopback {
	bool is_up;
	int32_t mtu;
	uint32_t address_count;
	struct ip_prefix addresses[LOOPBACK_MAX_ADDRESSES];
	uint64_t packets; /* each is both sent and received */
	uint64_t bytes;
};

/* What /proc/sys/net shows. */
struct net_tunables {
	int32_t max_backlog;             /* core/somaxconn */
	int32_t default_send_bytes;      /* core/wmem_default */
	int32_t default_receive_bytes;   /* core/rmem_default */
	int32_t max_send_bytes;          /* core/wmem_max */
	int32_t max_receive_bytes;       /* core/rmem_max */
	int32_t max_datagrams;           /* unix/max_dgram_qlen */
	int32_t local_port_range[2];     /* ipv4/ip_local_port_range */
	int32_t first_unprivileged_port; /* ipv4/ip_unprivileged_port_start */
	int32_t ipv6_only;               /* ipv6/bindv6only */
};

struct net_namespace {
	struct namespace namespace;
	struct net_tunables tunables;
	struct loopback loopback;
	TAILQ_HEAD(, socket) sockets;
	LIST_HEAD(, netlink_socket) netlink_sockets;
	RB_HEAD(abstract_tree, unix_socket) abstract_names;
	RB_HEAD(port_tree, port) ports;
	uint32_t last_automatic_name;
};

/* As on Linux, its loopback interface starts down. */
MUST_CHECK int net_namespace_new(struct user_namespace *owner, struct net_namespace **out);
/* The embedded header, through which it is counted, and back. */
struct namespace *net_namespace_header(struct net_namespace *net);
struct net_namespace *net_namespace_of(struct namespace *header);

/* Bringing it up gives it 127.0.0.1/8 and ::1/128. */
void net_loopback_set_up(struct net_namespace *net, bool up);

/* -EEXIST, or -ENOBUFS past LOOPBACK_MAX_ADDRESSES. */
MUST_CHECK int net_address_add(struct net_namespace *net, const struct ip_prefix *added);
MUST_CHECK int net_address_remove(struct net_namespace *net, const struct ip_address *address);
/* The address of the interface that makes `address` local, or NULL. For IPv4 a whole subnet is. */
const struct ip_prefix *net_find_local(const struct net_namespace *net, const struct ip_address *address);
/* The first IPv4 address, or NULL. */
struct ip_prefix *net_primary_address(struct net_namespace *net);

void net_count_packet(struct net_namespace *net, uint64_t bytes);
