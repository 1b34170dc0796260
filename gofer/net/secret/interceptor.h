/*
 * One connection to a secret's host: it ends the workload's TLS, speaks TLS to the verified server, puts
 * values in requests and takes them out of responses. It is a pump with no socket or timer of its own, and it
 * distrusts both sides. Its owner feeds it what arrives, calls interceptor_run, and sends what comes out.
 */
#pragma once

#include "base/audit.h"
#include "base/bytes.h"

enum interceptor_side {
	INTERCEPTOR_WORKLOAD,
	INTERCEPTOR_SERVER,
	INTERCEPTOR_SIDE_COUNT,
};

struct interceptor;

/*
 * Call once, before the process is confined, and only if the sandbox has secrets. Takes them from the
 * launcher over `socket`, which it closes; loads the trusted roots; makes the CA; and, if a secret is in a
 * file, forks the process that reads it. Prints why if it fails. From then on this module needs only memory,
 * getrandom, getpid, futex, the time, and sendmsg and recvmsg on one socket of its own.
 */
MUST_CHECK int interceptor_setup(int socket, struct audit_log *audit);

/* `host` is a canonical name, or an address as inet_ntop prints it. False if there was no setup. */
bool interceptor_is_wanted(const char *host, uint16_t port);

/* For a connection that has reached the server and carried nothing yet. It checks SNI and Host itself. */
MUST_CHECK int interceptor_new(const char *host, uint16_t port, struct interceptor **out);
void interceptor_free(struct interceptor *interceptor);

/*
 * How much it would like from that side now. With 0, stop reading until output has been taken and it has run.
 */
size_t interceptor_room(const struct interceptor *interceptor, enum interceptor_side side);
/* Copies all of `input`. More than the room is accepted, so the owner bounds the excess. */
void interceptor_feed(struct interceptor *interceptor, enum interceptor_side side, struct bytes input);
/* That side will send no more. */
void interceptor_feed_end(struct interceptor *interceptor, enum interceptor_side side);

/*
 * Does all that it can. Call it after interceptor_new, after feeding and after taking output. After a
 * failure, send the workload the output that is left for it, close both sides, and report
 * interceptor_failure.
 */
MUST_CHECK int interceptor_run(struct interceptor *interceptor);
/*
 * The cause, with no text from either side in it, until the interceptor is freed; NULL if the user need not
 * be told.
 */
const char *interceptor_failure(const struct interceptor *interceptor);

/* What waits to be sent to that side. Valid until the next call that changes the interceptor. */
struct bytes interceptor_output(const struct interceptor *interceptor, enum interceptor_side side);
void interceptor_output_taken(struct interceptor *interceptor, enum interceptor_side side, size_t length);
/* Whether all output for that side has been taken and no more will come: shut down the sending half. */
bool interceptor_output_has_ended(const struct interceptor *interceptor, enum interceptor_side side);
