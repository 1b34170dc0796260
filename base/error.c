#include "base/error.h"

#include <string.h>

#include "base/log.h"

void check_fail(const char *file, int line, const char *condition)
{
	log_line("internal error at %s:%d: %s", file, line, condition);
	__builtin_trap();
}

const char *error_text(long error)
{
	/* strerror would open a locale file, which a confined process may not. */
	const char *text = strerrordesc_np((int)-error);
	return text ? text : "Unknown error";
}
