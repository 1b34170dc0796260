#include "launcher/stage/store.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"
#include "launcher/run/account.h"
#include "launcher/state_folder.h"

#define STAGES_NAME "stages"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
#define MAX_SUGGESTED_NAMES 12
/* A sandbox that has just been stopped needs a moment to let go. */
#define LOCK_ATTEMPTS 100
#define LOCK_PAUSE_US 10000

struct store_name store_layer_name(uint32_t generation)
{
	struct store_name name;
	snprintf(name.text, sizeof name.text, "layer-%u", generation);
	return name;
}

struct store_name store_plan_name(uint32_t generation)
{
	struct store_name name;
	snprintf(name.text, sizeof name.text, "plan-%u", generation);
	return name;
}

bool store_name_is_valid(const char *name)
{
	const size_t length = strlen(name);
	return length > 0 && length <= STAGE_MAX_NAME_BYTES && strspn(name, NAME_CHARACTERS) == length &&
	       name[0] != '.' && name[0] != '-';
}

static const char *path_resolve_partly(struct string_pool *pool, const char *path)
{
	for (const char *rest = path + strlen(path); rest > path; rest = memrchr(path, '/', rest - path)) {
		const char *resolved;
		if (path_resolve_on_host(pool, string_pool_printf(pool, "%.*s", (int)(rest - path), path),
		                         &resolved) == 0)
			return path_normalise(pool, resolved, rest + strspn(rest, "/"));
	}
	return path_normalise(pool, "/", path);
}

const char *store_state_path(struct string_pool *pool)
{
	const char *given = getenv("XDG_STATE_HOME");
	const char *stages;
	if ((!given || given[0] != '/') && !account_home_of_caller(pool))
		return NULL;
	if (state_folder_find(pool, STAGES_NAME, &stages) < 0)
		return NULL;
	return path_resolve_partly(
	        pool, string_pool_printf(pool, "%.*s", (int)(disk_last_name(stages) - stages - 1), stages));
}

static int absence_explain(struct store *store)
{
	OWNED(host_fd) stages = {disk_open_parent(store->host.number, store->path)};
	OWNED(disk_names) names = {0};
	OWNED(text) others = {0};
	if (stages.number >= 0)
		IGNORE(disk_names_add(&names, stages.number));
	for (size_t i = 0; i < MIN(names.count, MAX_SUGGESTED_NAMES); i++)
		if (strcmp(names.each[i], store->name) != 0)
			text_printf(&others, "%s%s", others.length ? ", " : "", names.each[i]);
	if (others.length == 0)
		return REFUSE("there is no stage named %s; make one with sentry run --stage %s", store->name,
		              store->name);
	return REFUSE("there is no stage named %s; the stages include %s", store->name, text_string(&others));
}

static int folder_lock(struct store *store)
{
	for (unsigned attempt = 1; flock(store->folder.number, LOCK_EX | LOCK_NB) < 0; attempt++) {
		if (errno != EWOULDBLOCK)
			return REFUSE("cannot lock %s: %s", store->path, error_text(-errno));
		if (attempt == LOCK_ATTEMPTS)
			return REFUSE("stage %s is in use; stop its sandbox, or wait until that ends",
			              store->name);
		usleep(LOCK_PAUSE_US);
	}
	return 0;
}

static int folder_open(struct store *store, enum store_access access)
{
	const int error =
	        access == STORE_CREATE ? state_folder_make(store->path) : state_folder_check(store->path);
	if (error < 0)
		return error == -ENOENT ? absence_explain(store) : error;
	store->folder.number =
	        host_call(SYS_openat, AT_FDCWD, store->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (store->folder.number < 0)
		return REFUSE("cannot open %s: %s", store->path, error_text(store->folder.number));
	return access == STORE_READ ? 0 : folder_lock(store);
}

/* The layer cannot do without, and NFS for one refuses. */
static int exchange_check(struct store *store)
{
	const int folder = store->folder.number;
	const struct store_name other = store_plan_name(0);
	int error = host_call(SYS_mkdirat, folder, other.text, S_IRWXU);
	if (error == 0)
		error = host_call(SYS_renameat2, folder, other.text, folder,
		                  store_layer_name(store->record.generation).text, RENAME_EXCHANGE);
	IGNORE(disk_remove(folder, other.text));
	if (error < 0)
		return REFUSE("%s cannot hold a stage: %s; set XDG_STATE_HOME to a folder on a local disk",
		              store->path, error_text(error));
	return 0;
}

static int stage_start_anew(struct store *store)
{
	store->record.home = "";
	store_remove_litter(store);
	store->record.generation = 1;
	TRY(store_open_layer(store));
	TRY(exchange_check(store));
	return store_open_layer(store);
}

static int record_load(struct store *store, enum store_access access)
{
	int error = disk_load(store->folder.number, STORE_RECORD_NAME, STAGE_MAX_FILE_BYTES, &store->stored);
	if (error == -ENOENT && access != STORE_DISCARD)
		return access == STORE_CREATE ? stage_start_anew(store) : absence_explain(store);
	if (error == 0)
		error = stage_record_decode((struct bytes){store->stored.data, store->stored.length},
		                            &store->record);
	if (error == -EPROTONOSUPPORT)
		return REFUSE(
		        "stage %s has a format other than version %d; use the release of sentry that made it",
		        store->name, STAGE_FORMAT_VERSION);
	if (access == STORE_DISCARD) {
		store->record.phase = error < 0 ? STAGE_IDLE : store->record.phase;
		return 0;
	}
	if (error == -EBADMSG)
		return REFUSE("stage %s is damaged; save what you need from %s, then sentry discard %s",
		              store->name, store->path, store->name);
	if (error < 0)
		return REFUSE("cannot read stage %s: %s", store->name, error_text(error));
	return store_open_layer(store);
}

int store_open(const char *name, enum store_access access, struct store **out)
{
	if (!store_name_is_valid(name))
		return REFUSE("'%s' cannot name a stage; " STAGE_NAME_ADVICE, name);
	OWNED(store) *store = memory_new(struct store);
	if (!store)
		return REFUSE("out of memory");
	store->folder.number = store->layer.number = -1;
	store->host.number = host_call(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC);
	if (store->host.number < 0)
		return REFUSE("cannot open /: %s", error_text(store->host.number));
	const char *state = store_state_path(&store->pool);
	if (!state)
		return REFUSE("there is no place for stages; set XDG_STATE_HOME or HOME");
	store->name = string_pool_printf(&store->pool, "%s", name);
	store->path = string_pool_printf(&store->pool, "%s/" STAGES_NAME "/%s", state, name);
	if (store->pool.failed)
		return REFUSE("out of memory");

	TRY(folder_open(store, access));
	TRY(record_load(store, access));
	*out = TAKE(store);
	return 0;
}

void store_free(struct store *store)
{
	stage_record_cleanup(&store->record);
	disk_bytes_cleanup(&store->stored);
	string_pool_cleanup(&store->pool);
	host_fd_cleanup(&store->host);
	host_fd_cleanup(&store->layer);
	host_fd_cleanup(&store->folder);
	memory_free(store);
}

int store_save(struct store *store)
{
	const int error = store->pool.failed ? -ENOMEM
	                                     : format_store(store->folder.number, STORE_RECORD_NAME,
	                                                    stage_record_encode, &store->record);
	return error < 0 ? REFUSE("cannot write to %s: %s", store->path, error_text(error)) : 0;
}

int store_open_layer(struct store *store)
{
	const struct store_name name = store_layer_name(store->record.generation);
	int layer = disk_open_folder(store->folder.number, name.text);
	if (layer == -ENOENT) {
		layer = host_call(SYS_mkdirat, store->folder.number, name.text, S_IRWXU);
		if (layer == 0)
			layer = disk_open_folder(store->folder.number, name.text);
	}
	if (layer < 0)
		return REFUSE("cannot open %s/%s: %s", store->path, name.text, error_text(layer));
	host_close(store->layer.number);
	store->layer.number = layer;
	return 0;
}

static bool name_is_needed(const struct stage_record *record, const char *name)
{
	if (strcmp(name, STORE_HOME_NAME) == 0)
		return record->home[0];
	if (strcmp(name, store_plan_name(record->generation).text) == 0)
		return record->phase == STAGE_APPLYING;
	return strcmp(name, STORE_RECORD_NAME) == 0 ||
	       strcmp(name, store_layer_name(record->generation).text) == 0 ||
	       strcmp(name, store_layer_name(record->applied_generation).text) == 0 ||
	       strcmp(name, store_plan_name(record->applied_generation).text) == 0;
}

void store_remove_litter(struct store *store)
{
	OWNED(disk_names) names = {0};
	IGNORE(disk_names_add(&names, store->folder.number));
	for (size_t i = 0; i < names.count; i++)
		if (!name_is_needed(&store->record, names.each[i]))
			IGNORE(disk_remove(store->folder.number, names.each[i]));
}

/* The record goes first, so that a stage is never found with half of its changes. */
static int folder_remove(struct store *store)
{
	OWNED(host_fd) stages = {TRY(disk_open_parent(store->host.number, store->path))};
	TRY(disk_remove(store->folder.number, STORE_RECORD_NAME));
	return disk_remove(stages.number, store->name);
}

int store_remove(struct store *store)
{
	const int error = folder_remove(store);
	return error < 0 ? REFUSE("cannot remove %s: %s", store->path, error_text(error)) : 0;
}

int store_check_whole(const struct store *store)
{
	const char *name = store->name;
	if (store->record.phase == STAGE_APPLYING)
		return REFUSE("stage %s is partly applied; finish with sentry apply %s, or go back with "
		              "sentry undo %s",
		              name, name, name);
	if (store->record.phase == STAGE_UNDOING)
		return REFUSE("stage %s is partly undone; finish with sentry undo %s", name, name);
	return 0;
}
