/* The direction from the workload to the server; see exchange.h. */
#include "gofer/net/secret/exchange.h"

#include <string.h>

#include "gofer/net/secret/substitution.h"

/* Each could bring an echo back compressed, in parts, or in a protocol that we do not read. */
static const char *const dropped_fields[] = {
        "Accept-Encoding", "TE",      "Range",          "If-Range",
        "Request-Range",   "Upgrade", "HTTP2-Settings", "Sec-WebSocket-Extensions",
};

static const char *const methods_with_body[] = {"POST", "PUT", "PATCH"};

static int malformed_refuse(struct exchange *exchange, int error)
{
	if (error == -EMSGSIZE)
		return exchange_fail(exchange, "the request's header is too large");
	if (error == -EBADMSG)
		return exchange_fail(exchange, "the request is not HTTP/1.1, or its framing is ambiguous");
	return error;
}

/* A status tells the client that trying again is of no use. */
static int forbidden_answer(struct exchange *exchange)
{
	const char *prefix = "sentry: ";
	struct text *out = &exchange->workload.output.text;
	text_printf(out,
	            "HTTP/1.1 403 Forbidden\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
	            "Connection: close\r\n\r\n",
	            strlen(prefix) + strlen(exchange->failure) + 1);
	if (!exchange->request.is_head)
		text_printf(out, "%s%s\n", prefix, exchange->failure);
	return -EACCES;
}

/* A front end that serves many hosts routes by this field, whatever the certificate was for. */
static int destination_check(struct exchange *exchange, const struct http_head *head)
{
	struct bytes authority;
	if (http_request_authority(head, &authority) < 0 || !site_has_authority(exchange->site, authority) ||
	    http_text_is(head->method, "CONNECT"))
		return exchange_fail(exchange, "the request's Host is missing or names another host");
	return 0;
}

static bool site_is_narrowed(const struct exchange *exchange)
{
	const struct secrets_offer *offer = exchange->vault->offer;
	for (const struct secret_rule *rule = offer->rules; rule < offer->rules + offer->rule_count; rule++)
		if (scope_has_site(rule, exchange->site) &&
		    (rule->methods.count || rule->path_prefixes.count))
			return true;
	return false;
}

/*
 * A server that leaves a body unread takes it for the start of the next request, and so gives that one's
 * credentials a method and a path of the workload's choosing. Nothing follows a body where that is likely, or
 * where it would get round a rule. Nor does anything follow one that has a line end, as all chunks do: it
 * could hold a whole head, which would make the next request, with its values, a body.
 */
static bool body_ends_connection(const struct exchange *exchange, const struct http_head *head)
{
	return site_is_narrowed(exchange) || exchange->request.body.framing == HTTP_FRAMING_CHUNKED ||
	       !http_text_is_among(head->method, methods_with_body, ARRAY_SIZE(methods_with_body));
}

static bool has_line_end(struct bytes content)
{
	return content.length > 0 &&
	       (memchr(content.data, '\n', content.length) || memchr(content.data, '\r', content.length));
}

/* Some servers merge a trailer into the head, which has been judged without it. */
static int trailer_check(struct exchange *exchange, struct bytes trailer)
{
	struct http_head fields;
	TRY(http_trailer_parse(trailer, &fields));
	if (site_is_narrowed(exchange) && scope_fields_override(&fields))
		return exchange_fail(exchange, "the request's trailer would change its method or path");
	return 0;
}

static int head_rewrite(struct exchange *exchange, const struct http_head *head, struct text *out)
{
	text_append(out, head->method);
	text_append(out, bytes_of_string(" "));
	text_append(out, head->target);
	text_printf(out, " HTTP/1.%u\r\n", head->minor_version);

	for (size_t i = 0; i < head->field_count; i++) {
		const struct http_field *field = &head->fields[i];
		if (http_text_is_among(field->name, dropped_fields, ARRAY_SIZE(dropped_fields)))
			continue;
		OWNED(text) value = {0};
		TRY(substitution_apply(exchange, head, field, &value));
		field_append(out, field->name, bytes_of_text(&value));
		if (out->length > HTTP_HEAD_MAX_BYTES)
			return -EMSGSIZE;
	}

	if (exchange->request.asks_for_websocket)
		text_append(out, bytes_of_string("Upgrade: websocket\r\n"));
	text_append(out, bytes_of_string("Accept-Encoding: identity\r\n\r\n"));
	return text_status(out);
}

static long head_pass(struct exchange *exchange, struct bytes input)
{
	/* Some clients add an empty line after a body. */
	if (input.length >= 2 && memcmp(input.data, "\r\n", 2) == 0)
		return 2;

	struct http_head head;
	const long length = TRY(http_request_parse(input, &head));
	if (exchange->workload.output_has_ended)
		return -EPIPE;
	TRY(destination_check(exchange, &head));
	TRY(http_body_of_request(&head, &exchange->request.body));

	const bool has_body = !http_body_is_complete(&exchange->request.body);
	exchange->request.minor_version = head.minor_version;
	exchange->request.is_head = head.method.length == 4 && memcmp(head.method.data, "HEAD", 4) == 0;
	exchange->request.asks_for_websocket = !has_body && http_field_lists(&head, "Upgrade", "websocket");
	exchange->request.is_last = has_body && body_ends_connection(exchange, &head);
	substitution_release(exchange);

	/* The server gets all of a head or none of it. */
	OWNED(text) rewritten = {0};
	const int error = head_rewrite(exchange, &head, &rewritten);
	if (error < 0)
		return error == -EACCES ? forbidden_answer(exchange) : error;
	text_append(&exchange->server.output.text, bytes_of_text(&rewritten));

	exchange->request.stage = has_body ? REQUEST_BODY : REQUEST_SENT;
	exchange->response.stage = RESPONSE_HEAD;
	return length;
}

static long body_pass(struct exchange *exchange, struct bytes input)
{
	struct http_body *body = &exchange->request.body;
	struct text *out = &exchange->server.output.text;
	struct http_body_piece piece;
	const long length = TRY(http_body_next(body, input, &piece));

	if (!exchange->request.is_last && has_line_end(piece.content)) {
		exchange->request.is_last = true;
		exchange->workload.output_has_ended |= exchange->response.stage == RESPONSE_NONE;
	}
	content_append(out, body->framing, piece.content);
	if (piece.trailer.length) {
		TRY(trailer_check(exchange, piece.trailer));
		text_append(out, bytes_of_string("0\r\n"));
		text_append(out, piece.trailer);
	}
	if (http_body_is_complete(body))
		exchange->request.stage = REQUEST_SENT;
	return length;
}

/* Returns how many bytes it used. */
static long input_pass(struct exchange *exchange, struct bytes input)
{
	switch (exchange->request.stage) {
	case REQUEST_HEAD:
		return head_pass(exchange, input);
	case REQUEST_BODY:
		return body_pass(exchange, input);
	case REQUEST_SENT:
		if (exchange->response.stage == RESPONSE_NONE)
			exchange->request.stage = REQUEST_HEAD;
		else if (exchange->response.stage == RESPONSE_FRAMES)
			exchange->request.stage = REQUEST_FRAMES;
		return exchange->request.stage == REQUEST_SENT ? -EAGAIN : 0;
	default:
		text_append(&exchange->server.output.text, input);
		return input.length ? (long)input.length : -EAGAIN;
	}
}

int request_step(struct exchange *exchange)
{
	struct exchange_side *workload = &exchange->workload;
	const long used = input_pass(exchange, queue_bytes(&workload->input));
	if (used >= 0) {
		queue_take(&workload->input, used);
		return 0;
	}
	if (used != -EAGAIN)
		return malformed_refuse(exchange, used);

	if (workload->input_has_ended) {
		const bool has_rest = queue_length(&workload->input) > 0;
		if (exchange->request.stage == REQUEST_BODY ||
		    (exchange->request.stage == REQUEST_HEAD && has_rest))
			return -EPIPE;
		exchange->server.output_has_ended = !has_rest;
	}
	return -EAGAIN;
}
