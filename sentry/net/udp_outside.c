/* UDP through the network Gofer, whose frames are distrusted. */
#include "sentry/net/closed.h"
#include "sentry/net/relay.h"
#include "sentry/net/udp.h"

static bool may_hear_from(const struct inet_socket *inet, const struct endpoint *remote)
{
	if (inet->socket.state == SOCKET_CONNECTED)
		return endpoint_equal(&inet->remote, remote);
	return inet->socket.family == LX_AF_INET6 || ip_is_v4(&remote->address);
}

static void datagram_handle(struct socket *socket, const struct frame *frame, UNUSED struct host_fd *attached)
{
	if (!frame) {
		relay_detach(socket, false);
		return;
	}
	const bool is_wanted = (frame->kind == FRAME_DATAGRAM || frame->kind == FRAME_ERROR) &&
	                       may_hear_from(inet_of(socket), &frame->remote) &&
	                       inet_device_takes(socket, &frame->local.address);
	struct packet *packet = is_wanted ? packet_of_bytes(frame->payload) : NULL;
	if (!packet)
		return;
	const bool is_v4 = ip_is_v4(&frame->remote.address);
	packet->ip = (struct ip_details){.address = ip_any(is_v4), .hop_limit = IP_DEFAULT_HOP_LIMIT};
	if (frame->kind == FRAME_ERROR) {
		packet->ip.address = frame->remote.address;
		udp_receive_error(socket, &frame->remote, frame->error, packet);
		return;
	}
	if (ip_is_v4(&frame->local.address) == is_v4)
		packet->ip.address = frame->local.address;
	udp_deliver(socket, &frame->remote, packet);
}

static int open_at(struct inet_socket *inet, uint16_t port)
{
	struct network_request request = {NETWORK_OPEN_UDP, .local.port = port,
	                                  .flags = inet_network_flags(inet)};
	if (inet->address_was_chosen)
		request.local.address = inet->local.address;
	else if (inet->socket.family == LX_AF_INET)
		request.local.address = ip_from_v4(0);
	struct network_reply reply;
	return relay_request(&inet->socket, &request, datagram_handle, &reply);
}

int udp_outside_bind(struct inet_socket *inet)
{
	relay_detach(&inet->socket, true);
	return inet->socket.protocol == LX_IPPROTO_UDP ? open_at(inet, inet->local.port) : 0;
}

int udp_outside_route(const struct inet_socket *inet, struct route *route)
{
	if (!route->is_remote || inet->address_was_chosen)
		return 0;
	if (!net_has_gofer(inet->socket.net)) {
		route->source = ip_loopback(ip_is_v4(&route->source));
		return route->destination.port == PORT_DNS ? 0 : -ENETUNREACH;
	}
	struct network_reply reply;
	TRY(network_call(&(struct network_request){NETWORK_ROUTE, .remote = route->destination}, &reply,
	                 NULL));
	if (ip_is_v4(&reply.local.address) == ip_is_v4(&route->source))
		route->source = reply.local.address;
	return 0;
}

static int send_with_no_gofer(struct socket *socket, const struct route *route, struct bytes payload)
{
	struct dns_answer answer;
	if (route->destination.port != PORT_DNS || closed_answer(payload, &answer) < 0)
		return route->is_remote ? closed_refuse(&route->destination, "/udp") : -ECONNREFUSED;
	const struct frame frame = {FRAME_DATAGRAM, .local.address = route->source,
	                            .remote = route->destination, .payload = {answer.bytes, answer.length}};
	datagram_handle(socket, &frame, NULL);
	return 0;
}

/* The Gofer checks each datagram. It is also asked ahead, so that a denial is this call's own error. */
static int check_destination(struct relay *relay, const struct route *route)
{
	if (!network_filters() ||
	    (relay->last_checked.port && endpoint_equal(&relay->last_checked, &route->destination)))
		return 0;
	const struct network_request request = {NETWORK_CHECK_UDP, .channel = relay->channel,
	                                        .remote = route->destination};
	struct network_reply reply;
	TRY(network_call(&request, &reply, NULL));
	relay->last_checked = route->destination;
	return 0;
}

int udp_outside_send(struct socket *socket, const struct route *route, struct bytes payload)
{
	struct inet_socket *inet = inet_of(socket);
	if (net_mode(socket->net) == NETWORK_NONE || socket->protocol != LX_IPPROTO_UDP)
		return route->is_remote ? -ENETUNREACH : -ECONNREFUSED;
	if (!net_has_gofer(socket->net))
		return send_with_no_gofer(socket, route, payload);
	/* A port that was picked inside may be taken in a container's namespace. */
	if (!socket->relay && open_at(inet, inet->local.port) < 0)
		TRY(open_at(inet, 0));
	TRY(check_destination(socket->relay, route));
	const struct frame frame = {FRAME_DATAGRAM, .local.address = route->source,
	                            .remote = route->destination, .payload = payload};
	const int error = relay_send_frame(socket, &frame);
	return error == -EPIPE ? -ENETDOWN : error;
}
