#include "sentry/loader/elf.h"

#include <string.h>

#include "abi/fs.h"
#include "abi/types.h"
#include "base/math.h"
#include "sentry/loader/x86_64/machine.h"

/* Far above any address or file size, and far enough below overflow for sums of two. */
#define LARGEST_EXTENT (1ULL << 60)

int elf_header_decode(struct bytes head, struct lx_elf_header *out)
{
	struct lx_elf_header header;
	if (head.length < sizeof header)
		return -ENOEXEC;
	memcpy(&header, head.data, sizeof header);

	if (memcmp(header.identification, LX_ELF_MAGIC, strlen(LX_ELF_MAGIC)) != 0 ||
	    (header.type != LX_ET_EXEC && header.type != LX_ET_DYN) || header.machine != MACHINE_ELF_NUMBER)
		return -ENOEXEC;
	if (header.segment_size != sizeof(struct lx_elf_segment) || header.segment_count == 0 ||
	    header.segment_count > ELF_MAX_SEGMENT_TABLE_BYTES / sizeof(struct lx_elf_segment) ||
	    header.segments_offset > LARGEST_EXTENT)
		return -ENOEXEC;
	*out = header;
	return 0;
}

static int add_loadable(struct elf_summary *summary, const struct lx_elf_header *header,
                        const struct lx_elf_segment *segment)
{
	if (segment->address > LARGEST_EXTENT || segment->memory_size > LARGEST_EXTENT ||
	    segment->offset > LARGEST_EXTENT || segment->file_size > segment->memory_size)
		return -EINVAL;
	if (segment->file_size > 0 && !is_aligned(segment->address - segment->offset, LX_PAGE_SIZE))
		return -EINVAL;

	summary->start = MIN(summary->start, align_down(segment->address, LX_PAGE_SIZE));
	summary->end = MAX(summary->end, align_up(segment->address + segment->memory_size, LX_PAGE_SIZE));
	if (is_aligned(segment->alignment, segment->alignment))
		summary->alignment = MAX(summary->alignment, segment->alignment);
	if (header->segments_offset >= segment->offset &&
	    header->segments_offset - segment->offset < segment->file_size)
		summary->segment_table_address =
		        segment->address + (header->segments_offset - segment->offset);

	const uint64_t file_end = segment->address + segment->file_size;
	if (segment->flags & LX_PF_X) {
		summary->code_start = MIN(summary->code_start, segment->address);
		summary->code_end = MAX(summary->code_end, file_end);
	}
	summary->data_start = MAX(summary->data_start, segment->address);
	summary->data_end = MAX(summary->data_end, file_end);
	return 0;
}

int elf_summarise(const struct lx_elf_header *header, const struct lx_elf_segment *segments,
                  struct elf_summary *out)
{
	struct elf_summary summary = {
	        .start = UINT64_MAX, .code_start = UINT64_MAX, .alignment = LX_PAGE_SIZE};
	for (size_t i = 0; i < header->segment_count; i++) {
		const struct lx_elf_segment *segment = &segments[i];
		if (segment->type == LX_PT_LOAD) {
			TRY(add_loadable(&summary, header, segment));
		} else if (segment->type == LX_PT_GNU_STACK) {
			summary.executable_stack = (segment->flags & LX_PF_X) != 0;
		} else if (segment->type == LX_PT_INTERP && summary.interpreter_size == 0) {
			if (segment->file_size < 2 || segment->file_size > LX_PATH_MAX ||
			    segment->offset > LARGEST_EXTENT)
				return -ENOEXEC;
			summary.interpreter_offset = segment->offset;
			summary.interpreter_size = segment->file_size;
		}
	}
	if (summary.start >= summary.end)
		return -EINVAL;
	summary.code_start = MIN(summary.code_start, summary.code_end);
	*out = summary;
	return 0;
}
