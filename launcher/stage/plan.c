#include "launcher/stage/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/owned.h"

struct plan_name plan_content_name(enum side side, uint32_t step)
{
	struct plan_name name;
	snprintf(name.text, sizeof name.text, "%s-%u", side == SIDE_BEFORE ? "before" : "after", step);
	return name;
}

static void file_encode(struct writer *writer, const struct planned_file *file)
{
	writer_u32(writer, file->mode);
	writer_u32(writer, file->user);
	writer_u32(writer, file->group);
	format_time_encode(writer, file->modify_time);
	writer_u32(writer, file->content_step);
	writer_string(writer, file->target);
}

void plan_encode(const void *source, struct writer *writer)
{
	const struct plan *plan = source;
	format_header_encode(writer);
	writer_u64(writer, plan->tag);
	writer_u32(writer, plan->step_count);
	for (uint32_t i = 0; i < plan->step_count; i++) {
		writer_string(writer, plan->steps[i].path);
		writer_u32(writer, plan->steps[i].anchor_length);
		for (enum side side = SIDE_BEFORE; side < SIDE_COUNT; side++)
			file_encode(writer, &plan->steps[i].sides[side]);
	}
}

static int file_decode(struct reader *reader, uint32_t step, struct planned_file *file)
{
	TRY(reader_u32(reader, &file->mode));
	TRY(reader_u32(reader, &file->user));
	TRY(reader_u32(reader, &file->group));
	TRY(format_time_decode(reader, &file->modify_time));
	TRY(reader_u32(reader, &file->content_step));
	TRY(reader_string(reader, &file->target));
	return file->content_step > step || S_ISCHR(file->mode) || S_ISBLK(file->mode) ? -EBADMSG : 0;
}

static int step_decode(struct reader *reader, uint32_t index, struct plan_step *step)
{
	TRY(format_path_decode(reader, &step->path));
	TRY(reader_u32(reader, &step->anchor_length));
	if (step->anchor_length >= strlen(step->path) || step->path[step->anchor_length] != '/')
		return -EBADMSG;
	for (enum side side = SIDE_BEFORE; side < SIDE_COUNT; side++)
		TRY(file_decode(reader, index, &step->sides[side]));
	return 0;
}

static int step_compare(const void *a, const void *b)
{
	return format_path_compare(((const struct plan_step *)a)->path, ((const struct plan_step *)b)->path);
}

int plan_decode(struct bytes stored, struct plan *plan)
{
	struct reader reader = reader_over(stored);
	TRY(format_header_decode(&reader));
	TRY(reader_u64(&reader, &plan->tag));
	TRY(format_count_decode(&reader, STAGE_MAX_PATHS, &plan->step_count));
	plan->steps = memory_array(plan->step_count + 1, sizeof *plan->steps);
	if (!plan->steps)
		return -ENOMEM;
	for (uint32_t i = 0; i < plan->step_count; i++) {
		TRY(step_decode(&reader, i, &plan->steps[i]));
		if (i > 0 && step_compare(&plan->steps[i - 1], &plan->steps[i]) >= 0)
			return -EBADMSG;
	}
	return reader_expect_end(&reader);
}

void plan_cleanup(struct plan *plan)
{
	memory_free(TAKE(plan->steps));
	plan->step_count = 0;
}

bool plan_has_path(const struct plan *plan, const char *path)
{
	return bsearch(&(struct plan_step){.path = path}, plan->steps, plan->step_count, sizeof *plan->steps,
	               step_compare);
}
