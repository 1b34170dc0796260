#include "launcher/stage/settle.h"

#include "base/memory.h"
#include "gofer/rpc/layer.h"
#include "launcher/refuse.h"
#include "launcher/stage/verdict.h"

/* Leaves out the paths that are no longer in the layer. */
static int baselines_take(struct stage_record *record, const struct survey *survey)
{
	struct baseline *baselines = memory_array(survey->count + 1, sizeof *baselines);
	if (!baselines)
		return REFUSE("out of memory");
	stage_record_cleanup(record);
	record->baselines = baselines;
	for (size_t i = 0; i < survey->count; i++)
		baselines[record->baseline_count++] = survey->changes[i]->baseline;
	return 0;
}

int settle_baselines(struct store *store)
{
	OWNED(survey) survey = {0};
	TRY(survey_take(&survey, store, SURVEY_OVERLAP));
	return baselines_take(&store->record, &survey);
}

/* The notes have served, and a temporary file is from a sandbox that was killed. */
static void own_files_remove(const struct store *store, const struct change *change)
{
	OWNED(host_fd) folder = {disk_open_folder(store->layer.number, change->path)};
	OWNED(disk_names) names = {0};
	if (folder.number < 0 || disk_names_add(&names, folder.number) < 0)
		return;
	const uint32_t mode = change->staged.st_mode;
	const bool widens = disk_lacks_access(&change->staged, S_IRWXU) &&
	                    disk_set_mode(folder.number, "", mode | S_IRWXU) == 0;
	for (size_t i = 0; i < names.count; i++)
		if (layer_name_is_reserved(names.each[i]) && strcmp(names.each[i], LAYER_OPAQUE_NAME) != 0)
			IGNORE(disk_remove(folder.number, names.each[i]));
	if (widens)
		IGNORE(disk_set_mode(folder.number, "", mode));
}

/* Times and links are not applied for their own sake, but a later run must find them as they were. */
static bool change_is_needless(const struct survey *survey, const struct change *change)
{
	const struct stat *staged = &change->staged;
	if (!change->is_in_layer || (change->parent && !change->parent->merges))
		return false;
	if (staged->st_mode && !S_ISDIR(staged->st_mode) &&
	    (staged->st_nlink > 1 || format_time_compare(staged->st_mtim, change->host.st_mtim) != 0))
		return false;
	return verdict_kind(survey, change) == CHANGE_NONE;
}

/* A folder stays if anything is left in it. */
static int change_drop(const struct store *store, const struct change *change)
{
	OWNED(host_fd) folder = {TRY(disk_open_parent(store->layer.number, change->path))};
	return host_call(SYS_unlinkat, folder.number, disk_last_name(change->path),
	                 S_ISDIR(change->staged.st_mode) ? AT_REMOVEDIR : 0);
}

int settle_run(struct store *store)
{
	OWNED(survey) survey = {0};
	TRY(survey_take(&survey, store, SURVEY_OVERLAP));
	TRY(baselines_take(&store->record, &survey));
	store->record.phase = STAGE_IDLE;
	TRY(store_save(store));

	bool holds_change = false;
	for (size_t i = survey.count; i-- > 0;) {
		const struct change *change = survey.changes[i];
		if (change->merges)
			own_files_remove(store, change);
		if (!change_is_needless(&survey, change) || change_drop(store, change) < 0)
			holds_change = true;
	}
	return holds_change;
}
