#include "launcher/options/workspace.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "launcher/paths.h"

const char *workspace_folder_holding(const struct workspace *workspace, const char *path)
{
	for (uint32_t i = 0; i < workspace->count; i++)
		if (path_is_within(path, workspace->folders[i]))
			return workspace->folders[i];
	return NULL;
}

int workspace_route(const struct workspace *workspace, struct string_pool *pool, const char *path,
                    struct path_route *out)
{
	struct path_route route = {.end = "/"};
	if (strlen(path) >= PATH_MAX)
		return -ENAMETOOLONG;
	if (path[0] != '/')
		TRY(path_resolve_on_host(pool, ".", &route.end));

	for (unsigned link_count = 0; *path;) {
		const int name_length = (int)strcspn(path, "/");
		const char *next =
		        path_normalise(pool, route.end, string_pool_printf(pool, "%.*s", name_length, path));
		path += name_length + strspn(path + name_length, "/");
		if (strlen(next) >= PATH_MAX)
			return -ENAMETOOLONG;

		char target[PATH_MAX];
		const ssize_t target_length = readlink(next, target, sizeof target);
		if (target_length <= 0) {
			route.end = next;
			continue;
		}
		if (++link_count > PATH_MAX_LINKS)
			return -ELOOP;
		if (!route.link && workspace_folder_holding(workspace, next))
			route.link = next;
		if (target[0] == '/')
			route.end = "/";
		path = string_pool_printf(pool, "%.*s/%s", (int)target_length, target, path);
	}
	if (pool->failed)
		return -ENOMEM;
	*out = route;
	return 0;
}

int workspace_path_check(const struct workspace *workspace, const struct option_use *use, const char *path)
{
	struct path_route route;
	const int error = workspace_route(workspace, use->pool, path, &route);
	if (error < 0)
		return OPTION_REFUSE(use, "%s; give a path that you can reach", error_text(error));
	if (route.link && !path_is_within(route.end, workspace_folder_holding(workspace, route.link)))
		return OPTION_REFUSE(use,
		                     "%s is a symbolic link in the workspace, and leads out of it to %s; "
		                     "if you mean that path, name it",
		                     route.link, route.end);
	return 0;
}
