#include "launcher/paths.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static void names_append(struct text *normal, const char *path)
{
	while (*path) {
		const size_t length = strcspn(path, "/");
		const bool is_dot = length == 1 && path[0] == '.';
		const bool is_dot_dot = length == 2 && path[0] == '.' && path[1] == '.';
		if (is_dot_dot) {
			while (normal->length > 0 && normal->data[--normal->length] != '/')
				continue;
		} else if (length > 0 && !is_dot) {
			text_printf(normal, "/%.*s", (int)length, path);
		}
		path += length + (path[length] == '/');
	}
}

const char *path_normalise(struct string_pool *pool, const char *base, const char *path)
{
	OWNED(text) normal = {0};
	if (path[0] != '/')
		names_append(&normal, base);
	names_append(&normal, path);
	if (text_status(&normal) < 0)
		string_pool_fail(pool);
	return normal.length ? string_pool_printf(pool, "%.*s", (int)normal.length, normal.data) : "/";
}

bool path_is_within(const char *path, const char *folder)
{
	const size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
	return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

int path_resolve_on_host(struct string_pool *pool, const char *path, const char **out)
{
	char resolved[PATH_MAX];
	if (!realpath(path, resolved))
		return errno > 0 ? -errno : -EIO;
	*out = string_pool_printf(pool, "%s", resolved);
	return 0;
}
