#include "sentry/kernel/notice.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/log_queue.h"
#include "base/timer.h"

#define MESSAGE_MAX_BYTES 1000

static void retry_due(UNUSED struct timer *timer)
{
	notices_flush();
}

void notices_flush(void)
{
	static struct timer retry = {.expired = retry_due};
	if (log_queue_flush() && !retry.armed)
		timer_arm(&retry, monotonic_now_ns() + LOG_QUEUE_RETRY_MS * NS_PER_MS);
}

void notice_print(const char *format, ...)
{
	char message[MESSAGE_MAX_BYTES];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(message, sizeof message, format, arguments);
	va_end(arguments);
	log_queue_add(message);
	notices_flush();
}
