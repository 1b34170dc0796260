/* Tells the user and the audit log that a limit was hit. A workload can hit limits without end. */
#pragma once

#include "base/timer.h"

#define LIMIT_REPORT_MAX_BYTES 160
#define LIMIT_REPORT_MAX_PENDING 16

enum reported_limit {
	REPORTED_MEMORY,
	REPORTED_PIDS,
	REPORTED_LIMIT_COUNT,
};

/* Those that there is no room for are only counted. */
struct pending_reports {
	char messages[LIMIT_REPORT_MAX_PENDING][LIMIT_REPORT_MAX_BYTES];
	unsigned count;
};

struct limit_reports {
	struct pending_reports pending[REPORTED_LIMIT_COUNT];
	struct timer delivery;
};

/* The report is made a moment later, so this may run anywhere. */
void limit_report(enum reported_limit limit, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Makes those that are pending now. For when a process ends, since the sandbox may end with it. */
void limit_reports_deliver(void);
