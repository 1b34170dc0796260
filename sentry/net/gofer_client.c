#include "sentry/net/gofer_client.h"

#include "base/memory.h"
#include "base/message.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/net/outside.h"

#define INTERFACES_LIFETIME_NS NS_PER_SECOND

struct gofer_link {
	bool filters;
	int64_t interfaces_expiry_ns;
	struct interfaces interfaces;
	uint8_t reply[NETWORK_REPLY_MAX_BYTES];
};

void outside_init(const struct network_settings *settings, int socket)
{
	kernel.net.settings = settings;
	kernel.net.gofer_socket = socket;
}

enum network_mode net_mode(const struct net_namespace *net)
{
	return kernel.net.settings && net == kernel.namespaces->net ? kernel.net.settings->mode
	                                                            : NETWORK_NONE;
}

bool net_has_gofer(const struct net_namespace *net)
{
	return net_mode(net) != NETWORK_NONE && network_has_gofer(kernel.net.settings);
}

static int exchange(struct gofer_link *link, const struct network_request *request,
                    struct network_reply *reply, struct host_fd *channel)
{
	uint8_t buffer[NETWORK_REQUEST_MAX_BYTES];
	struct writer writer = writer_over(buffer, sizeof buffer);
	struct bytes wire;
	network_request_encode(request, &writer);
	TRY(writer_finish(&writer, &wire));
	TRY(message_send(kernel.net.gofer_socket, wire, -1, 0));
	const size_t length =
	        TRY(message_receive(kernel.net.gofer_socket, link->reply, sizeof link->reply, channel, 0));
	return network_reply_decode((struct bytes){link->reply, length}, reply);
}

/* The first request greets the Gofer, so a sandbox starts without waiting for it. */
static int link_ensure(void)
{
	if (kernel.net.gofer)
		return 0;
	SCOPED struct gofer_link *link = memory_new(struct gofer_link);
	if (!link)
		return -ENOBUFS;
	struct network_reply reply;
	const struct network_request hello = {NETWORK_HELLO, .number = NETWORK_RPC_VERSION};
	if (exchange(link, &hello, &reply, NULL) < 0 || reply.error < 0)
		return -ENETDOWN;
	link->filters = reply.number & NETWORK_FILTERS;
	kernel.net.gofer = TAKE(link);
	return 0;
}

int network_call(const struct network_request *request, struct network_reply *reply, struct host_fd *channel)
{
	TRY(link_ensure());
	return exchange(kernel.net.gofer, request, reply, channel) < 0 ? -ENETDOWN : reply->error;
}

bool network_filters(void)
{
	return link_ensure() < 0 || kernel.net.gofer->filters;
}

const struct interfaces *net_interfaces(const struct net_namespace *net, bool afresh)
{
	static const struct interfaces none;
	if (!net_has_gofer(net) || link_ensure() < 0)
		return &none;
	struct gofer_link *link = kernel.net.gofer;
	const int64_t now_ns = monotonic_now_ns();
	struct network_reply reply;
	if ((afresh || now_ns >= link->interfaces_expiry_ns) &&
	    network_call(&(struct network_request){.kind = NETWORK_INTERFACES}, &reply, NULL) == 0 &&
	    interfaces_decode(reply.payload, &link->interfaces) == 0)
		link->interfaces_expiry_ns = now_ns + INTERFACES_LIFETIME_NS;
	return &link->interfaces;
}

const struct link_address *net_find_own(const struct net_namespace *net, const struct ip_address *address,
                                        bool afresh)
{
	const struct interfaces *interfaces = net_interfaces(net, afresh);
	for (uint32_t i = 0; i < interfaces->address_count; i++)
		if (ip_equal(&interfaces->addresses[i].prefix.address, address))
			return &interfaces->addresses[i];
	return NULL;
}
