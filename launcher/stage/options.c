/* --stage and --no-stage. */
#include "base/containers.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"
#include "launcher/stage/layout.h"
#include "launcher/stage/settle.h"
#include "launcher/stage/stage.h"

struct stage_settings {
	const struct option_use *name;
	const struct option_use *refusal;
	struct store *store;
	bool is_running;
	bool has_made_up_name;
};

static const struct store *store_in_use;

const char *stage_name_in_use(void)
{
	return store_in_use ? store_in_use->name : NULL;
}

static int name_apply(void *settings, const struct option_use *use)
{
	if (!store_name_is_valid(use->value))
		return OPTION_REFUSE(use, "not a name; " STAGE_NAME_ADVICE);
	((struct stage_settings *)settings)->name = use;
	return 0;
}

static int refusal_apply(void *settings, const struct option_use *use)
{
	((struct stage_settings *)settings)->refusal = use;
	return 0;
}

/* Every sandbox is kept out, staged or not: one that could write there could forge a stage. */
static int state_hide(struct draft *draft)
{
	const char *state = store_state_path(draft->pool);
	const struct container_description *container = &draft->description->container;
	for (uint32_t i = 0; state && i < container->mount_count; i++) {
		const struct mount_description *mount = &container->mounts[i];
		if (!mount_is_from_host(mount))
			continue;
		if (path_is_within(mount->host_path, state))
			return REFUSE("%s lies in sentry's own state, which cannot be shared; use sentry "
			              "mount to look at a stage",
			              mount->host_path);
		if (path_is_within(state, mount->host_path) &&
		    guard_rule_add(&draft->description->guard, GUARD_HIDE, state) < 0)
			return REFUSE("more than %d paths are hidden or protected", GUARD_MAX_RULES);
	}
	return 0;
}

/* NULL if nothing is staged. */
static const char *name_choose(struct stage_settings *settings, const struct draft *draft)
{
	if (settings->name || settings->refusal)
		return settings->name ? settings->name->value : NULL;
	if (draft->front_end != FRONT_END_MCP)
		return draft->sandbox_name;
	uint32_t number;
	host_random(&number, sizeof number);
	settings->has_made_up_name = true;
	return string_pool_printf(draft->pool, "mcp-%08x", number);
}

static int stage_finish(void *given, struct draft *draft)
{
	struct stage_settings *settings = given;
	if (settings->name && settings->refusal)
		return OPTION_REFUSE(settings->refusal, "contradicts %s; give only one of them",
		                     settings->name->origin);
	TRY(state_hide(draft));
	const char *name = name_choose(settings, draft);
	if (!name || draft->front_end == FRONT_END_CHECK)
		return 0;

	TRY(store_open(name, STORE_CREATE, &settings->store));
	TRY(stage_layout_build(settings->store, draft, draft->front_end != FRONT_END_RUN));
	settings->is_running = true;
	store_in_use = settings->store;
	return 0;
}

static void stage_cleanup(void *given)
{
	struct stage_settings *settings = given;
	/* If this fails, the next command that locks the stage tries again. */
	if (settings->is_running && settle_run(settings->store) == false && settings->has_made_up_name)
		IGNORE(store_remove(settings->store));
	store_in_use = NULL;
	store_cleanup(&settings->store);
}

static const struct option options[] = {
        {.name = "stage",
         .value_form = "NAME",
         .help = "keep writes to shared folders in this stage, for sentry diff, apply or discard",
         .apply = name_apply},
        {.name = "no-stage",
         .help = "write straight to shared folders, where start and mcp would stage",
         .apply = refusal_apply},
};

const struct option_group stage_options = {
        .title = "Rollback",
        .options = options,
        .option_count = ARRAY_SIZE(options),
        .settings_bytes = sizeof(struct stage_settings),
        .finish = stage_finish,
        .cleanup = stage_cleanup,
};
