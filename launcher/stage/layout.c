#include "launcher/stage/layout.h"

#include "gofer/rpc/layer.h"
#include "launcher/mounts.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"
#include "launcher/stage/baseline.h"
#include "launcher/stage/content.h"
#include "launcher/stage/settle.h"
#include "launcher/stage/verdict.h"

#define COPY_NAME LAYER_TEMPORARY_PREFIX "copy"

/* Where a walk down the layer and the host has got to. */
struct descent {
	struct host_fd host;
	struct host_fd layer;
	bool is_opaque;
};

static void descent_cleanup(struct descent *descent)
{
	host_fd_cleanup(&descent->host);
	host_fd_cleanup(&descent->layer);
}

static int file_copy(const struct descent *descent, const char *name, const struct stat *original)
{
	OWNED(host_fd) from = {TRY(disk_open_file(descent->host.number, name))};
	TRY(disk_remove(descent->layer.number, COPY_NAME));
	OWNED(host_fd) to = {disk_create_file(descent->layer.number, COPY_NAME)};
	TRY(to.number);
	TRY(content_duplicate(from.number, to.number));
	TRY(host_call(SYS_fchmod, to.number, original->st_mode & HARMLESS_MODE_BITS));
	const struct timespec times[2] = {original->st_atim, original->st_mtim};
	TRY(host_call(SYS_utimensat, to.number, NULL, times, 0));
	return host_call(SYS_renameat, descent->layer.number, COPY_NAME, descent->layer.number, name);
}

static int folder_copy(const struct descent *descent, const char *name, uint32_t mode)
{
	TRY(host_call(SYS_mkdirat, descent->layer.number, name, S_IRWXU));
	return disk_set_mode(descent->layer.number, name, mode);
}

/*
 * Gives the layer the host's file, unless it has one. Returns its type. Fails with -ESTALE if the types
 * differ.
 */
static int name_copy(const struct descent *descent, const char *name, bool is_last)
{
	struct stat host;
	struct stat staged;
	TRY(disk_examine(descent->host.number, name, &host));
	TRY(disk_examine(descent->layer.number, name, &staged));
	const int type = host.st_mode & S_IFMT;
	if (staged.st_mode)
		return (staged.st_mode ^ host.st_mode) & S_IFMT ? -ESTALE : type;
	if (descent->is_opaque || !type)
		return -ESTALE;

	struct stat folder;
	TRY(disk_examine(descent->layer.number, "", &folder));
	const bool widens = disk_lacks_access(&folder, S_IWUSR);
	if (widens)
		TRY(disk_set_mode(descent->layer.number, "", folder.st_mode | S_IWUSR));
	const uint32_t mode = (host.st_mode & (HARMLESS_MODE_BITS | S_ISGID)) | (is_last ? 0 : S_IXUSR);
	const int error = S_ISDIR(type) ? folder_copy(descent, name, mode) : file_copy(descent, name, &host);
	if (widens)
		TRY(disk_set_mode(descent->layer.number, "", folder.st_mode));
	return error < 0 ? error : type;
}

static int folder_enter(struct host_fd *folder, const char *name)
{
	const int child = TRY(disk_open_folder(folder->number, name));
	host_close(folder->number);
	folder->number = child;
	return 0;
}

static int descent_step(struct descent *descent, const char *name)
{
	struct stat mark;
	TRY(folder_enter(&descent->host, name));
	TRY(folder_enter(&descent->layer, name));
	TRY(disk_examine(descent->layer.number, LAYER_OPAQUE_NAME, &mark));
	if (descent->is_opaque && !mark.st_mode)
		host_close(TRY(disk_create_file(descent->layer.number, LAYER_OPAQUE_NAME)));
	descent->is_opaque |= mark.st_mode != 0;
	return 0;
}

/* Makes the layer's folder or file for a host path, and those above it. Returns its type. */
static int place_prepare(struct store *store, const char *host_path)
{
	OWNED(descent) descent = {.host = {disk_open_folder(store->host.number, "")},
	                          .layer = {disk_open_folder(store->layer.number, "")}};
	for (const char *rest = host_path;;) {
		const char *end = strchrnul(rest + 1, '/');
		const char *name = string_pool_printf(&store->pool, "%.*s", (int)(end - rest - 1), rest + 1);
		const int type = TRY(name_copy(&descent, name, !*end));
		if (S_ISDIR(type))
			TRY(descent_step(&descent, name));
		if (!*end)
			return type;
		rest = end;
	}
}

/* A copy of a single file would show what the Gofer hides or masks. */
static int file_is_guarded(const struct draft *draft, const char *host_path)
{
	struct stat status;
	if (stat(host_path, &status) == 0 && S_ISDIR(status.st_mode))
		return false;
	OWNED(judge) *judge = NULL;
	TRY(judge_new(&draft->description->guard, &host_path, 1, &judge));
	return judge_change(judge, &(struct judged_change){host_path, "", 0, -1}) != NULL;
}

static void mount_add_layer(const struct store *store, struct draft *draft, struct mount_description *mount,
                            int type)
{
	mount->kind = S_ISDIR(type) ? MOUNT_STAGED : MOUNT_SHARED;
	mount->layer_path =
	        string_pool_printf(draft->pool, "%s/%s%s", store->path,
	                           store_layer_name(store->record.generation).text, mount->host_path);
}

/* A read-only share shows what earlier runs have staged there. */
static void mount_show_staged(struct store *store, struct draft *draft, struct mount_description *mount)
{
	OWNED(host_fd) folder = {disk_open_parent(store->layer.number, mount->host_path)};
	const char *name = disk_last_name(mount->host_path);
	struct stat staged;
	if (!name[0] || disk_examine(folder.number, name, &staged) < 0 || !staged.st_mode)
		return;
	const int type = place_prepare(store, mount->host_path);
	if (type > 0)
		mount_add_layer(store, draft, mount, type);
}

static int mount_stage(struct store *store, struct draft *draft, struct mount_description *mount)
{
	const char *path = mount->host_path;
	if (strcmp(path, "/") == 0)
		return REFUSE(
		        "the host's whole filesystem cannot be staged; share it with --ro, or share less");
	if (TRY(file_is_guarded(draft, path))) {
		mount->read_only = true;
		return 0;
	}
	const int type = place_prepare(store, path);
	if (type == -ESTALE)
		return REFUSE(
		        "stage %s has removed or replaced %s; run in a folder above it, or use another stage",
		        store->name, path);
	if (type < 0)
		return REFUSE("cannot stage %s: %s", path, error_text(type));

	const struct stage_place place = {string_pool_printf(&store->pool, "%s", path),
	                                  string_pool_printf(&store->pool, "%s", mount->destination)};
	if (stage_record_add_place(&store->record, place) < 0)
		return REFUSE("stage %s already covers %d folders; use another stage", store->name,
		              STAGE_MAX_PLACES);
	mount_add_layer(store, draft, mount, type);
	return 0;
}

static int home_stage(struct store *store, struct draft *draft, struct mount_description *mount)
{
	const int error = host_call(SYS_mkdirat, store->folder.number, STORE_HOME_NAME, S_IRWXU);
	if (error < 0 && error != -EEXIST)
		return REFUSE("cannot make a home folder in %s: %s", store->path, error_text(error));
	const char *path = string_pool_printf(draft->pool, "%s/%s", store->path, STORE_HOME_NAME);
	*mount = (struct mount_description){MOUNT_SHARED, mount->destination, .host_path = path,
	                                    .layer_path = path};
	store->record.home = string_pool_printf(&store->pool, "%s", mount->destination);
	return 0;
}

static int rules_keep(struct store *store, const struct guard_settings *rules)
{
	struct guard_settings *kept = &store->record.rules;
	kept->protects_git |= rules->protects_git;
	for (uint32_t i = 0; i < rules->rule_count; i++) {
		const char *path = string_pool_printf(&store->pool, "%s", rules->rules[i].path);
		if (guard_rule_add(kept, rules->rules[i].kind, path) < 0)
			return REFUSE(
			        "the runs of stage %s hide or protect more than %d paths; use another stage",
			        store->name, GUARD_MAX_RULES);
	}
	return 0;
}

/* The Gofer knows a read-only share within a writable one by its inode, which is not the layer's. */
static int read_only_shares_seal(const struct store *store, struct description *description)
{
	const struct stage_record *record = &store->record;
	const struct container_description *container = &description->container;
	for (uint32_t i = 0; i < container->mount_count; i++) {
		const struct mount_description *mount = &container->mounts[i];
		if (!mount_is_from_host(mount) || mount_takes_writes(mount) ||
		    !mount_covers_own_place(mount, container->mounts, container->mount_count))
			continue;
		bool is_within = false;
		bool holds_another = false;
		for (uint32_t place = 0; place < record->place_count; place++) {
			is_within |= path_is_within(mount->host_path, record->places[place].host_path);
			holds_another |= path_is_within(record->places[place].host_path, mount->host_path);
		}
		if (is_within && !holds_another &&
		    guard_rule_add(&description->guard, GUARD_SEAL, mount->host_path) < 0)
			return REFUSE("more than %d paths are hidden or protected", GUARD_MAX_RULES);
	}
	return 0;
}

int stage_layout_build(struct store *store, struct draft *draft, bool stages_home)
{
	TRY(store_check_whole(store));
	if (store->record.phase == STAGE_RUNNING)
		TRY(settle_run(store));
	store_remove_litter(store);
	/*
	 * What the host has added to a folder that the stage removes is not something that this run gets to
	 * see.
	 */
	TRY(settle_baselines(store));
	store->record.phase = STAGE_RUNNING;
	store->record.run_start = baseline_start_time();

	struct container_description *container = &draft->description->container;
	for (uint32_t i = 0; i < container->mount_count; i++) {
		struct mount_description *mount = &container->mounts[i];
		const bool is_home =
		        mount->kind == MOUNT_TMPFS && strcmp(mount->destination, draft->home) == 0;
		if (mount->kind == MOUNT_SHARED && !mount->read_only)
			TRY(mount_stage(store, draft, mount));
		else if (mount->kind == MOUNT_SHARED && !mount->system)
			mount_show_staged(store, draft, mount);
		else if (is_home && (stages_home || store->record.home[0]))
			TRY(home_stage(store, draft, mount));
	}
	TRY(rules_keep(store, &draft->description->guard));
	TRY(read_only_shares_seal(store, draft->description));
	TRY(settle_baselines(store));
	return store_save(store);
}
