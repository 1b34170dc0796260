#include "launcher/stage/record.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/owned.h"

static void baseline_encode(struct writer *writer, const struct baseline *baseline)
{
	writer_string(writer, baseline->path);
	writer_u8(writer, baseline->state);
	if (baseline->state != BASELINE_SEEN)
		return;
	writer_u32(writer, baseline->mode);
	writer_u64(writer, baseline->inode);
	writer_u64(writer, baseline->size_bytes);
	format_time_encode(writer, baseline->modify_time);
	format_time_encode(writer, baseline->change_time);
}

void stage_record_encode(const void *source, struct writer *writer)
{
	const struct stage_record *record = source;
	format_header_encode(writer);
	writer_u8(writer, record->phase);
	writer_u32(writer, record->generation);
	writer_u32(writer, record->applied_generation);
	format_time_encode(writer, record->run_start);
	writer_string(writer, record->home);
	guard_rules_encode(writer, &record->rules);
	writer_u32(writer, record->place_count);
	for (uint32_t i = 0; i < record->place_count; i++) {
		writer_string(writer, record->places[i].host_path);
		writer_string(writer, record->places[i].destination);
	}
	writer_u32(writer, record->baseline_count);
	for (uint32_t i = 0; i < record->baseline_count; i++)
		baseline_encode(writer, &record->baselines[i]);
}

static int baseline_decode(struct reader *reader, struct baseline *baseline)
{
	uint8_t state;
	TRY(format_path_decode(reader, &baseline->path));
	TRY(reader_u8(reader, &state));
	if (state >= BASELINE_STATE_COUNT)
		return -EBADMSG;
	baseline->state = state;
	if (state != BASELINE_SEEN)
		return 0;
	TRY(reader_u32(reader, &baseline->mode));
	TRY(reader_u64(reader, &baseline->inode));
	TRY(reader_u64(reader, &baseline->size_bytes));
	TRY(format_time_decode(reader, &baseline->modify_time));
	return format_time_decode(reader, &baseline->change_time);
}

static int baseline_compare(const void *a, const void *b)
{
	return format_path_compare(((const struct baseline *)a)->path, ((const struct baseline *)b)->path);
}

static int baselines_decode(struct reader *reader, struct stage_record *record)
{
	TRY(format_count_decode(reader, STAGE_MAX_PATHS, &record->baseline_count));
	record->baselines = memory_array(record->baseline_count + 1, sizeof *record->baselines);
	if (!record->baselines)
		return -ENOMEM;
	for (uint32_t i = 0; i < record->baseline_count; i++) {
		TRY(baseline_decode(reader, &record->baselines[i]));
		if (i > 0 && baseline_compare(&record->baselines[i - 1], &record->baselines[i]) >= 0)
			return -EBADMSG;
	}
	return 0;
}

int stage_record_decode(struct bytes stored, struct stage_record *record)
{
	struct reader reader = reader_over(stored);
	uint8_t phase;
	TRY(format_header_decode(&reader));
	TRY(reader_u8(&reader, &phase));
	TRY(reader_u32(&reader, &record->generation));
	TRY(reader_u32(&reader, &record->applied_generation));
	if (phase >= STAGE_PHASE_COUNT || record->generation == record->applied_generation)
		return -EBADMSG;
	record->phase = phase;
	TRY(format_time_decode(&reader, &record->run_start));
	TRY(reader_string(&reader, &record->home));
	TRY(guard_rules_decode(&reader, &record->rules));
	TRY(format_count_decode(&reader, STAGE_MAX_PLACES, &record->place_count));
	for (uint32_t i = 0; i < record->place_count; i++) {
		TRY(format_path_decode(&reader, &record->places[i].host_path));
		TRY(format_path_decode(&reader, &record->places[i].destination));
	}
	TRY(baselines_decode(&reader, record));
	return reader_expect_end(&reader);
}

void stage_record_cleanup(struct stage_record *record)
{
	memory_free(TAKE(record->baselines));
	record->baseline_count = 0;
}

int stage_record_add_place(struct stage_record *record, struct stage_place place)
{
	uint32_t kept = 0;
	for (uint32_t i = 0; i < record->place_count; i++)
		if (strcmp(record->places[i].host_path, place.host_path) != 0 ||
		    strcmp(record->places[i].destination, place.destination) != 0)
			record->places[kept++] = record->places[i];
	if (kept == STAGE_MAX_PLACES)
		return -E2BIG;
	record->places[kept] = place;
	record->place_count = kept + 1;
	return 0;
}

struct baseline *stage_record_find_baseline(const struct stage_record *record, const char *path)
{
	if (record->baseline_count == 0)
		return NULL;
	return bsearch(&(struct baseline){.path = path}, record->baselines, record->baseline_count,
	               sizeof *record->baselines, baseline_compare);
}
