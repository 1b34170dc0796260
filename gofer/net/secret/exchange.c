#include "gofer/net/secret/exchange.h"

#include <stdarg.h>
#include <stdio.h>

#include "gofer/net/secret/substitution.h"

void exchange_init(struct exchange *exchange, struct vault *vault, struct secret_site site)
{
	*exchange = (struct exchange){.vault = vault, .site = site, .response.scrubber.table = &vault->table};
}

void exchange_cleanup(struct exchange *exchange)
{
	substitution_release(exchange);
	scrubber_cleanup(&exchange->response.scrubber);
	text_cleanup(&exchange->workload.input.text);
	text_cleanup(&exchange->workload.output.text);
	text_cleanup(&exchange->server.input.text);
	text_cleanup(&exchange->server.output.text);
}

int exchange_fail(struct exchange *exchange, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(exchange->failure, sizeof exchange->failure, format, arguments);
	va_end(arguments);
	return -EPROTO;
}

/* Returns whether it took any. */
static int steps_take(struct exchange *exchange, int (*step)(struct exchange *))
{
	for (bool took_any = false;; took_any = true) {
		const int error = step(exchange);
		if (error == -EAGAIN)
			return took_any;
		TRY(error);
	}
}

int exchange_run(struct exchange *exchange)
{
	TRY(text_status(&exchange->workload.input.text));
	TRY(text_status(&exchange->server.input.text));

	/* Responses go first, so that what a server sent unasked is not taken for an answer. */
	TRY(steps_take(exchange, response_step));
	while (TRY(steps_take(exchange, request_step)))
		TRY(steps_take(exchange, response_step));

	TRY(text_status(&exchange->workload.output.text));
	return text_status(&exchange->server.output.text);
}

void field_append(struct text *out, struct bytes name, struct bytes value)
{
	text_append(out, name);
	text_append(out, bytes_of_string(": "));
	text_append(out, value);
	text_append(out, bytes_of_string("\r\n"));
}

void content_append(struct text *out, enum http_framing framing, struct bytes content)
{
	const bool is_chunk = framing == HTTP_FRAMING_CHUNKED && content.length;
	if (is_chunk)
		text_printf(out, "%zx\r\n", content.length);
	text_append(out, content);
	if (is_chunk)
		text_append(out, bytes_of_string("\r\n"));
}
