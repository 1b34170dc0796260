#include "launcher/stage/survey.h"

#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>

#include "base/memory.h"
#include "gofer/rpc/layer.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"
#include "launcher/stage/baseline.h"

#define FIRST_CAPACITY 256

/* One folder on both sides. Either descriptor may be missing. */
struct visit {
	struct change *folder; /* NULL for the one above a place */
	struct host_fd host;
	struct host_fd layer;
	struct covered_notes notes;
};

static void visit_cleanup(struct visit *visit)
{
	host_fd_cleanup(&visit->host);
	host_fd_cleanup(&visit->layer);
	covered_notes_cleanup(&visit->notes);
}

static int folder_take(struct host_fd *owner, int opened)
{
	owner->number = opened;
	return opened >= 0 || disk_error_is_absence(opened) ? 0 : opened;
}

static int change_append(struct survey *survey, const struct change *change)
{
	if (survey->count == STAGE_MAX_PATHS)
		return -E2BIG;
	if (survey->count == survey->capacity) {
		const size_t capacity = MAX(2 * survey->capacity, FIRST_CAPACITY);
		struct change **changes = memory_resize(survey->changes, capacity * sizeof(struct change *));
		if (!changes)
			return -ENOMEM;
		survey->changes = changes;
		survey->capacity = capacity;
	}
	struct change *copy = memory_new(struct change);
	if (!copy || survey->store->pool.failed) {
		memory_free(copy);
		return -ENOMEM;
	}
	*copy = *change;
	survey->changes[survey->count++] = copy;
	return 0;
}

static int change_add(struct survey *survey, const struct visit *visit, const char *path)
{
	const char *name = disk_last_name(path);
	struct change change = {
	        .path = path, .place = visit->folder ? visit->folder->place : path, .parent = visit->folder};
	TRY(disk_examine(visit->host.number, name, &change.host));
	if (!layer_name_is_reserved(name))
		TRY(disk_examine(visit->layer.number, name, &change.staged));
	change.is_in_layer = change.staged.st_mode != 0;
	if (layer_mode_is_whiteout(change.staged.st_mode))
		change.staged = (struct stat){0};

	const bool goes_with_folder = visit->folder && !visit->folder->merges && change.host.st_mode;
	if (!change.is_in_layer && !goes_with_folder)
		return 0;
	if (layer_name_is_reserved(name))
		change.fault = "its name is reserved";
	baseline_find(&survey->store->record, &visit->notes, &change);
	return change_append(survey, &change);
}

/* Such as /proc. */
static bool is_kernel_folder(const struct change *folder, int fd)
{
	struct statfs filesystem;
	return folder->parent && folder->host.st_dev != folder->parent->host.st_dev &&
	       (host_call(SYS_fstatfs, fd, &filesystem) < 0 || filesystem.f_blocks == 0);
}

static int visit_open_layer(struct survey *survey, struct visit *visit)
{
	struct change *folder = visit->folder;
	TRY(folder_take(&visit->layer, disk_open_folder(survey->store->layer.number, folder->path)));
	if (visit->layer.number >= 0 && disk_lacks_access(&folder->staged, S_IRUSR | S_IXUSR)) {
		TRY(disk_set_mode(visit->layer.number, "", folder->staged.st_mode | S_IRUSR | S_IXUSR));
		folder->is_widened = true;
	}
	struct stat mark;
	TRY(disk_examine(visit->layer.number, LAYER_OPAQUE_NAME, &mark));
	folder->merges =
	        S_ISDIR(folder->host.st_mode) && !mark.st_mode && (!folder->parent || folder->parent->merges);
	if (folder->merges && survey->store->record.phase == STAGE_RUNNING)
		covered_notes_load(&visit->notes, visit->layer.number);
	return 0;
}

static int folder_visit(struct survey *survey, struct change *folder)
{
	OWNED(visit) visit = {.folder = folder, .host = {-1}, .layer = {-1}};
	if (strlen(folder->path) + 1 + NAME_MAX >= PATH_MAX)
		return -ENAMETOOLONG;
	if (S_ISDIR(folder->staged.st_mode))
		TRY(visit_open_layer(survey, &visit));
	if (S_ISDIR(folder->host.st_mode))
		TRY(folder_take(&visit.host, disk_open_folder(survey->store->host.number, folder->path)));
	if (visit.host.number >= 0 && is_kernel_folder(folder, visit.host.number))
		return -EPERM;

	OWNED(disk_names) names = {0};
	if (visit.layer.number >= 0)
		TRY(disk_names_add(&names, visit.layer.number));
	if (visit.host.number >= 0 && !folder->merges)
		TRY(disk_names_add(&names, visit.host.number));
	for (size_t i = 0; i < names.count; i++)
		TRY(change_add(
		        survey, &visit,
		        string_pool_printf(&survey->store->pool, "%s/%s", folder->path, names.each[i])));
	return 0;
}

/* One folder that cannot be surveyed does not keep the others from being applied. */
static int folder_visit_or_fault(struct survey *survey, struct change *folder)
{
	const int error = folder_visit(survey, folder);
	if (error == -ENAMETOOLONG)
		folder->fault = "it lies too deep";
	else if (error == -EACCES)
		folder->fault = "the host's folder cannot be read";
	else if (error == -EPERM)
		folder->fault = "it belongs to the host's kernel";
	else
		return error;
	return 0;
}

static bool place_lies_in_another(const struct stage_record *record, uint32_t index)
{
	const char *path = record->places[index].host_path;
	for (uint32_t i = 0; i < record->place_count; i++) {
		const char *other = record->places[i].host_path;
		if (path_is_within(path, other) && (i < index || strcmp(path, other) != 0))
			return true;
	}
	return false;
}

static int place_add(struct survey *survey, const char *path)
{
	OWNED(visit) visit = {.host = {-1}, .layer = {-1}};
	TRY(folder_take(&visit.host, disk_open_parent(survey->store->host.number, path)));
	TRY(folder_take(&visit.layer, disk_open_parent(survey->store->layer.number, path)));
	return change_add(survey, &visit, path);
}

static int failure_explain(const struct survey *survey, const char *path, int error)
{
	if (error == -E2BIG)
		return REFUSE("stage %s changes more than %u paths; remove some of its files in another run",
		              survey->store->name, STAGE_MAX_PATHS);
	return REFUSE("cannot compare %s with stage %s: %s", path, survey->store->name, error_text(error));
}

static int change_compare(const void *a, const void *b)
{
	return format_path_compare((*(struct change *const *)a)->path, (*(struct change *const *)b)->path);
}

int survey_take(struct survey *survey, struct store *store, enum survey_depth depth)
{
	const struct stage_record *record = &store->record;
	survey->store = store;
	for (uint32_t i = 0; i < record->place_count; i++) {
		const int error =
		        place_lies_in_another(record, i) ? 0 : place_add(survey, record->places[i].host_path);
		if (error < 0)
			return failure_explain(survey, record->places[i].host_path, error);
	}
	for (size_t i = 0; i < survey->count; i++) {
		struct change *change = survey->changes[i];
		if (!S_ISDIR(change->host.st_mode) &&
		    (depth == SURVEY_OVERLAP || !S_ISDIR(change->staged.st_mode)))
			continue;
		const int error = folder_visit_or_fault(survey, change);
		if (error < 0)
			return failure_explain(survey, change->path, error);
	}
	if (survey->count)
		qsort(survey->changes, survey->count, sizeof(struct change *), change_compare);
	return 0;
}

void survey_cleanup(struct survey *survey)
{
	while (survey->count) {
		struct change *change = survey->changes[--survey->count];
		OWNED(host_fd) folder = {change->is_widened
		                                 ? disk_open_folder(survey->store->layer.number, change->path)
		                                 : -1};
		if (folder.number >= 0)
			IGNORE(disk_set_mode(folder.number, "", change->staged.st_mode));
		memory_free(change);
	}
	memory_free(survey->changes);
	*survey = (struct survey){0};
}

int survey_open_host(const struct survey *survey, const struct change *change)
{
	OWNED(host_fd) folder = {TRY(disk_open_parent(survey->store->host.number, change->path))};
	return disk_open_file(folder.number, disk_last_name(change->path));
}

int survey_open_staged(const struct survey *survey, const struct change *change)
{
	OWNED(host_fd) folder = {TRY(disk_open_parent(survey->store->layer.number, change->path))};
	return disk_force_open_file(folder.number, disk_last_name(change->path));
}

int survey_read_link(int base, const struct change *change, char target[PATH_MAX])
{
	OWNED(host_fd) folder = {TRY(disk_open_parent(base, change->path))};
	return disk_read_link(folder.number, disk_last_name(change->path), target);
}
