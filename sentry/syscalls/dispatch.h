/* From a trapped syscall to its handler. The number and the arguments are distrusted. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct task;

/* Whether each call is printed on stderr, for --strace. */
extern bool syscall_tracing;

/* Runs a call on the task's own fiber. Returns its result, a negative errno, or a restart code. */
long syscall_dispatch(struct task *task, uint64_t number, const uint64_t arguments[6]);
