/* What the two steps of loading share. */
#pragma once

#include "sentry/loader/elf.h"
#include "sentry/loader/loader.h"
#include "sentry/loader/strings.h"

struct elf_file {
	struct file *file; /* NULL for an interpreter that there is not */
	struct lx_elf_header header;
	struct lx_elf_segment *segments;
	struct elf_summary summary;
};

struct program {
	struct elf_file main;
	struct elf_file interpreter;
	struct string_list arguments;
	struct string_list environment;
	uint64_t budget_bytes; /* what is left for more strings */
	struct text path;      /* as it was asked for: AT_EXECFN */
	bool path_is_lost;     /* it goes through a descriptor that exec closes */
	bool is_readable;
};
