#include "sentry/syscalls/trace.h"

#include <inttypes.h>
#include <string.h>

#include "abi/errno.h"
#include "abi/fs.h"
#include "base/log.h"
#include "base/math.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "syscall-table/table.h"

#define STRING_SHOWN_BYTES 128
#define DATA_SHOWN_BYTES 32
#define STRINGS_SHOWN 8
#define MAX_ERRNO 4095
/* A larger result is most likely an address. */
#define LARGEST_DECIMAL INT32_MAX

static void address_print(struct text *line, uint64_t address)
{
	if (address)
		text_printf(line, "%#" PRIx64, address);
	else
		text_printf(line, "NULL");
}

static void string_print(struct text *line, struct task *task, uint64_t address)
{
	char string[STRING_SHOWN_BYTES];
	const long copied = mm_copy_in(task->mm, string, GUEST_ADDR(address), sizeof string);
	if (copied <= 0) {
		address_print(line, address);
		return;
	}
	const size_t length = strnlen(string, copied);
	text_append_quoted(line, (struct bytes){(const uint8_t *)string, length});
	if (length == (size_t)copied)
		text_printf(line, "...");
}

static void strings_print(struct text *line, struct task *task, uint64_t address)
{
	uint64_t strings[STRINGS_SHOWN];
	const long copied = mm_copy_in(task->mm, strings, GUEST_ADDR(address), sizeof strings);
	if (copied <= 0) {
		address_print(line, address);
		return;
	}
	const size_t count = copied / sizeof *strings;
	size_t i = 0;
	text_printf(line, "[");
	for (; i < count && strings[i]; i++) {
		text_printf(line, "%s", i ? ", " : "");
		string_print(line, task, strings[i]);
	}
	text_printf(line, "%s]", i == count ? ", ..." : "");
}

static void data_print(struct text *line, struct task *task, uint64_t address, uint64_t length)
{
	uint8_t data[DATA_SHOWN_BYTES];
	const size_t shown = MIN(length, sizeof data);
	if (copy_in(task, data, GUEST_ADDR(address), shown) < 0) {
		address_print(line, address);
		return;
	}
	text_append_quoted(line, (struct bytes){data, shown});
	if (shown < length)
		text_printf(line, "...");
}

static void argument_print(struct text *line, struct task *task, enum syscall_argument_type type,
                           uint64_t value, uint64_t next)
{
	switch (type) {
	case ARGUMENT_FD:
	case ARGUMENT_INT:
		if (type == ARGUMENT_FD && (int32_t)value == LX_AT_FDCWD)
			text_printf(line, "AT_FDCWD");
		else
			text_printf(line, "%" PRId32, (int32_t)value);
		break;
	case ARGUMENT_UINT:
		text_printf(line, "%" PRIu32, (uint32_t)value);
		break;
	case ARGUMENT_FLAGS:
		text_printf(line, "%#" PRIx32, (uint32_t)value);
		break;
	case ARGUMENT_MODE:
		text_printf(line, "%#" PRIo32, (uint32_t)value);
		break;
	case ARGUMENT_LONG:
		text_printf(line, "%" PRId64, (int64_t)value);
		break;
	case ARGUMENT_SIZE:
		text_printf(line, "%" PRIu64, value);
		break;
	case ARGUMENT_WORD:
		text_printf(line, "%#" PRIx64, value);
		break;
	case ARGUMENT_ADDR:
		address_print(line, value);
		break;
	case ARGUMENT_STRING:
		string_print(line, task, value);
		break;
	case ARGUMENT_STRINGS:
		strings_print(line, task, value);
		break;
	case ARGUMENT_DATA:
		data_print(line, task, value, next);
		break;
	}
}

void trace_begin(struct text *line, struct task *task, uint64_t number, const uint64_t arguments[6])
{
	text_printf(line, "[%" PRId32 "] ", task->pid->numbers[0].value);
	if (number >= syscall_row_count || !syscall_rows[number].name) {
		text_printf(line, "syscall_%" PRIu64 "()", number);
		return;
	}
	const struct syscall_row *row = &syscall_rows[number];
	text_printf(line, "%s(", row->name);
	for (unsigned i = 0; i < row->argument_count; i++) {
		text_printf(line, "%s", i ? ", " : "");
		argument_print(line, task, row->argument_types[i], arguments[i],
		               i + 1 < row->argument_count ? arguments[i + 1] : 0);
	}
	text_printf(line, ")");
}

void trace_end(const struct text *line, long result)
{
	const char *call = text_string(line);
	if (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK)
		log_line("%s = ? (interrupted)", call);
	else if (result < 0 && result >= -MAX_ERRNO && strerrorname_np(-result))
		log_line("%s = -1 %s (%s)", call, strerrorname_np(-result), error_text(result));
	else if (result > LARGEST_DECIMAL)
		log_line("%s = %#lx", call, result);
	else
		log_line("%s = %ld", call, result);
}
