/*
 * The launcher stands in for the command among the host's processes: signals to it are passed on, and it
 * stops when the command does.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Blocks SIGCHLD and the signals to pass on, but for those that the caller ignores. Returns their signalfd.
 */
MUST_CHECK int signals_capture(void);
/* Passes on those that are pending, over the control socket. */
void signals_forward(int signal_fd, int control_socket);
/* Lets them act on the launcher itself again. */
void signals_release(int signal_fd);

/* Stops the launcher's process group. Returns true once it has been continued, and false if it did not stop.
 */
bool signals_stop_job(int stop_signal);

/*
 * Stops the launcher alone, until it is continued or the Sentry has something more to say. Returns false if
 * it did not stop: the host stops no job that no shell controls.
 */
bool signals_stop_with_command(int control_socket);
