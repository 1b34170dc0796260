#include "launcher/run/globs.h"

#include <string.h>

#include "base/text.h"

const char *glob_of_path(struct string_pool *pool, const char *path)
{
	OWNED(text) escaped = {0};
	for (; *path; path++)
		text_printf(&escaped, "%s%c", strchr("*?[\\", *path) ? "\\" : "", *path);
	if (text_status(&escaped) < 0)
		string_pool_fail(pool);
	return string_pool_printf(pool, "%s", text_string(&escaped));
}
