#include <string.h>

#include "sentry/loader/elf.h"
#include "sentry/loader/script.h"
#include "tests/unit/unit.h"

static void expect_line(const char *head, const char *interpreter, const char *argument)
{
	struct script_line line;
	assert_int_equal(script_line_decode(bytes_of_string(head), &line), 0);
	assert_string_equal(line.interpreter, interpreter);
	assert_string_equal(line.argument, argument);
}

static void script_lines_split_at_the_first_blank(UNUSED void **state)
{
	expect_line("#!/bin/sh", "/bin/sh", "");
	expect_line("#! /bin/sh \t\n-e", "/bin/sh", "");
	expect_line("#!env\t -S a  b \n", "env", "-S a  b");
	struct script_line line;
	assert_int_equal(script_line_decode(bytes_of_string("#"), &line), -ENOEXEC);
	assert_int_equal(script_line_decode(bytes_of_string("#! \nsh"), &line), -ENOEXEC);
}

static void only_an_argument_may_be_cut_short(UNUSED void **state)
{
	char head[2 * SCRIPT_LINE_BYTES] = "#!";
	memset(head + 2, 'x', sizeof head - 3);
	struct script_line line;
	assert_int_equal(script_line_decode(bytes_of_string(head), &line), -ENOEXEC);
	head[SCRIPT_LINE_BYTES - 1] = ' ';
	assert_int_equal(script_line_decode(bytes_of_string(head), &line), 0);
	assert_int_equal(strlen(line.interpreter), SCRIPT_LINE_BYTES - 3);
	head[3] = ' ';
	assert_int_equal(script_line_decode(bytes_of_string(head), &line), 0);
	assert_int_equal(strlen(line.argument), SCRIPT_LINE_BYTES - 5);
}

static void segments_add_up(UNUSED void **state)
{
	const struct lx_elf_header header = {.segments_offset = 64, .segment_count = 2};
	const struct lx_elf_segment segments[] = {
	        {.type = LX_PT_LOAD,
	         .address = 0x1000,
	         .file_size = 0x200,
	         .memory_size = 0x200,
	         .alignment = 0x200000},
	        {.type = LX_PT_LOAD,
	         .offset = 0x1010,
	         .address = 0x5010,
	         .memory_size = 0x1000,
	         .alignment = 0x300000},
	};
	struct elf_summary summary;
	assert_int_equal(elf_summarise(&header, segments, &summary), 0);
	assert_int_equal(summary.start, 0x1000);
	assert_int_equal(summary.end, 0x7000);
	assert_int_equal(summary.alignment, 0x200000);
	assert_int_equal(summary.segment_table_address, 0x1040);
}

static void segments_that_cannot_be_mapped_are_refused(UNUSED void **state)
{
	const struct lx_elf_header header = {.segment_count = 1};
	const struct lx_elf_segment segments[] = {
	        {.type = LX_PT_LOAD},
	        {.type = LX_PT_LOAD, .file_size = 2, .memory_size = 1},
	        {.type = LX_PT_LOAD, .offset = 1, .file_size = 1, .memory_size = 1},
	        {.type = LX_PT_LOAD, .address = UINT64_MAX - 0xfff, .memory_size = 0x2000},
	        {.type = LX_PT_LOAD, .address = 0x2000, .memory_size = UINT64_MAX - 0xfff},
	        {.type = LX_PT_LOAD,
	         .offset = UINT64_MAX - 0xfff,
	         .file_size = 0x2000,
	         .memory_size = 0x2000},
	};
	for (size_t i = 0; i < sizeof segments / sizeof segments[0]; i++)
		assert_int_equal(elf_summarise(&header, &segments[i], &(struct elf_summary){0}), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(script_lines_split_at_the_first_blank),
	        cmocka_unit_test(only_an_argument_may_be_cut_short),
	        cmocka_unit_test(segments_add_up),
	        cmocka_unit_test(segments_that_cannot_be_mapped_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
