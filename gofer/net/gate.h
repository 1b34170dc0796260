/*
 * The name check of a connection to a web port. Many sites share an address, so the name that the workload
 * asks the server for must be allowed too: that of the TLS hello, or of each HTTP request. No byte passes
 * before its check. It has no socket, and distrusts both sides.
 */
#pragma once

#include "base/text.h"
#include "gofer/net/http/body.h"
#include "gofer/net/rules/access.h"

enum gate_stage {
	GATE_START,
	GATE_HEAD,
	GATE_BODY,
	GATE_UPGRADE, /* the server has yet to say whether a WebSocket follows */
	GATE_OPEN,    /* nothing more is checked */
};

/* Set the first two members, and zero the rest. */
struct gate {
	const struct access *access;
	struct destination destination;

	enum gate_stage stage;
	struct text held;
	struct http_body body;
	size_t server_bytes; /* how many it has sent, as far as that matters */
	bool server_differs; /* they are not those of a switch of protocols */

	/* After a refusal, its cause; or NULL, and then `asked` is what the rules deny. */
	const char *problem;
	struct destination asked;
};

void gate_cleanup(struct gate *gate);

/* Appends what may go on to `passed`. `input` may be empty. Fails with -EACCES for a refusal, or -ENOMEM. */
MUST_CHECK int gate_feed(struct gate *gate, struct bytes input, struct text *passed);
/* Shows it what the server has sent. Then feed it again, since it may pass more. */
void gate_hear_server(struct gate *gate, struct bytes input);
