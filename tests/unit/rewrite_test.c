/* Instruction lengths, and which call sites may be patched. */
#include <string.h>

#include "base/containers.h"
#include "sentry/rewrite/x86_64/decode.h"
#include "sentry/rewrite/x86_64/patch.h"
#include "tests/unit/unit.h"

#define LITERAL(string)                                                                                      \
	{                                                                                                    \
		(const uint8_t *)(string), sizeof(string) - 1                                                \
	}
#define PAGE 0x400000
#define SITE (PAGE + 0x100)
#define PUSH_RAX 0x50

static void test_lengths(UNUSED void **state)
{
	const struct bytes instructions[] = {
	        LITERAL("\x0f\x05"),                           /* syscall */
	        LITERAL("\x66\xb8\x01\x02"),                   /* mov $, %ax */
	        LITERAL("\x48\xb8\1\2\3\4\5\6\7\x08"),         /* movabs */
	        LITERAL("\xc7\x44\x24\xb8\1\2\3\4"),           /* movl $, -0x48(%rsp) */
	        LITERAL("\x64\x8b\x04\x25\x18\0\0\0"),         /* mov %fs:0x18, %eax */
	        LITERAL("\xf6\x05\1\2\3\4\5"),                 /* testb $, (%rip) */
	        LITERAL("\xf7\xd8"),                           /* neg */
	        LITERAL("\x66\x0f\x3a\x0f\xc1\x08"),           /* palignr */
	        LITERAL("\xc5\xf8\x77"),                       /* vzeroupper */
	        LITERAL("\xc4\xe3\x7d\x18\xc1\x01"),           /* vinsertf128 */
	        LITERAL("\x62\xf1\x7c\x48\x10\x47\x01"),       /* vmovups 64(%rdi), %zmm0 */
	        LITERAL("\x66\x66\x2e\x0f\x1f\x84\0\0\0\0\0"), /* nop */
	};
	for (size_t i = 0; i < ARRAY_SIZE(instructions); i++) {
		struct bytes code = instructions[i];
		assert_int_equal(instruction_length(code), code.length);
		code.length--;
		assert_int_equal(instruction_length(code), -ENOTSUP);
	}

	uint8_t prefixes[32];
	memset(prefixes, 0x66, sizeof prefixes);
	assert_int_equal(instruction_length((struct bytes){prefixes, sizeof prefixes}) < 0, true);
	assert_int_equal(instruction_length((struct bytes)LITERAL("\x06")), -EILSEQ);
}

/* Plans for syscall 39 with this code around it. */
static int plan(struct bytes before, struct bytes after, struct patch *patch)
{
	uint8_t page[4096];
	memset(page, PUSH_RAX, sizeof page);
	uint8_t *site = page + (SITE - PAGE);
	memcpy(site - before.length, before.data, before.length);
	site[0] = 0x0f;
	site[1] = 0x05;
	memcpy(site + SYSCALL_BYTES, after.data, after.length);
	return patch_plan((struct bytes){page, sizeof page}, PAGE, SITE, 39, patch);
}

#define PLAN(before, after, patch) plan((struct bytes)LITERAL(before), (struct bytes)LITERAL(after), patch)

static void test_only_a_true_mov_is_replaced(UNUSED void **state)
{
	struct patch patch;
	assert_int_equal(PLAN("\xb8\x27\0\0\0", "\xc3", &patch), 0);
	assert_true(patch.moves_number);
	assert_int_equal(patch.edits[0].address, SITE - 5);
	assert_int_equal(patch.edits[1].length, 0);

	assert_int_equal(PLAN("\xb8\x28\0\0\0", "\xc3", &patch), -ENOTSUP);             /* another number */
	assert_int_equal(PLAN("\x41\xb8\x27\0\0\0", "\xc3", &patch), -ENOTSUP);         /* into r8d */
	assert_int_equal(PLAN("\xc7\x44\x24\xb8\x27\0\0\0", "\xc3", &patch), -ENOTSUP); /* onto the stack */
}

static void test_only_dead_padding_is_used(UNUSED void **state)
{
	struct patch patch;
	assert_int_equal(PLAN("\x31\xc0", "\xc3\x0f\x1f\x44\0\0", &patch), 0);
	assert_false(patch.moves_number);
	assert_int_equal(patch.edits[0].address, SITE + 3);
	assert_memory_equal(patch.edits[1].after, "\xeb\x01", 2);

	assert_int_equal(PLAN("\x31\xc0", "\x50\x0f\x1f\x44\0\0", &patch), -ENOTSUP); /* it is run through */
	assert_int_equal(PLAN("\x31\xc0", "\x50\xc3\x0f\x1f\x40\0", &patch), -ENOTSUP); /* too short */
	assert_int_equal(PLAN("\x31\xc0", "\xc3\x66\x0f\x1f\x44\0\0", &patch),
	                 -ENOTSUP); /* it aligns nothing */
}

static void test_a_thread_steps_back_out_of_a_trampoline(UNUSED void **state)
{
	struct patch patch;
	uint8_t code[TRAMPOLINE_BYTES];
	assert_int_equal(PLAN("\xb8\x27\0\0\0", "\xc3", &patch), 0);
	patch_aim(&patch, 0x300000, 0x7fffe0000000, code);

	struct registers registers = {.rip = 0x300000};
	assert_true(patch_step_back(&patch, &registers));
	assert_true(registers.rip == SITE && registers.rax == 39);
	registers.rip = SITE - 5;
	assert_false(patch_step_back(&patch, &registers));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(test_lengths),
	        cmocka_unit_test(test_only_a_true_mov_is_replaced),
	        cmocka_unit_test(test_only_dead_padding_is_used),
	        cmocka_unit_test(test_a_thread_steps_back_out_of_a_trampoline),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
