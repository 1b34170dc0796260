#include "sentry/syscalls/dispatch.h"

#include "base/log.h"
#include "sentry/syscalls/trace.h"
#include "syscall-table/handlers.h"
#include "syscall-table/table.h"

/* Numbers from here on share one line in the log. */
#define NUMBERS_TOLD_APART 1024

bool syscall_tracing;

static void unsupported_note(uint64_t number)
{
	static bool noted[NUMBERS_TOLD_APART + 1];
	const struct syscall_row *row = number < syscall_row_count ? &syscall_rows[number] : NULL;
	bool *was_noted = &noted[number < NUMBERS_TOLD_APART ? number : NUMBERS_TOLD_APART];
	if ((row && row->support != SUPPORT_NONE) || *was_noted)
		return;
	*was_noted = true;
	log_unsupported("syscall %lu (%s)", number, row && row->name ? row->name : "unknown");
}

long syscall_dispatch(struct task *task, uint64_t number, const uint64_t arguments[6])
{
	unsupported_note(number);
	if (!syscall_tracing)
		return syscall_invoke(task, number, arguments);

	OWNED(text) line = {0};
	trace_begin(&line, task, number, arguments);
	const long result = syscall_invoke(task, number, arguments);
	trace_end(&line, result);
	return result;
}
