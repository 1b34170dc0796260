#include "launcher/guard/options.h"

#include <string.h>

#include "base/containers.h"
#include "launcher/guard/repository.h"
#include "launcher/options/draft.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"
#include "launcher/run/globs.h"

#define MAX_HIDE_GLOBS 256
#define GLOB_CHARACTERS "*?[\\"

struct guard_choices {
	struct hide_glob {
		const struct option_use *use;
		const char *glob;
	} hidden[MAX_HIDE_GLOBS];
	uint32_t hidden_count;
	bool lifts_protection;
	uint64_t disk_bytes;
};

static int hide_apply(void *settings, const struct option_use *use)
{
	struct guard_choices *choices = settings;
	if (choices->hidden_count == MAX_HIDE_GLOBS)
		return OPTION_REFUSE(use, "more than %d globs; use wider ones", MAX_HIDE_GLOBS);
	if (use->value[0] == '!')
		return OPTION_REFUSE(
		        use, "a glob cannot be negated; for a name that starts with '!', write '\\!'");
	struct hide_glob *hidden = &choices->hidden[choices->hidden_count++];
	hidden->use = use;
	return option_path(use, use->value, &hidden->glob);
}

static int no_protect_apply(void *settings, UNUSED const struct option_use *use)
{
	((struct guard_choices *)settings)->lifts_protection = true;
	return 0;
}

static int disk_apply(void *settings, const struct option_use *use)
{
	uint64_t *bytes = &((struct guard_choices *)settings)->disk_bytes;
	TRY(option_size(use, bytes));
	return *bytes ? 0 : OPTION_REFUSE(use, "the limit must be above zero; to allow no writes, use --ro");
}

static int hide_rule_add(struct draft *draft, enum guard_rule_kind kind, const char *path)
{
	if (guard_rule_add(&draft->description->guard, kind, path) < 0)
		return REFUSE(
		        "cannot hide %s: there are more than %d hidden and protected paths; use wider globs",
		        path, GUARD_MAX_RULES);
	return 0;
}

/* The Gofer knows paths without links, so the folders before the first wildcard are resolved. */
static int path_glob_add(struct draft *draft, const struct hide_glob *hidden, const char *glob)
{
	const size_t literal_length = strcspn(glob, GLOB_CHARACTERS);
	const char *last_slash = memrchr(glob, '/', literal_length);
	const char *rest = last_slash ? last_slash + 1 : glob;
	const char *folder = string_pool_printf(draft->pool, "%.*s.", (int)(rest - glob), glob);
	struct path_route route;
	int error = workspace_route(&draft->workspace, draft->pool, folder, &route);
	if (error == 0)
		TRY(hide_rule_add(draft, GUARD_HIDE_GLOB,
		                  path_normalise(draft->pool, glob_of_path(draft->pool, route.end), rest)));

	/* One file is hidden under its other names too. */
	if (error == 0 && !glob[literal_length]) {
		error = workspace_route(&draft->workspace, draft->pool, glob, &route);
		if (error == 0)
			TRY(hide_rule_add(draft, GUARD_HIDE, route.end));
	}
	return error < 0 ? OPTION_REFUSE(hidden->use, "%s; give a path that you can reach", error_text(error))
	                 : 0;
}

/* As in .gitignore, a glob is for a name at any depth unless it has a slash before its end. */
static int glob_add(struct draft *draft, const struct hide_glob *hidden)
{
	size_t length = strlen(hidden->glob);
	while (length > 1 && hidden->glob[length - 1] == '/')
		length--;
	const char *glob = string_pool_printf(draft->pool, "%.*s", (int)length, hidden->glob);
	const char *name = strncmp(glob, "**/", strlen("**/")) == 0 ? glob + strlen("**/") : glob;
	if (!strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
		return hide_rule_add(draft, GUARD_HIDE_GLOB, name);
	return path_glob_add(draft, hidden, glob);
}

/* By the path that was given, so that no link on the way to it can be changed either. */
static int policy_seal(const struct draft *draft, const struct protection *protection)
{
	const struct option_uses *uses = draft->uses;
	for (uint32_t i = 0; draft->current_folder && i < uses->count; i++) {
		const char *path = uses->each[i].value;
		if (strcmp(uses->each[i].option->name, "policy") == 0)
			TRY(protection_add_path(
			        protection, GUARD_SEAL,
			        string_pool_printf(draft->pool, "%s/%s",
			                           path[0] == '/' ? "" : draft->current_folder, path),
			        NULL));
	}
	return protection_add_path(protection, GUARD_SEAL, draft->policy_path, NULL);
}

static int protection_add(struct draft *draft)
{
	const struct container_description *container = &draft->description->container;
	const char *folders[DESCRIPTION_MAX_MOUNTS];
	struct protection protection = {draft->pool, &draft->description->guard, folders, 0};
	for (uint32_t i = 0; i < container->mount_count; i++) {
		const struct mount_description *mount = &container->mounts[i];
		if (mount_is_from_host(mount) && !mount->system)
			folders[protection.folder_count++] = mount->host_path;
	}
	protection.settings->protects_git = true;
	if (draft->policy_path)
		TRY(policy_seal(draft, &protection));
	return protection_add_repositories(&protection);
}

static int guard_finish(void *settings, struct draft *draft)
{
	const struct guard_choices *choices = settings;
	draft->description->guard.disk_limit_bytes = choices->disk_bytes;
	for (uint32_t i = 0; i < choices->hidden_count; i++)
		TRY(glob_add(draft, &choices->hidden[i]));
	for (uint32_t i = 0; i < draft->hidden_path_count; i++)
		TRY(hide_rule_add(draft, GUARD_HIDE, draft->hidden_paths[i]));
	return choices->lifts_protection ? 0 : protection_add(draft);
}

static const struct option options[] = {
        {"hide", "GLOB", "make host files with a matching name or path invisible", hide_apply,
         .repeats = true},
        {"no-protect", NULL,
         "let the command change git's hooks and config and the policy file, and read git's credentials",
         .apply = no_protect_apply},
        {"disk", "SIZE", "limit what the command adds to host folders", disk_apply, .heading = "Limits"},
};

const struct option_group guard_options = {"Files", options, ARRAY_SIZE(options),
                                           sizeof(struct guard_choices), .finish = guard_finish};
