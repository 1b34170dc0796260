/*
 * What the Sentry does to its stubs as host processes: by itself inside a PID namespace, and through the
 * warden outside one. A pid is that of a child that has not been reaped.
 */
#pragma once

#include <sys/types.h>

#include "platform/host/warden.h"
#include "platform/platform.h"

void host_processes_init(int warden_socket, bool has_pid_namespace);

void host_process_interrupt(pid_t pid);
void host_process_kill(pid_t pid);
void host_process_kill_group(pid_t group);
MUST_CHECK int host_process_cpu_clocks(pid_t pid, uint64_t clocks_ns[CPU_CLOCK_COUNT]);
MUST_CHECK int host_process_memory_usage(pid_t pid, struct memory_usage *out);
MUST_CHECK int host_process_page_states(pid_t pid, struct platform_range range, uint8_t *states);
MUST_CHECK int host_process_footprint(pid_t pid, bool proportional, uint64_t *bytes);
