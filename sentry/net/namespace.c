#include "sentry/net/namespace.h"

#include "base/memory.h"

#define LOOPBACK_MTU 65536
#define LOOPBACK_V4_PREFIX 8
#define DEFAULT_BUFFER_BYTES 212992

static const struct net_tunables default_tunables = {
        .max_backlog = 4096,
        .default_send_bytes = DEFAULT_BUFFER_BYTES,
        .default_receive_bytes = DEFAULT_BUFFER_BYTES,
        .max_send_bytes = DEFAULT_BUFFER_BYTES,
        .max_receive_bytes = DEFAULT_BUFFER_BYTES,
        .max_datagrams = 512,
        .local_port_range = {32768, 60999},
        .first_unprivileged_port = 1024,
};

static void net_namespace_free(struct namespace *header)
{
	memory_free(net_namespace_of(header));
}

int net_namespace_new(struct user_namespace *owner, struct net_namespace **out)
{
	struct net_namespace *net = memory_new(struct net_namespace);
	if (!net)
		return -ENOMEM;
	namespace_init(&net->namespace, NAMESPACE_NET, owner, net_namespace_free);
	net->tunables = default_tunables;
	net->loopback.mtu = LOOPBACK_MTU;
	TAILQ_INIT(&net->sockets);
	*out = net;
	return 0;
}

struct namespace *net_namespace_header(struct net_namespace *net)
{
	return &net->namespace;
}

struct net_namespace *net_namespace_of(struct namespace *header)
{
	return CONTAINER_OF(header, struct net_namespace, namespace);
}

static int address_index(const struct loopback *loopback, const struct ip_address *address)
{
	for (uint32_t i = 0; i < loopback->address_count; i++)
		if (ip_equal(&loopback->addresses[i].address, address))
			return i;
	return -EADDRNOTAVAIL;
}

int net_address_add(struct net_namespace *net, const struct ip_prefix *added)
{
	struct loopback *loopback = &net->loopback;
	if (address_index(loopback, &added->address) >= 0)
		return -EEXIST;
	if (loopback->address_count == LOOPBACK_MAX_ADDRESSES)
		return -ENOBUFS;
	loopback->addresses[loopback->address_count++] = *added;
	return 0;
}

int net_address_remove(struct net_namespace *net, const struct ip_address *address)
{
	struct loopback *loopback = &net->loopback;
	const uint32_t index = TRY(address_index(loopback, address));
	loopback->address_count--;
	for (uint32_t i = index; i < loopback->address_count; i++)
		loopback->addresses[i] = loopback->addresses[i + 1];
	return 0;
}

void net_loopback_set_up(struct net_namespace *net, bool up)
{
	if (net->loopback.is_up == up)
		return;
	net->loopback.is_up = up;
	const struct ip_prefix v6 = {ip_loopback(false), IPV6_BITS};
	if (up) {
		IGNORE(net_address_add(net, &(struct ip_prefix){ip_loopback(true), LOOPBACK_V4_PREFIX}));
		IGNORE(net_address_add(net, &v6));
	} else {
		IGNORE(net_address_remove(net, &v6.address));
	}
}

const struct ip_prefix *net_find_local(const struct net_namespace *net, const struct ip_address *address)
{
	const struct ip_prefix *in_subnet = NULL;
	for (uint32_t i = 0; i < net->loopback.address_count; i++) {
		const struct ip_prefix *own = &net->loopback.addresses[i];
		if (ip_equal(&own->address, address))
			return own;
		if (!in_subnet && ip_is_v4(address) && ip_is_v4(&own->address) &&
		    !((ip_to_v4(address) ^ ip_to_v4(&own->address)) & ipv4_netmask(own->length)))
			in_subnet = own;
	}
	return in_subnet;
}

struct ip_prefix *net_primary_address(struct net_namespace *net)
{
	for (uint32_t i = 0; i < net->loopback.address_count; i++)
		if (ip_is_v4(&net->loopback.addresses[i].address))
			return &net->loopback.addresses[i];
	return NULL;
}

void net_count_packet(struct net_namespace *net, uint64_t bytes)
{
	net->loopback.packets++;
	net->loopback.bytes += bytes;
}
