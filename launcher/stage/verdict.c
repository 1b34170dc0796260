#include "launcher/stage/verdict.h"

#include <string.h>

#include "launcher/stage/baseline.h"
#include "launcher/stage/content.h"

int verdict_judge_new(const struct stage_record *record, struct judge **out)
{
	const char *folders[STAGE_MAX_PLACES];
	for (uint32_t i = 0; i < record->place_count; i++)
		folders[i] = record->places[i].host_path;
	return judge_new(&record->rules, folders, record->place_count, out);
}

const char *verdict_of_judge(struct judge *judge, const char *place, const char *path, uint32_t mode,
                             int folder)
{
	OWNED(host_fd) content = {S_ISREG(mode) ? disk_force_open_file(folder, disk_last_name(path)) : -1};
	if (S_ISREG(mode) && content.number < 0)
		return "it cannot be read";
	const char *within = path + strlen(place);
	return judge_change(
	        judge, &(struct judged_change){place, within + strspn(within, "/"), mode, content.number});
}

static bool modes_are_alike(uint32_t a, uint32_t b)
{
	return ((a ^ b) & (S_IFMT | HARMLESS_MODE_BITS)) == 0;
}

static bool bodies_are_equal(const struct survey *survey, const struct change *change)
{
	if (S_ISLNK(change->host.st_mode)) {
		char host[PATH_MAX];
		char staged[PATH_MAX];
		return survey_read_link(survey->store->host.number, change, host) == 0 &&
		       survey_read_link(survey->store->layer.number, change, staged) == 0 &&
		       strcmp(host, staged) == 0;
	}
	if (!S_ISREG(change->host.st_mode))
		return true;
	if (change->host.st_size != change->staged.st_size)
		return false;
	OWNED(host_fd) host = {survey_open_host(survey, change)};
	OWNED(host_fd) staged = {survey_open_staged(survey, change)};
	return host.number >= 0 && staged.number >= 0 && content_compare(host.number, staged.number) > 0;
}

enum change_kind verdict_kind(const struct survey *survey, const struct change *change)
{
	const uint32_t host = change->host.st_mode;
	const uint32_t staged = change->staged.st_mode;
	if (!host || !staged)
		return host ? CHANGE_DELETED : staged ? CHANGE_ADDED : CHANGE_NONE;
	if ((host ^ staged) & S_IFMT)
		return CHANGE_RETYPED;
	if (change->fault)
		return CHANGE_MODIFIED;
	/*
	 * A folder is copied into the layer for the sake of what it holds, and then only the host changed its
	 * mode.
	 */
	if (S_ISDIR(host) && change->baseline.state == BASELINE_SEEN &&
	    modes_are_alike(change->baseline.mode, staged))
		return CHANGE_NONE;
	return modes_are_alike(host, staged) && bodies_are_equal(survey, change) ? CHANGE_NONE
	                                                                         : CHANGE_MODIFIED;
}

static bool is_device(const struct stat *file)
{
	return S_ISCHR(file->st_mode) || S_ISBLK(file->st_mode);
}

static const char *fault_find(const struct survey *survey, struct judge *judge, const struct change *change)
{
	const struct change *parent = change->parent;
	if (parent && parent->fault && !S_ISDIR(parent->host.st_mode))
		return parent->fault;
	if (is_device(&change->host) || is_device(&change->staged))
		return "it is a device";
	const uint32_t mode = change->staged.st_mode;
	OWNED(host_fd) folder = {S_ISREG(mode) ? disk_open_parent(survey->store->layer.number, change->path)
	                                       : -1};
	return verdict_of_judge(judge, change->place, change->path, mode, folder.number);
}

int verdicts_reach(struct survey *survey)
{
	OWNED(judge) *judge = NULL;
	TRY(verdict_judge_new(&survey->store->record, &judge));
	for (size_t i = 0; i < survey->count; i++) {
		struct change *change = survey->changes[i];
		change->kind = verdict_kind(survey, change);
		if (change->kind != CHANGE_NONE && !change->fault)
			change->fault = fault_find(survey, judge, change);
	}

	for (size_t i = survey->count; i-- > 0;) {
		struct change *change = survey->changes[i];
		struct change *parent = change->parent;
		if (change->fault && parent && !parent->fault && !S_ISDIR(parent->staged.st_mode))
			parent->fault = "it holds files that must stay";
		if (parent)
			parent->holds_applied |= change->holds_applied || change_applies(change);
		change->conflicts =
		        change_applies(change) && !baseline_holds(&change->baseline, &change->host);
	}
	return 0;
}
