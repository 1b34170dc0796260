#include "sentry/limits/report.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/log.h"
#include "sentry/fs/gofer/report.h"
#include "sentry/kernel/kernel.h"

void limit_reports_deliver(void)
{
	struct limit_reports *reports = &kernel.limits.reports;
	for (unsigned i = 0; i < reports->count; i++) {
		/* Waiting for a reader of stderr would suspend the limits. */
		if (log_has_room())
			log_line("%s (--%s)", reports->pending[i].message, reports->pending[i].limit);
		report_limit(reports->pending[i].limit, reports->pending[i].message);
	}
	reports->count = 0;
}

static void delivery_due(UNUSED struct timer *timer)
{
	limit_reports_deliver();
}

void limit_report(const char *limit, const char *format, ...)
{
	struct limit_reports *reports = &kernel.limits.reports;
	if (reports->count == LIMIT_REPORT_MAX_PENDING)
		return;
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(reports->pending[reports->count].message, LIMIT_REPORT_MAX_BYTES, format, arguments);
	va_end(arguments);
	reports->pending[reports->count++].limit = limit;
	reports->delivery.expired = delivery_due;
	timer_arm(&reports->delivery, 0);
}
