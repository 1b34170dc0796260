#include "launcher/stage/baseline.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "gofer/rpc/layer.h"

#define MAX_NOTES_BYTES (256 * MIB)
#define LEAST_NOTE_BYTES (sizeof(uint64_t) + sizeof(uint32_t))
/* The Sentry tells the host's mounts apart by the bits above these. */
#define INODE_NUMBER_MASK ((1ULL << 40) - 1)
/* FAT keeps times in steps of this many seconds, and other old filesystems of one. */
#define COARSEST_TIME_STEP_S 2
#define CLOCK_PAUSE_US 250
#define MAX_CLOCK_PAUSES 1000

static int note_compare(const void *a, const void *b)
{
	return strcmp(((const struct covered_note *)a)->name, ((const struct covered_note *)b)->name);
}

void covered_notes_decode(struct covered_notes *notes, struct bytes stored)
{
	notes->each = memory_array(stored.length / LEAST_NOTE_BYTES + 1, sizeof *notes->each);
	if (!notes->each)
		return;
	struct reader reader = reader_over(stored);
	struct covered_note note;
	while (reader_u64(&reader, &note.inode) == 0 && reader_string(&reader, &note.name) == 0)
		notes->each[notes->count++] = note;
	qsort(notes->each, notes->count, sizeof *notes->each, note_compare);
}

void covered_notes_load(struct covered_notes *notes, int layer_folder)
{
	if (disk_load(layer_folder, LAYER_COVERED_NAME, MAX_NOTES_BYTES, &notes->stored) == 0)
		covered_notes_decode(notes, (struct bytes){notes->stored.data, notes->stored.length});
}

void covered_notes_cleanup(struct covered_notes *notes)
{
	disk_bytes_cleanup(&notes->stored);
	memory_free(notes->each);
}

static bool note_contradicts(const struct covered_notes *notes, const struct change *change)
{
	if (notes->count == 0)
		return false;
	const struct covered_note *note =
	        bsearch(&(struct covered_note){.name = disk_last_name(change->path)}, notes->each,
	                notes->count, sizeof *notes->each, note_compare);
	return note && (!change->host.st_mode || (note->inode ^ change->host.st_ino) & INODE_NUMBER_MASK);
}

static bool was_touched_since(const struct stat *host, struct timespec start)
{
	if (host->st_ctim.tv_nsec == 0)
		return host->st_ctim.tv_sec > start.tv_sec - COARSEST_TIME_STEP_S;
	return format_time_compare(host->st_ctim, start) > 0;
}

static bool was_changed_during_run(const struct stage_record *record, const struct change *change)
{
	if (!change->host.st_mode)
		return false;
	/* Any new name touches a folder. That matters only if the stage changes the folder itself. */
	if (S_ISDIR(change->host.st_mode) && change->host.st_mode == change->staged.st_mode)
		return false;
	return was_touched_since(&change->host, record->run_start);
}

struct baseline baseline_of(const char *path, const struct stat *host)
{
	return (struct baseline){.path = path,
	                         .state = host->st_mode ? BASELINE_SEEN : BASELINE_ABSENT,
	                         .mode = host->st_mode,
	                         .inode = host->st_ino,
	                         .size_bytes = host->st_size,
	                         .modify_time = host->st_mtim,
	                         .change_time = host->st_ctim};
}

void baseline_find(const struct stage_record *record, const struct covered_notes *notes,
                   struct change *change)
{
	const struct baseline *recorded = stage_record_find_baseline(record, change->path);
	change->baseline =
	        recorded ? *recorded : (struct baseline){.path = change->path, .state = BASELINE_ABSENT};
	if (record->phase != STAGE_RUNNING)
		return;

	const bool is_in_swapped_folder =
	        change->parent && change->parent->was_swapped && change->host.st_mode;
	change->was_swapped = is_in_swapped_folder || note_contradicts(notes, change);
	if (recorded)
		return;
	change->baseline = baseline_of(change->path, &change->host);
	if (change->was_swapped || was_changed_during_run(record, change))
		change->baseline.state = BASELINE_CHANGED;
}

bool baseline_holds(const struct baseline *baseline, const struct stat *host)
{
	if (baseline->state != BASELINE_SEEN)
		return baseline->state == BASELINE_ABSENT && !host->st_mode;
	if (baseline->mode != host->st_mode)
		return false;
	return S_ISDIR(host->st_mode) ||
	       (baseline->inode == host->st_ino && baseline->size_bytes == (uint64_t)host->st_size &&
	        format_time_compare(baseline->modify_time, host->st_mtim) == 0 &&
	        format_time_compare(baseline->change_time, host->st_ctim) == 0);
}

/* Files are stamped by a clock that lags by up to a tick, so this waits until that has passed the time. */
struct timespec baseline_start_time(void)
{
	struct timespec start;
	struct timespec lagging;
	clock_gettime(CLOCK_REALTIME, &start);
	for (unsigned i = 0; i < MAX_CLOCK_PAUSES; i++) {
		clock_gettime(CLOCK_REALTIME_COARSE, &lagging);
		if (format_time_compare(lagging, start) > 0)
			return start;
		usleep(CLOCK_PAUSE_US);
	}
	/* The clock has been set back. */
	return lagging;
}
