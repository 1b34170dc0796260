#include "launcher/stage/mount/view.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "gofer/rpc/layer.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"
#include "launcher/stage/verdict.h"

#define WAY_MODE (S_IFDIR | 0555)

struct view {
	const char *mount_point;
	struct store *store;
	struct judge *judge;
	struct stat record; /* of the file that `store` was read from */
};

/* What a path leads to. */
struct sight {
	const char *place; /* NULL in the home folder */
	char path[PATH_MAX];
	const char *name;
	struct host_fd layer; /* the folder that holds it, where that counts */
	struct host_fd host;
	bool is_staged;
	struct stat status;
};

static void sight_cleanup(struct sight *sight)
{
	host_fd_cleanup(&sight->layer);
	host_fd_cleanup(&sight->host);
}

static int view_load(struct view *view, const char *name)
{
	OWNED(store) *store = NULL;
	OWNED(judge) *judge = NULL;
	TRY(store_open(name, STORE_READ, &store));
	TRY(verdict_judge_new(&store->record, &judge));
	judge_cleanup(&view->judge);
	store_cleanup(&view->store);
	view->store = TAKE(store);
	view->judge = TAKE(judge);
	return 0;
}

int view_new(const char *name, const char *mount_point, struct view **out)
{
	OWNED(view) *view = memory_new(struct view);
	if (!view)
		return REFUSE("out of memory");
	view->mount_point = mount_point;
	TRY(view_load(view, name));
	*out = TAKE(view);
	return 0;
}

void view_free(struct view *view)
{
	judge_cleanup(&view->judge);
	store_cleanup(&view->store);
	memory_free(view);
}

int view_refresh(struct view *view)
{
	struct stat now;
	TRY(disk_examine(view->store->folder.number, STORE_RECORD_NAME, &now));
	if (now.st_mode && now.st_ino == view->record.st_ino &&
	    format_time_compare(now.st_ctim, view->record.st_ctim) == 0)
		return 0;
	if (view_load(view, view->store->name) < 0)
		return -ENOENT;
	view->record = now;
	return 0;
}

/*
 * The one with the longest destination that holds the path. Its host path is NULL for the home, or for none.
 */
static struct stage_place place_find(const struct view *view, const char *path)
{
	const struct stage_record *record = &view->store->record;
	struct stage_place best = {NULL,
	                           record->home[0] && path_is_within(path, record->home) ? record->home : ""};
	for (uint32_t i = 0; i < record->place_count; i++)
		if (path_is_within(path, record->places[i].destination) &&
		    strlen(record->places[i].destination) >= strlen(best.destination))
			best = record->places[i];
	return best;
}

bool view_covers(const struct view *view, const char *path)
{
	return place_find(view, path).host_path != NULL;
}

const char *view_first_folder(const struct view *view)
{
	return view->store->record.place_count ? view->store->record.places[0].destination : NULL;
}

static void folder_enter(struct host_fd *folder, const char *name)
{
	const int child = folder->number < 0 ? -1 : disk_open_folder(folder->number, name);
	host_fd_cleanup(folder);
	folder->number = child;
}

/* Looks at `name` in the sight's folders. Leaves out the layer's file if apply would. */
static int sight_examine(const struct view *view, struct sight *sight, bool is_judged)
{
	if (strcmp(sight->path, view->mount_point) == 0)
		return -ENOENT;
	TRY(disk_examine(sight->layer.number, sight->name, &sight->status));
	const uint32_t mode = layer_mode_is_whiteout(sight->status.st_mode) ? 0 : sight->status.st_mode;
	sight->is_staged = sight->status.st_mode != 0;
	struct stat host;
	TRY(disk_examine(sight->host.number, sight->name, &host));
	const bool merges = S_ISDIR(mode) && S_ISDIR(host.st_mode);
	if (sight->is_staged && is_judged && !merges &&
	    verdict_of_judge(view->judge, sight->place, sight->path, mode, sight->layer.number))
		sight->is_staged = false;
	if (!sight->is_staged)
		sight->status = host;
	return (sight->is_staged ? mode : host.st_mode) && !layer_name_is_reserved(sight->name) ? 0 : -ENOENT;
}

static int sight_enter(struct sight *sight)
{
	if (!S_ISDIR(sight->status.st_mode))
		return -ENOTDIR;
	if (!sight->is_staged)
		host_fd_cleanup(&sight->layer);
	folder_enter(&sight->layer, sight->name);
	folder_enter(&sight->host, sight->name);
	struct stat mark;
	TRY(disk_examine(sight->layer.number, LAYER_OPAQUE_NAME, &mark));
	if (mark.st_mode)
		host_fd_cleanup(&sight->host);
	return 0;
}

static int sight_find(const struct view *view, const char *path, struct sight *sight)
{
	const struct stage_place place = place_find(view, path);
	if (!place.destination[0])
		return -ENOENT;
	char whole[PATH_MAX];
	if (snprintf(whole, sizeof whole, "%s%s", place.host_path ? place.host_path : "/" STORE_HOME_NAME,
	             path + strlen(place.destination)) >= PATH_MAX)
		return -ENAMETOOLONG;
	const struct store *store = view->store;
	sight->place = place.host_path;
	sight->layer.number =
	        disk_open_folder(place.host_path ? store->layer.number : store->folder.number, "");
	sight->host.number = place.host_path ? disk_open_folder(store->host.number, "") : -1;

	for (const char *end = whole;;) {
		end = strchrnul(end + 1, '/');
		*(char *)mempcpy(sight->path, whole, end - whole) = '\0';
		sight->name = disk_last_name(sight->path);
		TRY(sight_examine(view, sight, sight->place && path_is_within(sight->path, sight->place)));
		if (!*end)
			return 0;
		TRY(sight_enter(sight));
	}
}

static int sight_folder(const struct sight *sight)
{
	return sight->is_staged ? sight->layer.number : sight->host.number;
}

/* The destinations, then NULL. */
static const char *destination_at(const struct view *view, uint32_t index)
{
	const struct stage_record *record = &view->store->record;
	if (index < record->place_count)
		return record->places[index].destination;
	return index == record->place_count && record->home[0] ? record->home : NULL;
}

static bool is_on_the_way(const struct view *view, const char *path)
{
	const char *destination;
	for (uint32_t i = 0; (destination = destination_at(view, i)); i++)
		if (path_is_within(destination, path) && strcmp(destination, path) != 0)
			return true;
	return strcmp(path, "/") == 0;
}

int view_examine(struct view *view, const char *path, struct stat *out)
{
	OWNED(sight) sight = {.layer = {-1}, .host = {-1}};
	const int error = sight_find(view, path, &sight);
	if ((error < 0 || !S_ISDIR(sight.status.st_mode)) && is_on_the_way(view, path)) {
		*out = (struct stat){
		        .st_mode = WAY_MODE, .st_nlink = 1, .st_uid = getuid(), .st_gid = getgid()};
		return 0;
	}
	TRY(error);
	*out = sight.status;
	if (S_ISDIR(out->st_mode))
		out->st_nlink = 1;
	if (!sight.place)
		out->st_uid = out->st_gid = VIEW_STRANGER_ID;
	return 0;
}

static int ways_list(const struct view *view, const char *path, struct disk_names *names)
{
	const char *destination;
	for (uint32_t i = 0; (destination = destination_at(view, i)); i++) {
		if (!path_is_within(destination, path) || strcmp(destination, path) == 0)
			continue;
		const char *rest = destination + strlen(path) + (path[1] ? 1 : 0);
		char name[NAME_MAX + 1];
		snprintf(name, sizeof name, "%.*s", (int)strcspn(rest, "/"), rest);
		TRY(disk_names_append(names, name));
	}
	disk_names_sort(names);
	return 0;
}

/* `sight` has entered the folder. */
static int folder_list(const struct view *view, struct sight *sight, struct disk_names *names)
{
	OWNED(disk_names) candidates = {0};
	if (sight->layer.number >= 0)
		TRY(disk_names_add(&candidates, sight->layer.number));
	if (sight->host.number >= 0)
		TRY(disk_names_add(&candidates, sight->host.number));
	const size_t length = strlen(sight->path);
	sight->name = sight->path + length + 1;
	for (size_t i = 0; i < candidates.count; i++) {
		const size_t room = sizeof sight->path - length;
		if ((size_t)snprintf(sight->path + length, room, "/%s", candidates.each[i]) < room &&
		    sight_examine(view, sight, sight->place != NULL) == 0)
			TRY(disk_names_append(names, candidates.each[i]));
	}
	return 0;
}

int view_list(struct view *view, const char *path, struct disk_names *names)
{
	OWNED(sight) sight = {.layer = {-1}, .host = {-1}};
	int error = sight_find(view, path, &sight);
	if (error == 0)
		error = sight_enter(&sight);
	if (error == 0)
		TRY(folder_list(view, &sight, names));
	return error < 0 && !is_on_the_way(view, path) ? error : ways_list(view, path, names);
}

int view_read_link(struct view *view, const char *path, char target[PATH_MAX])
{
	OWNED(sight) sight = {.layer = {-1}, .host = {-1}};
	TRY(sight_find(view, path, &sight));
	return disk_read_link(sight_folder(&sight), sight.name, target);
}

int view_open(struct view *view, const char *path)
{
	OWNED(sight) sight = {.layer = {-1}, .host = {-1}};
	TRY(sight_find(view, path, &sight));
	return disk_open_file(sight_folder(&sight), sight.name);
}

/* It only climbs through real folders, no higher than the top, and then only descends. */
static bool target_is_confined(const char *target, size_t depth)
{
	bool has_descended = false;
	for (const char *name = target; *name; name += strspn(name, "/")) {
		const size_t length = strcspn(name, "/");
		const bool climbs = length == strlen("..") && strncmp(name, "..", length) == 0;
		if (climbs && (has_descended || depth-- == 0))
			return false;
		has_descended |= !climbs;
		name += length;
	}
	return target[0] != '/';
}

int view_confine_target(const char *path, char target[PATH_MAX])
{
	size_t depth = 0;
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		depth++;
	if (target_is_confined(target, depth))
		return 0;

	OWNED(string_pool) pool = {0};
	const char *absolute = path_normalise(&pool, path_normalise(&pool, path, ".."), target);
	if (pool.failed)
		return -ENOMEM;
	if (depth * strlen("../") + strlen(absolute) + 1 >= PATH_MAX)
		return -ENAMETOOLONG;
	char *end = target;
	for (size_t i = 0; i < depth; i++)
		end = stpcpy(end, "../");
	stpcpy(end, absolute[1] ? absolute + 1 : ".");
	return 0;
}
