/* Tells the user and the audit log that a limit was hit. A workload can hit limits without end. */
#pragma once

#include "base/timer.h"

#define LIMIT_REPORT_MAX_BYTES 160
#define LIMIT_REPORT_MAX_PENDING 16

struct limit_reports {
	struct {
		const char *limit;
		char message[LIMIT_REPORT_MAX_BYTES];
	} pending[LIMIT_REPORT_MAX_PENDING];
	unsigned count;
	struct timer delivery;
};

/* `limit` is the option's name, and static. The report is made a moment later, so this may run anywhere. */
void limit_report(const char *limit, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Makes those that are pending now. For when a process ends, since the sandbox may end with it. */
void limit_reports_deliver(void);
