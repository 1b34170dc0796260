/*
 * The launcher stands in for the command among the host's processes: signals to it are passed on, and it
 * stops when the command does.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/*
 * Blocks SIGCHLD and the signals to pass on: all of them for an engine, and otherwise the usual few but for
 * those that the caller ignores. Returns their signalfd.
 */
MUST_CHECK int signals_capture(bool is_for_engine);
/* Passes on those that are pending, over the control socket. */
void signals_forward(int signal_fd, int control_socket, bool is_for_engine);
/* Takes them instead. Returns one that asks a process to end, or 0. */
int signals_take_fatal(int signal_fd);
/* As host_call, but one that blocks fails with -EINTR after a moment. It needs signals_capture. */
MUST_CHECK long signals_call_briefly(long number, int fd, uintptr_t first, uintptr_t second);
/* Lets them act on the launcher itself again. */
void signals_release(int signal_fd);

/*
 * Stops the launcher's process group. Returns true once it has been continued, and false if it did not stop.
 */
bool signals_stop_job(int stop_signal);

/*
 * Stops the launcher alone, until it is continued or the Sentry has something more to say. Returns false if
 * it did not stop: the host stops no job that no shell controls.
 */
bool signals_stop_with_command(int control_socket);
