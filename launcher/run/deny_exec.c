#include "launcher/run/deny_exec.h"

#include <string.h>

#include "base/containers.h"
#include "base/memory.h"
#include "launcher/options/draft.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"
#include "launcher/run/globs.h"

#define MAX_GLOBS 256
/* As given, and with a link such as /bin followed. */
#define FORMS_PER_GLOB 2

struct deny_exec_settings {
	const char *globs[MAX_GLOBS];
	uint32_t count;
};

static int glob_apply(void *settings, const struct option_use *use)
{
	struct deny_exec_settings *denied = settings;
	if (denied->count == MAX_GLOBS)
		return OPTION_REFUSE(use, "more than %d globs; use wider ones", MAX_GLOBS);
	return option_path(use, use->value, &denied->globs[denied->count++]);
}

/* A relative path starts from the working folder, and a folder stands for all that it holds. */
static const char *glob_make_absolute(const struct draft *draft, const char *glob)
{
	const char *rest = glob[strlen(glob) - 1] == '/' ? "*" : "";
	if (!strchr(glob, '/') || glob[0] == '*')
		return string_pool_printf(draft->pool, "%s%s", glob, rest);
	const char *base = glob_of_path(draft->pool, draft->description->process.working_folder);
	return path_normalise(draft->pool, base, string_pool_printf(draft->pool, "%s%s", glob, rest));
}

/* The glob with the sandbox's /bin as /usr/bin, and so on; or NULL if it starts with no such link. */
static const char *glob_follow_link(const struct draft *draft, const char *glob)
{
	const struct container_description *container = &draft->description->container;
	for (uint32_t i = 0; i < container->mount_count; i++) {
		const struct mount_description *link = &container->mounts[i];
		if (link->kind != MOUNT_SYMLINK || !path_is_within(glob, link->destination))
			continue;
		const char *folder = path_normalise(draft->pool, link->destination, "..");
		return string_pool_printf(draft->pool, "%s%s",
		                          path_normalise(draft->pool, folder, link->link_target),
		                          glob + strlen(link->destination));
	}
	return NULL;
}

static int deny_exec_finish(void *settings, struct draft *draft)
{
	const struct deny_exec_settings *denied = settings;
	struct string_list *list = &draft->description->denied_programs;
	list->strings = memory_array(FORMS_PER_GLOB * denied->count + 1, sizeof *list->strings);
	if (!list->strings)
		return REFUSE("out of memory");

	for (uint32_t i = 0; i < denied->count; i++) {
		const char *glob = glob_make_absolute(draft, denied->globs[i]);
		const char *followed = glob_follow_link(draft, glob);
		list->strings[list->count++] = glob;
		if (followed)
			list->strings[list->count++] = followed;
	}
	return 0;
}

static const struct option options[] = {
        {"deny-exec", "GLOB",
         "refuse to execute programs with a matching name or path; a guard rail, not a wall", glob_apply,
         .repeats = true},
};

const struct option_group deny_exec_options = {"The command", options, ARRAY_SIZE(options),
                                               sizeof(struct deny_exec_settings), .finish = deny_exec_finish};
