/* A handler that records what it was given. */
#pragma once

#include "tests/syscalls/process/support.h"

struct received {
	int count;
	pid_t tid;
	siginfo_t info;
	sigset_t mask;
};

extern volatile struct received received;

void handle_with(int number, void (*handler)(int, siginfo_t *, void *), int flags);
void record_signal(int number, int flags);
int is_blocked(int number);
int is_pending(int number);
/* Forks a child that sends the signal once the caller sleeps. */
pid_t signal_when_asleep(int number);
