/* Decoding the headers of an ELF file, all of which are distrusted. These functions are pure. */
#pragma once

#include <stdbool.h>

#include "abi/elf.h"
#include "base/bytes.h"

#define ELF_MAX_SEGMENT_TABLE_BYTES 65536

/* What a file's segments add up to. Addresses are the file's own, before any bias. */
struct elf_summary {
	uint64_t start; /* of the pages that loadable segments touch */
	uint64_t end;
	uint64_t alignment;
	uint64_t segment_table_address;
	uint64_t code_start, code_end;
	uint64_t data_start, data_end;
	uint64_t interpreter_offset;
	uint64_t interpreter_size; /* with its NUL; 0 if there is none */
	bool executable_stack;
};

/* From the start of a file. -ENOEXEC unless it is a program for this machine, with a segment table. */
MUST_CHECK int elf_header_decode(struct bytes head, struct lx_elf_header *out);

/*
 * `segments` has header->segment_count entries. On success no address or offset of a loadable segment
 * overflows, even when rounded up to a page, and each can be mapped from the file.
 */
MUST_CHECK int elf_summarise(const struct lx_elf_header *header, const struct lx_elf_segment *segments,
                             struct elf_summary *out);
