#include "launcher/stage/apply.h"

#include "launcher/refuse.h"
#include "launcher/stage/baseline.h"
#include "launcher/stage/content.h"
#include "launcher/stage/planning.h"
#include "launcher/stage/settle.h"
#include "launcher/stage/transition.h"
#include "launcher/stage/verdict.h"

#define MAX_NAMED_FAULTS 20
/* So that the reason fits on the line. */
#define MAX_NAMED_PATH_BYTES 1024

struct loaded_plan {
	struct host_fd folder;
	struct disk_bytes stored;
	struct plan plan;
};

static void loaded_plan_cleanup(struct loaded_plan *loaded)
{
	plan_cleanup(&loaded->plan);
	disk_bytes_cleanup(&loaded->stored);
	host_fd_cleanup(&loaded->folder);
}

static int plan_read(const struct store *store, const char *name, struct loaded_plan *loaded)
{
	loaded->folder.number = TRY(disk_open_folder(store->folder.number, name));
	TRY(disk_load(loaded->folder.number, PLAN_LIST_NAME, STAGE_MAX_FILE_BYTES, &loaded->stored));
	return plan_decode((struct bytes){loaded->stored.data, loaded->stored.length}, &loaded->plan);
}

/* That of an apply which is under way, or else of the last one. */
static int plan_load(const struct store *store, struct loaded_plan *loaded,
                     struct transition_request *request)
{
	const struct stage_record *record = &store->record;
	const struct store_name name = store_plan_name(
	        record->phase == STAGE_APPLYING ? record->generation : record->applied_generation);
	const int error = plan_read(store, name.text, loaded);
	if (error < 0)
		return REFUSE("cannot read %s/%s: %s", store->path, name.text, error_text(error));
	request->plan = &loaded->plan;
	request->plan_folder = loaded->folder.number;
	request->host = store->host.number;
	return 0;
}

static bool content_is_planned(const struct loaded_plan *loaded, int folder, const struct plan_step *step,
                               enum side side)
{
	OWNED(host_fd) found = {disk_force_open_file(folder, disk_last_name(step->path))};
	OWNED(host_fd) planned = {disk_force_open_file(
	        loaded->folder.number, plan_content_name(side, step->sides[side].content_step).text)};
	return found.number >= 0 && planned.number >= 0 && content_compare(found.number, planned.number) > 0;
}

/* A file that was moved aside and put back has a new change time, which is no change of the host's. */
static void baseline_renew(struct store *store, const struct loaded_plan *loaded,
                           const struct plan_step *step, enum side side)
{
	struct baseline *baseline = stage_record_find_baseline(&store->record, step->path);
	OWNED(host_fd) folder = {disk_open_parent(store->host.number, step->path)};
	struct stat now;
	if (!baseline ||
	    (S_ISREG(baseline->mode) && !content_is_planned(loaded, folder.number, step, side)) ||
	    disk_examine(folder.number, disk_last_name(step->path), &now) < 0)
		return;
	struct baseline renewed = *baseline;
	renewed.change_time = now.st_ctim;
	if (baseline_holds(&renewed, &now))
		*baseline = renewed;
}

/*
 * Records the phase first, unless it is that already. A failure that has changed nothing ends a new phase
 * again.
 */
static int host_bring_to(struct store *store, enum side goal, enum stage_phase phase, bool forces)
{
	struct transition_request request = {
	        .goal = goal, .resumes = store->record.phase != STAGE_IDLE, .forces = forces};
	OWNED(loaded_plan) loaded = {.folder = {-1}};
	store->record.phase = phase;
	int error = plan_load(store, &loaded, &request);
	if (error == 0 && !request.resumes)
		error = store_save(store);
	if (error == 0)
		error = transition_make(&request);
	if (error == 0 || error == -ENOTRECOVERABLE || request.resumes)
		return error;
	for (uint32_t i = 0; request.plan && i < request.plan->step_count; i++)
		baseline_renew(store, &loaded, &request.plan->steps[i], side_opposite(goal));
	store->record.phase = STAGE_IDLE;
	if (store_save(store) < 0)
		return -ENOTRECOVERABLE;
	store_remove_litter(store);
	return error;
}

static int failure_explain(const struct store *store, const char *command, int error)
{
	if (error == -ENOTRECOVERABLE)
		log_line("nothing is lost, but the work is unfinished; remove the cause, and run sentry %s "
		         "%s again",
		         command, store->name);
	else if (error == -ECANCELED)
		log_line("nothing was changed; to overwrite what the host has, run sentry %s --force %s",
		         command, store->name);
	else
		log_line("nothing was changed");
	return error;
}

/* Returns how many changes apply. */
static long verdicts_report(const struct survey *survey, bool forces)
{
	size_t conflict_count = 0;
	size_t fault_count = 0;
	long count = 0;
	for (size_t i = 0; i < survey->count; i++) {
		const struct change *change = survey->changes[i];
		count += change_applies(change);
		if (change->conflicts && !forces)
			conflict_report(&conflict_count, change->path, "has changed on the host too");
		if (change_shows(change) && change->fault && ++fault_count <= MAX_NAMED_FAULTS)
			log_line("leaving out %.*s: %s", MAX_NAMED_PATH_BYTES, change->path, change->fault);
	}
	if (fault_count > MAX_NAMED_FAULTS)
		log_line("leaving out %zu more", fault_count - MAX_NAMED_FAULTS);
	return conflict_count ? -ECANCELED : count;
}

static int run_end(struct store *store)
{
	if (store->record.phase == STAGE_RUNNING)
		TRY(settle_run(store));
	store_remove_litter(store);
	return 0;
}

/* Returns whether there is anything to apply. */
static int plan_make(struct store *store, bool forces)
{
	OWNED(survey) survey = {0};
	TRY(run_end(store));
	TRY(survey_take(&survey, store, SURVEY_WHOLE));
	TRY(verdicts_reach(&survey));
	if (TRY(verdicts_report(&survey, forces)) == 0)
		return false;
	const int error = planning_write(&survey);
	if (error < 0)
		store_remove_litter(store);
	return error < 0 ? error : true;
}

static int phase_end(struct store *store)
{
	store->record.phase = STAGE_IDLE;
	if (store_save(store) < 0)
		return -ENOTRECOVERABLE;
	store_remove_litter(store);
	return 0;
}

static int changes_apply(struct store *store, bool forces)
{
	struct stage_record *record = &store->record;
	if (record->phase != STAGE_APPLYING && !TRY(plan_make(store, forces))) {
		log_line("stage %s has nothing to apply", store->name);
		return 0;
	}
	TRY(host_bring_to(store, SIDE_AFTER, STAGE_APPLYING, forces));
	const uint32_t next = MAX(record->generation, record->applied_generation) + 1;
	record->applied_generation = record->generation;
	record->generation = next;
	stage_record_cleanup(record);
	return phase_end(store);
}

int stage_apply(struct store *store, bool forces)
{
	if (store->record.phase == STAGE_UNDOING)
		return store_check_whole(store);
	const int error = changes_apply(store, forces);
	return error < 0 ? failure_explain(store, "apply", error) : 0;
}

/* The host has its files again, but as new ones, so the baselines are taken afresh. */
static int layer_resume(struct store *store)
{
	struct stage_record *record = &store->record;
	stage_record_cleanup(record);
	record->phase = STAGE_RUNNING;
	record->run_start = baseline_start_time();
	if (store_open_layer(store) < 0 || settle_baselines(store) < 0)
		return -ENOTRECOVERABLE;
	return phase_end(store);
}

/* Returns whether the stage has been changed since its last apply. */
static int layer_has_changes(struct store *store)
{
	OWNED(survey) survey = {0};
	TRY(survey_take(&survey, store, SURVEY_OVERLAP));
	for (size_t i = 0; i < survey.count; i++)
		if (verdict_kind(&survey, survey.changes[i]) != CHANGE_NONE)
			return true;
	return false;
}

static int changes_undo(struct store *store, bool forces)
{
	struct stage_record *record = &store->record;
	if (record->phase == STAGE_APPLYING) {
		TRY(host_bring_to(store, SIDE_BEFORE, STAGE_APPLYING, forces));
		return layer_resume(store);
	}
	TRY(run_end(store));
	TRY(host_bring_to(store, SIDE_BEFORE, STAGE_UNDOING, forces));
	const uint32_t undone = record->applied_generation;
	record->applied_generation = 0;
	if (layer_has_changes(store) != false) {
		log_line("stage %s keeps its newer changes, and not those that were undone", store->name);
		return phase_end(store);
	}
	record->generation = undone;
	return layer_resume(store);
}

int stage_undo(struct store *store, bool forces)
{
	if (store->record.phase != STAGE_APPLYING && !store->record.applied_generation)
		return REFUSE("stage %s has no apply to undo; sentry discard %s drops its changes",
		              store->name, store->name);
	const int error = changes_undo(store, forces);
	return error < 0 ? failure_explain(store, "undo", error) : 0;
}

int stage_discard(struct store *store, bool forces)
{
	if (!forces)
		TRY(store_check_whole(store));
	if (store->record.phase == STAGE_APPLYING || store->record.phase == STAGE_UNDOING) {
		OWNED(loaded_plan) loaded = {.folder = {-1}};
		struct transition_request request = {.resumes = true};
		if (plan_load(store, &loaded, &request) == 0)
			transition_remove_litter(&request);
	}
	return store_remove(store);
}
