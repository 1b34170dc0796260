/*
 * A trial is one run of a scenario, in a process and an empty folder of its own, while something is short.
 * It may end at any step with an errno that says so. It must never see wrong data or another error.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define PAGE_BYTES 4096
/* With this as its one argument the program exits at once. */
#define QUIT_ARGUMENT "quit"

enum trial_status {
	TRIAL_DONE,
	TRIAL_REFUSED = 10,
	TRIAL_WRONG,
};

/* Yields the result of a libc call, or ends the process if it is -1. */
#define STEP(call) ({ (__typeof__(call))step_check((long)(call), #call); })
#define EXPECT(condition) ((condition) ? (void)0 : trial_fail(#condition))

long step_check(long result, const char *call);
_Noreturn void trial_fail(const char *what);
/* Reaps a child of the trial, and ends as it did unless that was well. */
void child_join(pid_t child);
/* Writes or reads, in as many calls as it takes, bytes that depend on their place. */
void pattern_write(int fd, size_t length);
void pattern_expect(int fd, size_t length);

/* Counts the trials from 0. */
extern unsigned trial_serial;

void scenario_files(void);
void scenario_existing_files(void);
void existing_files_check(void);
void scenario_watches(void);
void scenario_mappings(void);
void scenario_proc(void);

void scenario_fork(void);
void scenario_exec(void);
void scenario_threads(void);
void scenario_signals(void);
void scenario_namespaces(void);
void scenario_system_v(void);

void scenario_pipes(void);
void scenario_unix_sockets(void);
void scenario_loopback(void);
void scenario_epoll(void);
void scenario_terminal(void);
