/* Ending a sandbox from outside. All its processes share one host session, which none of them can leave. */
#pragma once

#include <sys/types.h>

/*
 * Kills every other process of the session and reaps those that are the caller's children, until none is left
 * alive. The caller is a subreaper above them, and is the session's leader or has not yet reaped it, so the
 * id cannot have been reused. The leader is killed but not reaped. Reads /proc.
 */
void session_sweep(pid_t session);

/* Signals the process if it is in the session and is not the caller, even while ids are being reused. */
void session_signal(pid_t session, pid_t pid, int signal_number);

/* Kills the members of one of the session's process groups. */
void session_kill_group(pid_t session, pid_t group);
