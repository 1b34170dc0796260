/*
 * What lies between the two sockets of a connection: nothing, the gate, a secret's interceptor, or our own
 * resolver. It has no socket, and distrusts both sides. Its owner feeds it what arrives and sends what comes
 * out.
 */
#pragma once

#include "gofer/net/gate.h"
#include "gofer/net/secret/interceptor.h"

#define SIDE_INSIDE INTERCEPTOR_WORKLOAD
#define SIDE_OUTSIDE INTERCEPTOR_SERVER

struct outlet {
	struct bytes waiting; /* in `storage`, or borrowed from the input */
	struct text storage;
	bool has_ended; /* nothing follows what is waiting */
};

/* All zeros passes bytes through as they are. */
struct conduit {
	struct outlet outlets[INTERCEPTOR_SIDE_COUNT];
	struct destination *destination; /* of an interceptor that has not failed */
	struct gate *gate;
	struct interceptor *interceptor;
	bool is_resolver;
	struct text queries; /* of the resolver: the start of the next one */
};

/* For a connection that has just reached an allowed destination. */
MUST_CHECK int conduit_guard(struct conduit *conduit, const struct destination *destination);
void conduit_cleanup(struct conduit *conduit);

/* Those that fail have told the user why, if there is more to tell than the errno. */

bool conduit_wants_input(const struct conduit *conduit, enum interceptor_side from);
/* It may borrow `input` until conduit_keep. Empty input is the end. */
MUST_CHECK int conduit_feed(struct conduit *conduit, enum interceptor_side from, struct bytes input);
MUST_CHECK int conduit_keep(struct conduit *conduit, enum interceptor_side to);

struct bytes conduit_output(const struct conduit *conduit, enum interceptor_side to);
MUST_CHECK int conduit_output_taken(struct conduit *conduit, enum interceptor_side to, size_t length);
bool conduit_output_has_ended(const struct conduit *conduit, enum interceptor_side to);
