#include "gofer/net/udp.h"

#include "base/memory.h"
#include "base/text.h"
#include "gofer/net/context.h"
#include "gofer/net/host_socket.h"
#include "gofer/net/names.h"
#include "gofer/net/report.h"
#include "gofer/net/resolver.h"
#include "gofer/net/udp_socket.h"

/* Past this many, the one that has been quiet for longest is forgotten. */
#define FLOWS_MAX 512

/* A peer with which datagrams may be exchanged. */
struct flow {
	struct endpoint shown; /* as the workload knows it */
	struct endpoint real;
	TAILQ_ENTRY(flow) link;
};

struct udp {
	struct channel channel;
	struct watch socket;    /* outside a container, there is none until a datagram is allowed out */
	bool has_every_address; /* the socket is a container's, and is bound to the wildcard */
	TAILQ_HEAD(flow_list, flow) flows;
	size_t flow_count;

	/* The first datagram to a destination waits here, and those behind it in the channel. */
	struct lookup *lookup;
	struct destination destination;
	struct frame first;
	struct text first_payload;
};

static struct udp *udp_of(struct channel *channel)
{
	return CONTAINER_OF(channel, struct udp, channel);
}

static void udp_free(struct udp *udp)
{
	struct flow *flow;
	struct flow *next;
	TAILQ_FOREACH_SAFE (flow, &udp->flows, link, next)
		memory_free(flow);
	lookup_free(udp->lookup);
	text_cleanup(&udp->first_payload);
	watch_close(&udp->socket);
	channel_close(&udp->channel);
	memory_free(udp);
}

DEFINE_OWNED(udp, udp_free)

static const struct flow *flow_find(struct udp *udp, const struct endpoint *endpoint, bool is_real)
{
	struct flow *flow;
	TAILQ_FOREACH (flow, &udp->flows, link)
		if (endpoint_equal(is_real ? &flow->real : &flow->shown, endpoint)) {
			TAILQ_REMOVE(&udp->flows, flow, link);
			TAILQ_INSERT_HEAD(&udp->flows, flow, link);
			return flow;
		}
	return NULL;
}

static int flow_add(struct udp *udp, const struct endpoint *shown, const struct endpoint *real)
{
	const bool is_full = udp->flow_count == FLOWS_MAX;
	struct flow *flow = is_full ? TAILQ_LAST(&udp->flows, flow_list) : memory_new(struct flow);
	if (!flow)
		return -ENOBUFS;
	if (is_full)
		TAILQ_REMOVE(&udp->flows, flow, link);
	udp->flow_count += !is_full;
	flow->shown = *shown;
	flow->real = *real;
	TAILQ_INSERT_HEAD(&udp->flows, flow, link);
	return 0;
}

/* What finds no room in the channel is lost, as it would be at a full socket. */
static void deliver(struct udp *udp, const struct frame *frame)
{
	IGNORE(channel_send(&udp->channel, frame, -1));
}

static void deliver_error_if(struct udp *udp, const struct endpoint *remote, int error)
{
	if (error < 0 && error != -EAGAIN)
		deliver(udp, &(struct frame){FRAME_ERROR, .error = error, .remote = *remote});
}

static int transmit(struct udp *udp, const struct frame *frame, const struct endpoint *real)
{
	if (udp->socket.fd < 0) {
		const int socket = TRY(udp_socket_new(&(struct endpoint){0}, 0));
		TRY(watch_open(&udp->socket, socket, &udp->channel.actor));
	}
	/*
	 * With a source that the socket does not hold, it could write as another server, which may then be
	 * answered.
	 */
	const bool has_true_source = udp->has_every_address && endpoint_equal(real, &frame->remote);
	return udp_socket_send(udp->socket.fd,
	                       has_true_source ? &frame->local.address : &(struct ip_address){0}, real,
	                       frame->payload);
}

static int flow_start(struct udp *udp)
{
	struct addresses addresses;
	TRY(lookup_allowed_result(udp->lookup, &udp->destination, &addresses));
	const struct endpoint real = {addresses.each[0], udp->destination.port};
	TRY(report_connect(&udp->destination, &real.address));
	TRY(flow_add(udp, &udp->first.remote, &real));
	TRY(text_status(&udp->first_payload));
	udp->first.payload.data = (const uint8_t *)text_string(&udp->first_payload);
	return transmit(udp, &udp->first, &real);
}

/* False while the lookup goes on. */
static bool send_first(struct udp *udp)
{
	struct addresses addresses;
	if (!udp->lookup || lookup_result(udp->lookup, &addresses) == -EAGAIN)
		return !udp->lookup;
	deliver_error_if(udp, &udp->first.remote, flow_start(udp));
	lookup_free(TAKE(udp->lookup));
	text_cleanup(&udp->first_payload);
	udp->first_payload = (struct text){0};
	return true;
}

static void answer_query(struct udp *udp, const struct frame *query)
{
	struct dns_answer answer;
	if (names_answer(query->payload, &answer) == 0)
		deliver(udp, &(struct frame){FRAME_DATAGRAM, .local = query->local, .remote = query->remote,
		                             .payload = {answer.bytes, answer.length}});
}

static int send_outside(struct udp *udp, const struct frame *frame)
{
	if (!access_filters(&context.access))
		return transmit(udp, frame, &frame->remote);
	if (names_are_served_at(&frame->remote, TRANSPORT_UDP)) {
		answer_query(udp, frame);
		return 0;
	}
	const struct flow *flow = flow_find(udp, &frame->remote, false);
	if (flow)
		return transmit(udp, frame, &flow->real);

	TRY(names_admit(&frame->remote, TRANSPORT_UDP, &udp->destination));
	TRY(lookup_start(&udp->destination.host, &udp->channel.actor, &udp->lookup));
	udp->first = *frame;
	text_append(&udp->first_payload, frame->payload);
	return 0;
}

/* Returns 0 if more may be waiting. */
static int receive_inside(struct udp *udp)
{
	struct frame frame;
	if (!send_first(udp))
		return -EAGAIN;
	TRY(channel_receive(&udp->channel, &frame));
	if (frame.kind != FRAME_DATAGRAM)
		return -EBADMSG;
	deliver_error_if(udp, &frame.remote, send_outside(udp, &frame));
	return 0;
}

/* In a container anyone may write first, and may then be answered, as a TCP listener's clients are. */
static int show_sender(struct udp *udp, struct frame *frame)
{
	if (!context_is_container())
		frame->local = (struct endpoint){0};
	if (!access_filters(&context.access))
		return 0;
	const struct flow *flow = flow_find(udp, &frame->remote, true);
	if (flow) {
		frame->remote = flow->shown;
		return 0;
	}
	return context_is_container() && frame->kind == FRAME_DATAGRAM
	               ? flow_add(udp, &frame->remote, &frame->remote)
	               : -EACCES;
}

/* Returns whether more may be waiting. */
static bool receive_outside(struct udp *udp)
{
	struct watch *socket = &udp->socket;
	bool *is_ready = socket->has_error ? &socket->has_error : &socket->readable;
	if (!*is_ready || !udp->channel.inside.writable)
		return false;
	struct frame frame;
	const int error = udp_socket_receive(socket->fd, socket->has_error, channel_scratch, &frame);
	*is_ready = error != -EAGAIN;
	if (error == 0 && show_sender(udp, &frame) == 0)
		deliver(udp, &frame);
	return true;
}

static void udp_act(struct channel *channel)
{
	struct udp *udp = udp_of(channel);
	for (int step = 0; step < TURN_MAX_STEPS; step++) {
		const int error = receive_inside(udp);
		if (error < 0 && error != -EAGAIN) {
			udp_free(udp);
			return;
		}
		if (!receive_outside(udp) && error < 0)
			return;
	}
	actor_queue(&channel->actor);
}

/* What the workload has sent still leaves. Only in a container does it matter when the port is free. */
static void udp_abort(struct channel *channel)
{
	struct udp *udp = udp_of(channel);
	host_call(SYS_shutdown, channel->inside.fd, SHUT_RD);
	channel->inside.readable = true;
	while (receive_inside(udp) == 0)
		continue;
	if (udp->lookup)
		watch_close(&udp->socket);
	else
		udp_free(udp);
}

static int udp_check(struct channel *channel, const struct endpoint *remote)
{
	struct destination destination;
	if (names_are_served_at(remote, TRANSPORT_UDP) || flow_find(udp_of(channel), remote, false))
		return 0;
	return names_admit(remote, TRANSPORT_UDP, &destination);
}

static const struct channel_operations udp_operations = {
        .act = udp_act,
        .abort = udp_abort,
        .check_datagram = udp_check,
        .least_window_bytes = FRAME_PAYLOAD_MAX_BYTES,
};

int udp_open(const struct network_request *request, struct handover *out, struct endpoint *local)
{
	OWNED(udp) *udp = memory_new(struct udp);
	if (!udp)
		return -ENOBUFS;
	udp->socket.fd = -1;
	TAILQ_INIT(&udp->flows);
	if (context_is_container()) {
		const int socket = TRY(udp_socket_new(&request->local, request->flags));
		TRY(watch_open(&udp->socket, socket, &udp->channel.actor));
		TRY(host_socket_name(socket, local));
		udp->has_every_address = ip_is_any(&local->address);
	}
	TRY(channel_open(&udp->channel, &udp_operations, out));
	actor_queue(&TAKE(udp)->channel.actor);
	return 0;
}
