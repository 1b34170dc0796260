/*
 * The clear text of one connection to a secret's site, one request and its response at a time. It touches no
 * socket, and distrusts both the workload and the server. Every head is parsed and written anew, so that the
 * server reads the same messages as we do.
 */
#pragma once

#include "gofer/net/http/body.h"
#include "gofer/net/secret/queue.h"
#include "gofer/net/secret/scope.h"
#include "gofer/net/secret/vault.h"
#include "gofer/net/secret/websocket.h"

#define EXCHANGE_FAILURE_MAX_BYTES 256
/* How many fields of one request may have a value within Basic's Base64. */
#define EXCHANGE_MAX_ENCODED_FIELDS 4

/* The clear text from and to one side. */
struct exchange_side {
	struct queue input;
	struct queue output;
	bool input_has_ended;
	bool output_has_ended;
};

enum request_stage {
	REQUEST_HEAD,
	REQUEST_BODY,
	REQUEST_SENT, /* the next one waits for the end of the response */
	REQUEST_FRAMES,
};

enum response_stage {
	RESPONSE_NONE, /* none is due */
	RESPONSE_HEAD,
	RESPONSE_BODY,
	RESPONSE_FRAMES,
};

struct exchange {
	struct vault *vault;
	struct secret_site site;
	struct exchange_side workload;
	struct exchange_side server;
	char failure[EXCHANGE_FAILURE_MAX_BYTES]; /* for the user; "" if there is nothing to tell */

	struct {
		enum request_stage stage;
		struct http_body body;
		uint8_t minor_version;
		bool is_head;
		bool asks_for_websocket;
		bool is_last; /* the connection ends with its response */
		struct swap *encoded_fields[EXCHANGE_MAX_ENCODED_FIELDS];
		uint32_t encoded_field_count;
	} request;

	struct {
		enum response_stage stage;
		struct http_body body;
		enum http_framing framing; /* towards the workload */
		struct scrubber scrubber;
		struct websocket websocket;
	} response;
};

/* Borrows the vault and the site's name. */
void exchange_init(struct exchange *exchange, struct vault *vault, struct secret_site site);
void exchange_cleanup(struct exchange *exchange);

/*
 * Turns as much input into output as it can. It never needs over HTTP_HEAD_MAX_BYTES of either input at once.
 * After a failure, the workload's output is still safe to send, and the connection must close.
 */
MUST_CHECK int exchange_run(struct exchange *exchange);

/* Stores the cause, which holds no text from either side, and returns -EPROTO. */
MUST_CHECK int exchange_fail(struct exchange *exchange, const char *format, ...)
        __attribute__((format(printf, 2, 3)));

/* The two directions of exchange_run. Each takes one step, or fails with -EAGAIN if there is none to take. */
MUST_CHECK int request_step(struct exchange *exchange);
MUST_CHECK int response_step(struct exchange *exchange);

/* For both directions. An empty chunk is left out, since it would end the body. */
void field_append(struct text *out, struct bytes name, struct bytes value);
void content_append(struct text *out, enum http_framing framing, struct bytes content);
