/*
 * A stand-in for the Sentry, which starts the real Gofer on folders of the test's own and sends it requests.
 * GOFER_TEST_HOST picks what the Gofer finds: as_is, plain_user, no_namespaces or no_landlock.
 * A plain user's requests go by the socket, and the others' by the baton, if the Gofer offers one.
 */
#pragma once

#include <sys/types.h>

#include "gofer/rpc/baton.h"
#include "gofer/rpc/reply.h"

/* Takes on the user that GOFER_TEST_HOST asks for. Call it before making any file. */
void host_prepare(void);
bool host_is(const char *name);

/* In the test's folder. If it exists, it is the Gofer's audit log. */
#define STAND_IN_LOG "audit"

/*
 * Each root is "ACCESS:NAME", with a name in the test's folder; NULL ends them. Options may come first; a
 * rule's path is in the test's folder too, unless it starts with '*'. Returns the Gofer's process.
 */
pid_t gofer_start(const char *const roots[]);
/* The same, but true only if it greets, and with all confinement refused if `bare`. */
bool gofer_try_start(const char *const roots[], bool bare, pid_t *process);
void gofer_hang_up(void);

extern struct baton_client baton;

/* What the last reply held after its status. */
extern struct reader reply;
extern int reply_fd;

/* Each returns the reply's status. */
int send_raw(struct bytes message);
int send_request(const struct gofer_request *request);
#define ASK(...) send_request(&(struct gofer_request){__VA_ARGS__})

/* One step. Returns the request's status, or else the step's. */
int walk(uint32_t directory, const char *name, uint32_t new_handle);
/* The names of a small directory, each followed by a space, in the host's order. */
const char *names_in(uint32_t directory);
