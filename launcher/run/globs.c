#include "launcher/run/globs.h"

#include <string.h>

#include "base/text.h"

const char *glob_of_path(struct string_pool *pool, const char *path)
{
	OWNED(text) escaped = {0};
	for (; *path; path++)
		text_printf(&escaped, "%s%c", strchr("*?[\\", *path) ? "\\" : "", *path);
	pool->failed |= text_status(&escaped) < 0;
	return string_pool_printf(pool, "%s", text_string(&escaped));
}
