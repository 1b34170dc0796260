/*
 * Using a sandbox that another process runs, through the socket that sandbox_serve listens on. Whatever the
 * Sentry says is distrusted.
 */
#pragma once

#include "launcher/sandbox.h"
#include "sentry/boot/request.h"

/* Returns a listening socket for sandbox_serve, at a new name in a folder that only its user can enter. */
MUST_CHECK int sandbox_listen(const char *socket_path);

/*
 * Starts `description->process` in the sandbox, and is to it what `sentry run` is to its command: gives it
 * this process's stdio and signals, and returns when it has ended. If this process dies, it is killed.
 *
 * If `description->container` has mounts, that container is made first, with a file Gofer that is this
 * process's child, and ends with the process. Otherwise only its `id` is read, to find a running container.
 * Of the rest of the description, only `guard` and the timeout are read. Explains a failure on stderr.
 */
MUST_CHECK int sandbox_attach(const char *socket_path, struct description *description,
                              const struct attach_options *options, struct sandbox_outcome *out);

/*
 * The functions below explain nothing. Each fails with -ECONNREFUSED if the sandbox is not running, and with
 * -ETIMEDOUT if it does not answer.
 */

/* Fails as sentry/boot/request.h says. `reply` may be NULL. */
MUST_CHECK int sandbox_request(const char *socket_path, const struct container_request *request,
                               struct container_reply *reply);

/* The sandbox's first container and process. Their strings point into `*wire`, which the caller frees. */
MUST_CHECK int sandbox_describe(const char *socket_path, uint8_t **wire, struct description *out);

/* Prints the lines of launcher/notices.h that no client has taken yet. */
MUST_CHECK int sandbox_show_notices(const char *socket_path);

/* Ends the sandbox, and returns once no process of it is left but the one in sandbox_serve. */
MUST_CHECK int sandbox_stop(const char *socket_path);

/*
 * What those are made of: one message to the supervisor, with `given` unless it is negative, and the answer.
 */
MUST_CHECK int supervisor_call(const char *socket_path, enum control_kind kind, int given,
                               struct host_fd *attached);

/* Words for their errors, to follow a mention of the sandbox. */
const char *client_error_text(int error);
