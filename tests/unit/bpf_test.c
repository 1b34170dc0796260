#include <stdbool.h>

#include "base/containers.h"
#include "sentry/security/bpf.h"
#include "tests/unit/unit.h"

static const struct lx_seccomp_data data = {.number = 12};

static uint32_t calculate(uint16_t operation, uint32_t x)
{
	const struct lx_bpf_instruction program[] = {
	        {.code = LX_BPF_LOAD_DATA},
	        {.code = LX_BPF_LOAD_X_CONSTANT, .constant = x},
	        {.code = operation | LX_BPF_SOURCE_X},
	        {.code = LX_BPF_RETURN_A},
	};
	assert_int_equal(bpf_check(program, ARRAY_SIZE(program)), 0);
	return bpf_run(program, &data);
}

static void arithmetic_is_defined_for_every_operand(UNUSED void **state)
{
	assert_int_equal(calculate(LX_BPF_ADD, UINT32_MAX), 11);
	assert_int_equal(calculate(LX_BPF_SUBTRACT, 13), UINT32_MAX);
	assert_int_equal(calculate(LX_BPF_MULTIPLY, 3), 36);
	assert_int_equal(calculate(LX_BPF_DIVIDE, 5), 2);
	assert_int_equal(calculate(LX_BPF_DIVIDE, 0), 0);
	assert_int_equal(calculate(LX_BPF_AND, 6), 4);
	assert_int_equal(calculate(LX_BPF_XOR, 6), 10);
	assert_int_equal(calculate(LX_BPF_SHIFT_LEFT, 33), 24);
	assert_int_equal(calculate(LX_BPF_SHIFT_RIGHT, 34), 3);
}

static void word_must_be_stored_on_every_path(UNUSED void **state)
{
	struct lx_bpf_instruction program[] = {
	        {.code = LX_BPF_JUMP_EQUAL},
	        {.code = LX_BPF_STORE, .constant = 5},
	        {.code = LX_BPF_LOAD_MEMORY, .constant = 5},
	        {.code = LX_BPF_RETURN_A},
	};
	assert_int_equal(bpf_check(program, ARRAY_SIZE(program)), 0);
	program[0].jump_if_false = 1;
	assert_int_equal(bpf_check(program, ARRAY_SIZE(program)), -EINVAL);
}

/* Under the sanitizers, this shows that nothing which passes the check leaves its bounds. */
static void every_accepted_instruction_runs(UNUSED void **state)
{
	const uint32_t constants[] = {0, 1, 15, 16, 32, 60, 64, UINT32_MAX};
	unsigned accepted_codes = 0;
	for (uint32_t code = 0; code <= UINT16_MAX; code++) {
		bool accepted = false;
		for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
			const struct lx_bpf_instruction program[] = {
			        {.code = LX_BPF_STORE},
			        {code, constants[i], constants[i], constants[i]},
			        {.code = LX_BPF_RETURN_A},
			};
			if (bpf_check(program, ARRAY_SIZE(program)) < 0)
				continue;
			accepted = true;
			bpf_run(program, &data);
		}
		accepted_codes += accepted;
	}
	/* Nine loads and stores, nineteen sums, nine jumps, two returns and two copies. */
	assert_int_equal(accepted_codes, 41);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(arithmetic_is_defined_for_every_operand),
	        cmocka_unit_test(word_must_be_stored_on_every_path),
	        cmocka_unit_test(every_accepted_instruction_runs),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
