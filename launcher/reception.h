/*
 * The supervisor's end of launcher/client.h: takes one message from each client, and passes the client's
 * socket on to the Sentry, which never holds the listening one. Only the sandbox's owner can connect, but a
 * client may be of another version, or stop or die at any moment.
 */
#pragma once

#include <poll.h>

#include "base/host.h"
#include "sentry/boot/description.h"

#define RECEPTION_MAX_CLIENTS 32
#define RECEPTION_MAX_WATCHES (1 + RECEPTION_MAX_CLIENTS)

/* `OWNED(reception) reception = {.listener = ..., .description = ...};` Both are borrowed. */
struct reception {
	int listener; /* negative for none */
	const struct description *description;
	int clients[RECEPTION_MAX_CLIENTS]; /* that have yet to speak, or have asked for the end */
	size_t client_count;
	bool stop_is_asked_for;
};

/* Returns how many it has filled. */
size_t reception_watch(const struct reception *reception, struct pollfd watches[RECEPTION_MAX_WATCHES]);
/* Acts on what poll has found. `sentry` is the other end of SENTRY_FD_SUPERVISOR. */
void reception_serve(struct reception *reception, const struct pollfd *watches, int sentry);
/* Hangs up on the clients, which tells those that asked for it that the sandbox has ended. */
void reception_cleanup(struct reception *reception);
