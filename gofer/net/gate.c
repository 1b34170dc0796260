#include "gofer/net/gate.h"

#include "base/containers.h"
#include "base/math.h"
#include "gofer/net/tls_hello.h"

#define SWITCH_STATUS "HTTP/1.1 101 "
#define NEITHER_PROTOCOL                                                                                     \
	"on ports 80 and 443, only TLS and valid HTTP/1.x requests with a Host can be checked"

static const char *const usual_methods[] = {"GET ",    "HEAD ",    "POST ",  "PUT ",
                                            "DELETE ", "OPTIONS ", "PATCH ", "TRACE "};

void gate_cleanup(struct gate *gate)
{
	text_cleanup(&gate->held);
}

static int refuse(struct gate *gate, const char *problem)
{
	gate->problem = problem;
	return -EACCES;
}

static int check_host(struct gate *gate, const struct host *host)
{
	const struct ip_address loopback = ip_loopback(true);
	gate->asked = gate->destination;
	gate->asked.host = strcmp(host->name.text, "localhost") == 0 ? host_of_address(&loopback) : *host;
	return access_lists_allow(gate->access, &gate->asked) ? 0 : refuse(gate, NULL);
}

/* Where the rules name the address itself, a connection need not name a host, or speak a web protocol. */
static bool needs_name(const struct gate *gate)
{
	return !gate->destination.host.is_address;
}

static long check_hello(struct gate *gate, struct bytes input)
{
	struct host host;
	const int error = tls_hello_server_name(input, &host);
	if (error == -EAGAIN)
		return error;
	if (error == -EBADMSG)
		return refuse(gate, "its TLS hello is malformed");
	if (error == -ENOENT && needs_name(gate))
		return refuse(gate, "its TLS hello names no server; send SNI, or allow the address");
	if (error == 0)
		TRY(check_host(gate, &host));
	gate->stage = GATE_OPEN;
	return 0;
}

static long choose_protocol(struct gate *gate, struct bytes input)
{
	if (input.data[0] == TLS_RECORD_HANDSHAKE)
		return check_hello(gate, input);
	bool is_http = needs_name(gate);
	for (size_t i = 0; i < ARRAY_SIZE(usual_methods) && !is_http; i++) {
		const size_t length = strlen(usual_methods[i]);
		is_http = memcmp(input.data, usual_methods[i], MIN(length, input.length)) == 0;
		if (is_http && input.length < length)
			return -EAGAIN;
	}
	gate->stage = is_http ? GATE_HEAD : GATE_OPEN;
	return 0;
}

static int check_request(struct gate *gate, const struct http_head *head)
{
	struct bytes authority;
	if (!needs_name(gate) && http_field_find(head, "Host", &authority) == -ENOENT)
		return check_host(gate, &gate->destination.host);
	struct host host;
	uint16_t port;
	if (http_text_is(head->method, "CONNECT") || http_request_authority(head, &authority) < 0 ||
	    authority_parse(authority, &host, &port) < 0)
		return refuse(gate, NEITHER_PROTOCOL);
	return check_host(gate, &host);
}

/* A server may ignore an upgrade, so clients do without: and after one to HTTP/2, no Host could be read. */
static void pass_without_upgrade(const struct http_head *head, struct bytes wire, struct text *passed)
{
	const uint8_t *next = wire.data;
	const uint8_t *end = wire.data + wire.length;
	for (const struct http_field *field = head->fields; field < head->fields + head->field_count;
	     field++) {
		if (!http_text_is(field->name, "Upgrade"))
			continue;
		text_append(passed, (struct bytes){next, field->name.data - next});
		next = (const uint8_t *)memchr(field->name.data, '\n', end - field->name.data) + 1;
	}
	text_append(passed, (struct bytes){next, end - next});
}

static long pass_head(struct gate *gate, struct bytes input, struct text *passed)
{
	struct http_head head;
	const long length = http_request_parse(input, &head);
	if (length == -EAGAIN)
		return length;
	const bool is_first = gate->body.stage != HTTP_BODY_COMPLETE;
	if (length < 0 || http_body_of_request(&head, &gate->body) < 0)
		return refuse(gate, NEITHER_PROTOCOL);
	TRY(check_request(gate, &head));

	/* Only of the first request is it certain where the server's answer starts. */
	struct bytes protocol;
	const struct bytes wire = {input.data, length};
	if (is_first && gate->server_bytes == 0 && http_body_is_complete(&gate->body) &&
	    http_field_find(&head, "Upgrade", &protocol) == 0 && http_text_is(protocol, "websocket")) {
		text_append(passed, wire);
		gate->stage = GATE_UPGRADE;
	} else {
		pass_without_upgrade(&head, wire, passed);
		gate->stage = http_body_is_complete(&gate->body) ? GATE_HEAD : GATE_BODY;
	}
	return length;
}

static long pass_body(struct gate *gate, struct bytes input, struct text *passed)
{
	struct http_body_piece piece;
	const long length = http_body_next(&gate->body, input, &piece);
	if (length < 0)
		return length == -EAGAIN ? length : refuse(gate, NEITHER_PROTOCOL);
	text_append(passed, (struct bytes){input.data, length});
	if (http_body_is_complete(&gate->body))
		gate->stage = GATE_HEAD;
	return length;
}

/* Returns how much of the input, which is not empty, it has used. */
static long advance(struct gate *gate, struct bytes input, struct text *passed)
{
	switch (gate->stage) {
	case GATE_START:
		return choose_protocol(gate, input);
	case GATE_HEAD:
		return pass_head(gate, input, passed);
	case GATE_BODY:
		return pass_body(gate, input, passed);
	case GATE_UPGRADE:
		return input.length > HTTP_HEAD_MAX_BYTES ? refuse(gate, NEITHER_PROTOCOL) : -EAGAIN;
	case GATE_OPEN:
		break;
	}
	text_append(passed, input);
	return (long)input.length;
}

int gate_feed(struct gate *gate, struct bytes input, struct text *passed)
{
	OWNED(text) earlier = gate->held;
	gate->held = (struct text){0};
	if (earlier.length > 0) {
		text_append(&earlier, input);
		TRY(text_status(&earlier));
		input = bytes_of_text(&earlier);
	}
	while (input.length > 0) {
		const long used = advance(gate, input, passed);
		if (used == -EAGAIN) {
			text_append(&gate->held, input);
			break;
		}
		TRY(used);
		input = (struct bytes){input.data + used, input.length - used};
	}
	TRY(text_status(&gate->held));
	return text_status(passed);
}

void gate_hear_server(struct gate *gate, struct bytes input)
{
	const size_t wanted = strlen(SWITCH_STATUS);
	const size_t count = MIN(input.length, wanted - gate->server_bytes);
	gate->server_differs |=
	        count > 0 && memcmp(input.data, &SWITCH_STATUS[gate->server_bytes], count) != 0;
	gate->server_bytes += count;
	if (gate->stage == GATE_UPGRADE && (gate->server_differs || gate->server_bytes == wanted))
		gate->stage = gate->server_differs ? GATE_HEAD : GATE_OPEN;
}
