#include "gofer/net/dial.h"

#include <netinet/tcp.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "gofer/net/channel.h"
#include "gofer/net/context.h"
#include "gofer/net/host_socket.h"
#include "gofer/net/http/head.h"
#include "gofer/net/report.h"
#include "gofer/net/resolver.h"
#include "gofer/net/rules/address_class.h"
#include "gofer/net/secret/base64.h"

/* While other addresses are left, one that is silent gets about three seconds. */
#define HURRIED_SYN_RETRIES 1
#define STATUS_CLASS_SUCCESS 2

enum dial_stage {
	DIAL_RESOLVING,
	DIAL_CONNECTING,
	DIAL_AWAITING_TUNNEL,
};

struct dial {
	struct dial_request request;
	struct watch *socket;
	struct actor *actor;
	enum dial_stage stage;
	bool uses_proxy;
	struct lookup *lookup;
	struct addresses addresses;
	size_t tried_count;
	int error; /* the most telling one so far */
	int early_reset;
};

/* A pin names the very address to dial, and a proxy's loopback is not the host's. */
static bool goes_through_proxy(const struct destination *destination)
{
	const struct host *host = &destination->host;
	const char *no_proxy = context.settings.no_proxy;
	const enum address_class class = host->is_address ? address_classify(&host->address) : ADDRESS_PUBLIC;
	if (!context.settings.proxy || class == ADDRESS_LOOPBACK || class == ADDRESS_LINK_LOCAL ||
	    access_find_pin(&context.access, host->name.text))
		return false;
	return !no_proxy || !proxy_is_bypassed(bytes_of_string(no_proxy), host, destination->port);
}

int dial_new(const struct dial_request *request, struct watch *socket, struct actor *actor, struct dial **out)
{
	SCOPED struct dial *dial = memory_new(struct dial);
	if (!dial)
		return -ENOBUFS;
	const struct destination *destination = &request->destination;
	*dial = (struct dial){.request = *request,
	                      .socket = socket,
	                      .actor = actor,
	                      .uses_proxy = goes_through_proxy(destination)};
	if (dial->uses_proxy)
		TRY(report_connect(destination,
		                   destination->host.is_address ? &destination->host.address : NULL));
	TRY(dial->uses_proxy ? lookup_start_proxy(actor, &dial->lookup)
	                     : lookup_start(&destination->host, actor, &dial->lookup));
	*out = TAKE(dial);
	return 0;
}

void dial_free(struct dial *dial)
{
	if (dial)
		lookup_free(dial->lookup);
	memory_free(dial);
}

static int attempt_start(struct dial *dial, const struct ip_address *address)
{
	const struct dial_request *request = &dial->request;
	if (!dial->uses_proxy)
		TRY(report_connect(&request->destination, address));

	const int family = family_of(address);
	const bool has_source = request->source.port || !ip_is_any(&request->source.address);
	OWNED(host_fd) socket = {
	        has_source ? host_socket_new_bound(family, SOCK_STREAM, &request->source, request->flags)
	                   : host_socket_new(family, SOCK_STREAM)};
	TRY(socket.number == -EAFNOSUPPORT ? -ENETUNREACH : socket.number);
	if (dial->tried_count < dial->addresses.count)
		TRY(host_option_set(socket.number, IPPROTO_TCP, TCP_SYNCNT, HURRIED_SYN_RETRIES));

	const struct endpoint remote = {*address,
	                                dial->uses_proxy ? context.proxy.port : request->destination.port};
	const int error = host_socket_connect(socket.number, &remote);
	TRY(error == -EINPROGRESS ? 0 : error);
	return watch_open(dial->socket, host_fd_take(&socket), dial->actor);
}

/* A reset that follows the handshake at once belongs to the connection, and not to the attempt. */
static int attempt_result(struct dial *dial)
{
	struct watch *socket = dial->socket;
	if (!socket->writable)
		return -EAGAIN;
	const int error = socket->has_error ? host_socket_take_error(socket->fd) : 0;
	if (error != -ECONNRESET && error != -EPIPE)
		return error;
	dial->early_reset = error;
	return 0;
}

static int connect_any(struct dial *dial)
{
	while (dial->socket->fd >= 0 || dial->tried_count < dial->addresses.count) {
		int error = dial->socket->fd < 0
		                    ? attempt_start(dial, &dial->addresses.each[dial->tried_count++])
		                    : 0;
		if (error == 0)
			error = attempt_result(dial);
		if (error == 0 || (error == -EAGAIN && dial->socket->fd >= 0))
			return error;
		watch_close(dial->socket);
		if (!dial->error || dial->error == -ENETUNREACH)
			dial->error = error == -EAGAIN ? -EADDRNOTAVAIL : error;
	}
	return dial->error;
}

int dial_early_reset(const struct dial *dial)
{
	return dial->early_reset;
}

/* It fits the buffer of a socket that has sent nothing yet. */
static int tunnel_request(const struct dial *dial)
{
	const struct destination *destination = &dial->request.destination;
	const struct authority_text target = authority_format(&destination->host, destination->port);
	OWNED(text) request = {0};
	text_printf(&request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", target.text, target.text);
	if (context.proxy.credentials_length > 0) {
		text_printf(&request, "Proxy-Authorization: Basic ");
		base64_encode((struct bytes){context.proxy.credentials, context.proxy.credentials_length},
		              &request);
		text_printf(&request, "\r\n");
	}
	text_printf(&request, "\r\n");
	TRY(text_status(&request));
	const long sent = host_call(SYS_sendto, dial->socket->fd, request.data, request.length, MSG_NOSIGNAL);
	return sent == (long)request.length ? 0 : -ECONNREFUSED;
}

/* It takes no byte past the reply's head: those are the server's. */
static int tunnel_await(struct dial *dial)
{
	struct watch *socket = dial->socket;
	const long length =
	        host_call(SYS_recvfrom, socket->fd, channel_scratch, sizeof channel_scratch, MSG_PEEK);
	struct http_head head;
	const long used =
	        length > 0 ? http_response_parse((struct bytes){channel_scratch, length}, &head) : length;
	if (used == -EAGAIN && !socket->peer_has_ended)
		return -EAGAIN;
	if (used > 0 && head.status / 100 == STATUS_CLASS_SUCCESS)
		return MIN(host_call(SYS_recvfrom, socket->fd, channel_scratch, used, 0), 0);

	char reason[sizeof "the proxy in HTTPS_PROXY answered with status 65535"] =
	        "the proxy in HTTPS_PROXY gave no valid answer";
	if (used > 0)
		snprintf(reason, sizeof reason, "the proxy in HTTPS_PROXY answered with status %u",
		         head.status);
	report_failure(&dial->request.destination, reason);
	return -ECONNREFUSED;
}

static int reach_next_hop(struct dial *dial)
{
	if (dial->stage == DIAL_RESOLVING) {
		TRY(dial->uses_proxy ? lookup_result(dial->lookup, &dial->addresses)
		                     : lookup_allowed_result(dial->lookup, &dial->request.destination,
		                                             &dial->addresses));
		dial->stage = DIAL_CONNECTING;
	}
	return connect_any(dial);
}

int dial_advance(struct dial *dial)
{
	if (dial->stage != DIAL_AWAITING_TUNNEL) {
		const int error = reach_next_hop(dial);
		if (dial->uses_proxy && error < 0 && error != -EAGAIN)
			report_failure(&dial->request.destination,
			               "the proxy in HTTPS_PROXY cannot be reached");
		if (error < 0 || !dial->uses_proxy)
			return error;
		TRY(tunnel_request(dial));
		dial->stage = DIAL_AWAITING_TUNNEL;
	}
	return tunnel_await(dial);
}
