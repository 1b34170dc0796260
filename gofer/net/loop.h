/*
 * The network Gofer's one thread. It first notes which descriptors are ready, and then gives each actor that
 * has news a turn, so an actor may free itself or another without leaving an event behind.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/containers.h"
#include "base/error.h"

/* How many frames or connections an actor handles before it lets the others have a turn. */
#define TURN_MAX_STEPS 16

struct actor {
	void (*act)(struct actor *actor);
	bool is_queued;
	TAILQ_ENTRY(actor) link;
};

/* A non-blocking descriptor. The loop sets the flags; its owner clears the first two on -EAGAIN. */
struct watch {
	int fd; /* negative for none */
	bool readable;
	bool writable;
	bool has_error;
	bool peer_has_ended;
	bool has_hung_up;
	struct actor *actor; /* may be NULL */
};

MUST_CHECK int loop_init(void);
/* Gives each queued actor one turn. If there is none, it first waits for news; for ever with -1. */
MUST_CHECK int loop_turn(int timeout_ms);

void actor_queue(struct actor *actor);
/* Call it before freeing the actor. */
void actor_cancel(struct actor *actor);

/* Takes over `fd`, even if it fails. */
MUST_CHECK int watch_open(struct watch *watch, int fd, struct actor *actor);
/* Closes the descriptor, if there is one. */
void watch_close(struct watch *watch);

/*
 * For a descriptor that stays another's, and is reported for as long as it is ready. No events end the watch.
 */
MUST_CHECK int watch_borrow(struct watch *watch, int fd, uint32_t events, struct actor *actor);
