/* Rules for a path that may pass through symbolic links. */
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "launcher/guard/repository.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"

static int rule_add(const struct protection *protection, enum guard_rule_kind kind, const char *path)
{
	for (size_t i = 0; i < protection->folder_count; i++) {
		const char *folder = protection->folders[i];
		/* A repository's folder matters also where only a part of it is shared. */
		if (!path_is_within(path, folder) &&
		    !(kind == GUARD_GIT_FOLDER && path_is_within(folder, path)))
			continue;
		if (guard_rule_add(protection->settings, kind, path) < 0)
			return REFUSE("cannot protect %s: there are more than %d hidden and protected paths; "
			              "share less, or give --no-protect",
			              path, GUARD_MAX_RULES);
		break;
	}
	return 0;
}

int protection_add_path(const struct protection *protection, enum guard_rule_kind kind, const char *path,
                        const char **out)
{
	struct string_pool *pool = protection->pool;
	const char *end = "/";
	for (unsigned link_count = 0; *path && link_count <= PATH_MAX_LINKS && strlen(end) < PATH_MAX;) {
		const int length = (int)strcspn(path, "/");
		const char *name = string_pool_printf(pool, "%.*s", length, path);
		path += length + strspn(path + length, "/");
		/* No file has that name, but its rule keeps the folder from being swapped for a link. */
		if (strcmp(name, "..") == 0)
			TRY(rule_add(protection, GUARD_SEAL, string_pool_printf(pool, "%s/..", end)));

		const char *next = path_normalise(pool, end, name);
		char target[PATH_MAX];
		const ssize_t target_length = readlink(next, target, sizeof target);
		if (target_length <= 0) {
			end = next;
			continue;
		}
		link_count++;
		TRY(rule_add(protection, GUARD_SEAL, next));
		end = target[0] == '/' ? "/" : end;
		path = string_pool_printf(pool, "%.*s/%s", (int)target_length, target, path);
	}
	if (out)
		*out = end;
	return *path ? 0 : rule_add(protection, kind, end);
}
