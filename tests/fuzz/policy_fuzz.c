/* A policy's text, as far as the list of options. */
#include "launcher/policy/policy.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(string_pool) pool = {0};
	OWNED(option_uses) uses = {0};
	if (size == 0 || policy_parse("fuzz.yaml", (struct bytes){data, size}, &pool, &uses) < 0)
		return 0;
	for (uint32_t i = 0; i < uses.count; i++) {
		const struct option_use *use = &uses.each[i];
		CHECK(use->is_from_policy && !use->option->is_flag_only);
		CHECK(use->option->value_form ? use->value && use->value[0] : !use->value);
	}
	return 0;
}
