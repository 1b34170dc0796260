/* A program's headers. Every loadable segment lies within the summary, and can be mapped from the file. */
#include <string.h>

#include "abi/fs.h"
#include "abi/types.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/loader/elf.h"
#include "tests/fuzz/fuzz.h"

static void loadable_check(const struct lx_elf_segment *segment, const struct elf_summary *summary)
{
	uint64_t end;
	CHECK(!add_overflows(segment->offset, segment->file_size, &end) && end < INT64_MAX);
	CHECK(!add_overflows(segment->address, segment->memory_size, &end));
	CHECK(segment->address >= summary->start && end <= summary->end);
	CHECK(segment->file_size <= segment->memory_size);
	CHECK(!segment->file_size || segment->address % LX_PAGE_SIZE == segment->offset % LX_PAGE_SIZE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct lx_elf_header header;
	if (elf_header_decode((struct bytes){data, size}, &header) < 0)
		return 0;
	const size_t table_bytes = header.segment_count * sizeof(struct lx_elf_segment);
	CHECK(table_bytes <= ELF_MAX_SEGMENT_TABLE_BYTES);
	if (header.segments_offset + table_bytes > size)
		return 0;
	SCOPED struct lx_elf_segment *segments = memory_alloc(table_bytes);
	CHECK(segments);
	memcpy(segments, data + header.segments_offset, table_bytes);

	struct elf_summary summary;
	if (elf_summarise(&header, segments, &summary) < 0)
		return 0;
	CHECK(summary.start < summary.end && (summary.start | summary.end) % LX_PAGE_SIZE == 0);
	CHECK(summary.alignment >= LX_PAGE_SIZE && __builtin_popcountll(summary.alignment) == 1);
	CHECK(summary.code_start <= summary.code_end && summary.code_end <= summary.end);
	CHECK(summary.interpreter_size <= LX_PATH_MAX);
	for (size_t i = 0; i < header.segment_count; i++)
		if (segments[i].type == LX_PT_LOAD)
			loadable_check(&segments[i], &summary);
	return 0;
}
