#include "launcher/stage/planning.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "launcher/refuse.h"
#include "launcher/stage/baseline.h"
#include "launcher/stage/content.h"
#include "launcher/stage/plan.h"
#include "launcher/stage/verdict.h"

struct planning {
	const struct survey *survey;
	struct plan plan;
	const struct change **changes; /* of each step */
	struct host_fd folder;
};

static void planning_cleanup(struct planning *planning)
{
	plan_cleanup(&planning->plan);
	memory_free(planning->changes);
	host_fd_cleanup(&planning->folder);
}

static bool folder_stays(const struct change *change)
{
	return S_ISDIR(change->host.st_mode) && (S_ISDIR(change->staged.st_mode) || change->fault);
}

/* A folder that the caller must open up for a while needs a step too, so that a kill cannot leave it open. */
static bool change_needs_step(const struct change *change)
{
	return change_applies(change) || (change->holds_applied && disk_lacks_access(&change->host, S_IRWXU));
}

static uint32_t anchor_length_of(const struct change *change)
{
	const struct change *top = change;
	while (top->parent && !folder_stays(top->parent))
		top = top->parent;
	return disk_last_name(top->path) - top->path - 1;
}

static int target_read(const struct planning *planning, int base, const struct change *change,
                       struct planned_file *file)
{
	char target[PATH_MAX] = "";
	if (S_ISLNK(file->mode))
		TRY(survey_read_link(base, change, target));
	struct string_pool *pool = &planning->survey->store->pool;
	file->target = target[0] ? string_pool_printf(pool, "%s", target) : "";
	return pool->failed ? -ENOMEM : 0;
}

static int step_add(struct planning *planning, const struct change *change)
{
	const struct store *store = planning->survey->store;
	const uint32_t index = planning->plan.step_count++;
	struct plan_step *step = &planning->plan.steps[index];
	struct planned_file *before = &step->sides[SIDE_BEFORE];
	struct planned_file *after = &step->sides[SIDE_AFTER];
	const struct stat *host = &change->host;
	planning->changes[index] = change;
	step->path = change->path;
	step->anchor_length = anchor_length_of(change);

	*before = (struct planned_file){host->st_mode, host->st_uid, host->st_gid, host->st_mtim, index, ""};
	*after = *before;
	if (!change_applies(change))
		return 0;
	after->mode = change->staged.st_mode & (S_IFMT | HARMLESS_MODE_BITS);
	after->modify_time = change->staged.st_mtim;
	if (!host->st_mode)
		after->user = after->group = PLAN_ANY_OWNER;
	TRY(target_read(planning, store->host.number, change, before));
	return target_read(planning, store->layer.number, change, after);
}

struct linked_file {
	uint64_t device;
	uint64_t inode;
	uint64_t step;
};

static int linked_compare(const void *one, const void *other)
{
	const struct linked_file *a = one;
	const struct linked_file *b = other;
	if (a->device != b->device)
		return COMPARE(a->device, b->device);
	return a->inode != b->inode ? COMPARE(a->inode, b->inode) : COMPARE(a->step, b->step);
}

/* Makes the names of one file share the content of the first. */
static int links_join(struct planning *planning, enum side side)
{
	struct plan *plan = &planning->plan;
	SCOPED struct linked_file *files = memory_array(plan->step_count + 1, sizeof *files);
	if (!files)
		return -ENOMEM;
	size_t count = 0;
	for (uint32_t i = 0; i < plan->step_count; i++) {
		const struct stat *file =
		        side == SIDE_BEFORE ? &planning->changes[i]->host : &planning->changes[i]->staged;
		if (S_ISREG(plan->steps[i].sides[side].mode) && file->st_nlink > 1)
			files[count++] = (struct linked_file){file->st_dev, file->st_ino, i};
	}
	qsort(files, count, sizeof *files, linked_compare);
	for (size_t i = 1; i < count; i++)
		if (files[i].device == files[i - 1].device && files[i].inode == files[i - 1].inode)
			plan->steps[files[i].step].sides[side].content_step =
			        plan->steps[files[i - 1].step].sides[side].content_step;
	return 0;
}

static int host_file_keep(const struct planning *planning, const struct change *change, const char *name)
{
	OWNED(host_fd) parent = {TRY(disk_open_parent(planning->survey->store->host.number, change->path))};
	OWNED(host_fd) from = {disk_force_open_file(parent.number, disk_last_name(change->path))};
	TRY(from.number);
	OWNED(host_fd) to = {disk_create_file(planning->folder.number, name)};
	TRY(to.number);
	TRY(content_duplicate(from.number, to.number));
	content_duplicate_acl(from.number, to.number);

	struct stat now;
	struct baseline surveyed = baseline_of(change->path, &change->host);
	TRY(disk_examine(from.number, "", &now));
	/* Opening it may have taken a change of mode. */
	if (disk_lacks_access(&now, S_IRUSR))
		surveyed.change_time = now.st_ctim;
	return baseline_holds(&surveyed, &now) ? 0 : -ECANCELED;
}

static int contents_keep(const struct planning *planning, uint32_t index)
{
	const struct planned_file *sides = planning->plan.steps[index].sides;
	const struct change *change = planning->changes[index];
	if (S_ISREG(sides[SIDE_BEFORE].mode) && sides[SIDE_BEFORE].content_step == index)
		TRY(host_file_keep(planning, change, plan_content_name(SIDE_BEFORE, index).text));
	if (!S_ISREG(sides[SIDE_AFTER].mode) || sides[SIDE_AFTER].content_step != index)
		return 0;
	OWNED(host_fd) parent = {TRY(disk_open_parent(planning->survey->store->layer.number, change->path))};
	return host_call(SYS_linkat, parent.number, disk_last_name(change->path), planning->folder.number,
	                 plan_content_name(SIDE_AFTER, index).text, 0);
}

/* `culprit` is left at the path that a failure is about. */
static int plan_write(struct planning *planning, const char **culprit)
{
	const struct survey *survey = planning->survey;
	const struct store *store = survey->store;
	struct plan *plan = &planning->plan;
	const struct store_name name = store_plan_name(store->record.generation);
	TRY(host_call(SYS_mkdirat, store->folder.number, name.text, S_IRWXU));
	planning->folder.number = TRY(disk_open_folder(store->folder.number, name.text));
	plan->steps = memory_array(survey->count + 1, sizeof *plan->steps);
	planning->changes = memory_array(survey->count + 1, sizeof(struct change *));
	if (!plan->steps || !planning->changes)
		return -ENOMEM;
	host_random(&plan->tag, sizeof plan->tag);

	for (size_t i = 0; i < survey->count; i++) {
		*culprit = survey->changes[i]->path;
		if (change_needs_step(survey->changes[i]))
			TRY(step_add(planning, survey->changes[i]));
	}
	for (enum side side = SIDE_BEFORE; side < SIDE_COUNT; side++)
		TRY(links_join(planning, side));
	for (uint32_t i = 0; i < plan->step_count; i++) {
		*culprit = plan->steps[i].path;
		TRY(contents_keep(planning, i));
	}
	*culprit = "the changes";
	TRY(format_store(planning->folder.number, PLAN_LIST_NAME, plan_encode, plan));
	return disk_flush(planning->folder.number);
}

int planning_write(const struct survey *survey)
{
	OWNED(planning) planning = {.survey = survey, .folder = {-1}};
	const char *culprit = "the changes";
	const int error = plan_write(&planning, &culprit);
	if (error == -ECANCELED)
		log_line("%s has just changed on the host", culprit);
	else if (error < 0)
		log_line("cannot keep a copy of %s in %s: %s", culprit, survey->store->path,
		         error_text(error));
	return error;
}
