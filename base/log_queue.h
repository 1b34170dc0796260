/*
 * Lines for stderr that the workload can cause. It can also fill stderr, so whoever waited for room there
 * would stop enforcing its limits. These lines wait in memory instead. They are escaped as by log_line.
 */
#pragma once

#include <stdbool.h>

/* How soon to flush again while lines wait. */
#define LOG_QUEUE_RETRY_MS 50

/* Prints "sentry: MESSAGE" now or at a later flush. Lines that find the queue full are only counted. */
void log_queue_add(const char *message);

/* Writes what stderr has room for, and returns whether lines still wait. */
bool log_queue_flush(void);
