/* The direction from the server to the workload; see exchange.h. All that the server chose is scrubbed. */
#include "gofer/net/secret/exchange.h"

#define STATUS_SWITCHING 101
#define STATUS_FIRST_FINAL 200
#define STATUS_PARTIAL 206

static int malformed_refuse(struct exchange *exchange, int error)
{
	if (error == -EMSGSIZE)
		return exchange_fail(exchange, "the response's header is too large");
	if (error == -EBADMSG && exchange->response.stage == RESPONSE_FRAMES)
		return exchange_fail(exchange, "the server sent a malformed or compressed WebSocket frame");
	if (error == -EBADMSG)
		return exchange_fail(exchange, "the response is not HTTP/1.1, or its framing is ambiguous");
	return error;
}

static bool is_encoded(const struct http_head *head)
{
	struct bytes coding;
	const int error = http_field_find(head, "Content-Encoding", &coding);
	return error != -ENOENT && (error < 0 || (coding.length && !http_text_is(coding, "identity")));
}

/* Refuses what could carry an echo in a form that cannot be found. */
static int readability_check(struct exchange *exchange, const struct http_head *head)
{
	struct bytes value;
	if (head->status == STATUS_PARTIAL)
		return exchange_fail(exchange,
		                     "the server sent part of a resource, which could hold part of a secret");
	if (!http_body_is_complete(&exchange->response.body) && is_encoded(head))
		return exchange_fail(exchange,
		                     "the server compressed its response, which could hide a secret");
	if (head->status != STATUS_SWITCHING)
		return 0;

	if (!exchange->request.asks_for_websocket || http_field_find(head, "Upgrade", &value) < 0 ||
	    !http_text_is(value, "websocket") ||
	    http_field_find(head, "Sec-WebSocket-Extensions", &value) != -ENOENT)
		return exchange_fail(exchange, "the server switched to something other than plain WebSocket");
	return 0;
}

/* A length holds only if no swap can change it. */
static enum http_framing framing_choose(const struct exchange *exchange)
{
	const struct http_body *body = &exchange->response.body;
	if (http_body_is_complete(body) || body->framing == HTTP_FRAMING_CLOSE ||
	    (body->framing == HTTP_FRAMING_LENGTH && !exchange->vault->table.changes_lengths))
		return body->framing;
	return exchange->request.minor_version ? HTTP_FRAMING_CHUNKED : HTTP_FRAMING_CLOSE;
}

static void field_scrub(struct swap_table *table, const struct http_field *field, struct text *out)
{
	scrub_whole(table, field->name, out);
	text_append(out, bytes_of_string(": "));
	scrub_whole(table, field->value, out);
	text_append(out, bytes_of_string("\r\n"));
}

static void head_rewrite(struct exchange *exchange, const struct http_head *head, struct text *out)
{
	struct swap_table *table = &exchange->vault->table;
	const enum http_framing framing = exchange->response.framing;
	const bool reframes = framing != exchange->response.body.framing;
	const bool server_closes =
	        !head->minor_version && !http_field_lists(head, "Connection", "keep-alive");
	const bool closes = (reframes && (framing == HTTP_FRAMING_CLOSE || server_closes)) ||
	                    (exchange->request.is_last && head->status >= STATUS_FIRST_FINAL);

	text_printf(out, "HTTP/1.%u %u ", framing == HTTP_FRAMING_CHUNKED ? 1 : head->minor_version,
	            head->status);
	scrub_whole(table, head->reason, out);
	text_append(out, bytes_of_string("\r\n"));

	for (size_t i = 0; i < head->field_count; i++) {
		const struct http_field *field = &head->fields[i];
		if (http_text_is(field->name, "Content-Length") ||
		    http_text_is(field->name, "Transfer-Encoding")) {
			/* The parser has checked that these hold nothing but the framing. */
			if (!reframes)
				field_append(out, field->name, field->value);
		} else if (!http_text_is(field->name, "Accept-Ranges") &&
		           !(closes && http_text_is(field->name, "Connection"))) {
			field_scrub(table, field, out);
		}
	}

	if (reframes && framing == HTTP_FRAMING_CHUNKED)
		text_append(out, bytes_of_string("Transfer-Encoding: chunked\r\n"));
	if (closes)
		text_append(out, bytes_of_string("Connection: close\r\n"));
	text_append(out, bytes_of_string("\r\n"));
}

static void response_end(struct exchange *exchange)
{
	exchange->response.stage = RESPONSE_NONE;
	if (exchange->response.framing == HTTP_FRAMING_CLOSE || exchange->request.is_last)
		exchange->workload.output_has_ended = true;
}

static long head_pass(struct exchange *exchange, struct bytes input)
{
	struct http_head head;
	const long length = TRY(http_response_parse(input, &head));
	TRY(http_body_of_response(&head, exchange->request.is_head, &exchange->response.body));
	TRY(readability_check(exchange, &head));

	exchange->response.framing = framing_choose(exchange);
	head_rewrite(exchange, &head, &exchange->workload.output.text);

	if (head.status == STATUS_SWITCHING)
		exchange->response.stage = RESPONSE_FRAMES;
	else if (head.status >= STATUS_FIRST_FINAL && http_body_is_complete(&exchange->response.body))
		response_end(exchange);
	else if (head.status >= STATUS_FIRST_FINAL)
		exchange->response.stage = RESPONSE_BODY;
	return length;
}

static int content_pass(struct exchange *exchange, struct bytes content, bool is_last)
{
	struct scrubber *scrubber = &exchange->response.scrubber;
	const size_t input_length = scrubber->held.length + content.length;
	OWNED(text) scrubbed = {0};
	TRY(scrubber_pass(scrubber, content, is_last, &scrubbed));

	if (exchange->response.framing == HTTP_FRAMING_LENGTH &&
	    scrubbed.length + scrubber->held.length != input_length)
		return exchange_fail(exchange, "a secret changed its length in the middle of a response");
	content_append(&exchange->workload.output.text, exchange->response.framing, bytes_of_text(&scrubbed));
	return 0;
}

/* `trailer` is empty unless the server's body was chunked. */
static int body_finish(struct exchange *exchange, struct bytes trailer)
{
	struct text *out = &exchange->workload.output.text;
	response_end(exchange);
	if (exchange->response.framing != HTTP_FRAMING_CHUNKED)
		return 0;

	text_append(out, bytes_of_string("0\r\n"));
	if (trailer.length) {
		struct http_head head;
		TRY(http_trailer_parse(trailer, &head));
		for (size_t i = 0; i < head.field_count; i++)
			field_scrub(&exchange->vault->table, &head.fields[i], out);
	}
	text_append(out, bytes_of_string("\r\n"));
	return 0;
}

static long body_pass(struct exchange *exchange, struct bytes input)
{
	struct http_body *body = &exchange->response.body;
	struct http_body_piece piece = {0};
	const bool is_closed =
	        body->framing == HTTP_FRAMING_CLOSE && !input.length && exchange->server.input_has_ended;
	const long length = is_closed ? 0 : TRY(http_body_next(body, input, &piece));

	const bool is_last = is_closed || http_body_is_complete(body);
	if (piece.content.length || is_last)
		TRY(content_pass(exchange, piece.content, is_last));
	if (is_last)
		TRY(body_finish(exchange, piece.trailer));
	return length;
}

/* Returns how many bytes it used. */
static long input_pass(struct exchange *exchange, struct bytes input)
{
	switch (exchange->response.stage) {
	case RESPONSE_HEAD:
		return head_pass(exchange, input);
	case RESPONSE_BODY:
		return body_pass(exchange, input);
	case RESPONSE_FRAMES:
		return websocket_pass(&exchange->response.websocket, &exchange->response.scrubber, input,
		                      &exchange->workload.output.text);
	default:
		/* Such as the 408 with which some servers close an idle connection. */
		return input.length ? -EPIPE : -EAGAIN;
	}
}

int response_step(struct exchange *exchange)
{
	struct exchange_side *server = &exchange->server;
	const long used = input_pass(exchange, queue_bytes(&server->input));
	if (used >= 0) {
		queue_take(&server->input, used);
		return 0;
	}
	if (used != -EAGAIN)
		return malformed_refuse(exchange, used);

	if (server->input_has_ended) {
		/* What the scrubber holds of a message that was cut short is never let out. */
		if (exchange->response.stage == RESPONSE_HEAD || exchange->response.stage == RESPONSE_BODY)
			return -EPIPE;
		exchange->workload.output_has_ended = true;
	}
	return -EAGAIN;
}
