#include "sentry/kernel/core_dump.h"

#include <string.h>

#include "abi/elf.h"
#include "abi/mman.h"
#include "abi/process.h"
#include "abi/x86_64/core.h"
#include "base/fiber.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/kernel/x86_64/core_notes.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/mm.h"
#include "sentry/vfs/file.h"

#define CORE_NAME "core"
#define CORE_MODE 0600
/* Bounds the time that a crash can take, since untouched pages cannot be told from others but by reading. */
#define CORE_MAX_BYTES (4 * GIB)
#define CORE_MAX_SEGMENTS (UINT16_MAX - 1)
#define YIELD_INTERVAL_BYTES MIB

struct core_file {
	struct task *task;
	struct file *file;
	uint64_t room_bytes; /* what RLIMIT_CORE still allows; holes are free */
};

/* Fails with -EFBIG, and leaves the file cut short, at the limit. */
static int core_write(struct core_file *core, uint64_t offset, void *data, size_t length)
{
	if (length > core->room_bytes)
		return -EFBIG;
	core->room_bytes -= length;
	struct io io = io_over_kernel(core->task, data, length);
	int64_t position = offset;
	return TRY(file_write(core->file, &io, &position)) == (long)length ? 0 : -ENOSPC;
}

static uint64_t bytes_to_dump(const struct region_info *region)
{
	if (!(region->protection & LX_PROT_READ) || (region->shared && region->file))
		return 0;
	if (!region->file || (region->protection & LX_PROT_WRITE))
		return region->end - region->start;
	/* The header names the build. Read-only data past the start may have been relocated. */
	if (region->offset == 0)
		return LX_PAGE_SIZE;
	return region->protection & LX_PROT_EXEC ? 0 : region->end - region->start;
}

static struct lx_elf_segment segment_for(const struct region_info *region, uint64_t offset)
{
	return (struct lx_elf_segment){
	        .type = LX_PT_LOAD,
	        .flags = (region->protection & LX_PROT_READ ? LX_PF_R : 0) |
	                 (region->protection & LX_PROT_WRITE ? LX_PF_W : 0) |
	                 (region->protection & LX_PROT_EXEC ? LX_PF_X : 0),
	        .offset = offset,
	        .address = region->start,
	        .file_size = bytes_to_dump(region),
	        .memory_size = region->end - region->start,
	        .alignment = LX_PAGE_SIZE,
	};
}

static size_t count_segments(struct mm *mm)
{
	size_t count = 1;
	for (struct region_info region = {0};
	     count < CORE_MAX_SEGMENTS && mm_region_after(mm, region.end, &region);)
		count++;
	return count;
}

/* The notes come first, right after the table. */
static void lay_out_segments(struct mm *mm, size_t notes_bytes, struct lx_elf_segment *segments, size_t count)
{
	uint64_t offset = sizeof(struct lx_elf_header) + count * sizeof *segments;
	segments[0] = (struct lx_elf_segment){.type = LX_PT_NOTE,
	                                      .offset = offset,
	                                      .file_size = notes_bytes,
	                                      .alignment = LX_NOTE_ALIGNMENT};
	offset = align_up(offset + notes_bytes, LX_PAGE_SIZE);
	struct region_info region = {0};
	for (size_t i = 1; i < count && mm_region_after(mm, region.end, &region); i++) {
		segments[i] = segment_for(&region, offset);
		offset += segments[i].file_size;
	}
}

/* Pages of zeros become holes, but for the last, which gives the file its length. */
static int write_segment(struct core_file *core, const struct lx_elf_segment *segment)
{
	static const uint8_t zeros[LX_PAGE_SIZE];
	for (uint64_t done = 0; done < segment->file_size; done += LX_PAGE_SIZE) {
		if (is_aligned(done, YIELD_INTERVAL_BYTES))
			fiber_yield();
		if (core->task->killed || segment->offset + done >= CORE_MAX_BYTES)
			return -EINTR;
		uint8_t page[LX_PAGE_SIZE];
		if (copy_in(core->task, page, GUEST_ADDR(segment->address + done), sizeof page) < 0)
			memset(page, 0, sizeof page);
		if (done + LX_PAGE_SIZE == segment->file_size || memcmp(page, zeros, sizeof page) != 0)
			TRY(core_write(core, segment->offset + done, page, sizeof page));
	}
	return 0;
}

static int write_core(struct core_file *core, const struct text *notes)
{
	const size_t count = count_segments(core->task->mm);
	SCOPED struct lx_elf_segment *segments = memory_array(count, sizeof *segments);
	if (!segments)
		return -ENOMEM;
	lay_out_segments(core->task->mm, notes->length, segments, count);

	struct lx_elf_header header = {
	        .identification = LX_CORE_IDENTIFICATION,
	        .type = LX_CORE_TYPE,
	        .machine = LX_CORE_MACHINE,
	        .version = LX_CORE_VERSION,
	        .segments_offset = sizeof header,
	        .header_size = sizeof header,
	        .segment_size = sizeof *segments,
	        .segment_count = count,
	};
	TRY(core_write(core, 0, &header, sizeof header));
	TRY(core_write(core, sizeof header, segments, count * sizeof *segments));
	TRY(core_write(core, segments[0].offset, notes->data, notes->length));
	for (size_t i = 1; i < count; i++)
		TRY(write_segment(core, &segments[i]));
	return 0;
}

/* As on Linux, a file that was cut short still counts as dumped. */
static int dump_core(struct task *task, const struct lx_siginfo *cause)
{
	const uint64_t limit_bytes = task_limit(task, LX_RLIMIT_CORE);
	if (limit_bytes < LX_PAGE_SIZE || !task->process->attributes.dumpable)
		return -EPERM;
	OWNED(text) notes = {0};
	core_notes_append(&notes, task, cause);
	TRY(text_status(&notes));
	TRY(task_end_siblings(task, cause->number));

	/* Always a new file, so that no link can lead the dump elsewhere. */
	IGNORE(path_remove(task, LX_AT_FDCWD, CORE_NAME, 0));
	OWNED(file) *file = NULL;
	TRY(path_open(task, LX_AT_FDCWD, CORE_NAME, LX_O_WRONLY | LX_O_CREAT | LX_O_EXCL, CORE_MODE, &file));
	IGNORE(write_core(&(struct core_file){task, file, limit_bytes}, &notes));
	return 0;
}

void task_die_with_core(struct task *task, const struct lx_siginfo *cause)
{
	const bool has_dumped = dump_core(task, cause) == 0;
	if (!task->killed)
		process_kill(task->process, cause->number | (has_dumped ? LX_STATUS_DUMPED : 0));
}
