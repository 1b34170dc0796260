#include "sentry/limits/report.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/math.h"
#include "sentry/fs/gofer/report.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/notice.h"

static const char *const option_names[REPORTED_LIMIT_COUNT] = {
        [REPORTED_MEMORY] = "memory",
        [REPORTED_PIDS] = "pids",
};

static void message_deliver(enum reported_limit limit, const char *message)
{
	notice_print("%s (--%s)", message, option_names[limit]);
	report_limit(option_names[limit], message);
}

void limit_reports_deliver(void)
{
	for (enum reported_limit limit = 0; limit < REPORTED_LIMIT_COUNT; limit++) {
		struct pending_reports *pending = &kernel.limits.reports.pending[limit];
		for (unsigned i = 0; i < MIN(pending->count, LIMIT_REPORT_MAX_PENDING); i++)
			message_deliver(limit, pending->messages[i]);
		if (pending->count > LIMIT_REPORT_MAX_PENDING) {
			char summary[LIMIT_REPORT_MAX_BYTES];
			snprintf(summary, sizeof summary, "and %u more like that",
			         pending->count - LIMIT_REPORT_MAX_PENDING);
			message_deliver(limit, summary);
		}
		pending->count = 0;
	}
}

static void delivery_due(UNUSED struct timer *timer)
{
	limit_reports_deliver();
}

void limit_report(enum reported_limit limit, const char *format, ...)
{
	struct limit_reports *reports = &kernel.limits.reports;
	struct pending_reports *pending = &reports->pending[limit];
	const unsigned index = pending->count++;
	if (index >= LIMIT_REPORT_MAX_PENDING)
		return;
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(pending->messages[index], LIMIT_REPORT_MAX_BYTES, format, arguments);
	va_end(arguments);
	reports->delivery.expired = delivery_due;
	timer_arm(&reports->delivery, 0);
}
