/* Git's settings: reading, checking and masking them. */
#include <string.h>

#include "base/memory.h"
#include "gofer/rules/git_config.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED uint8_t *masked = memory_alloc(size + 1);
	CHECK(masked);
	if (size)
		memcpy(masked, data, size);
	git_config_mask(masked, size);

	const bool is_harmless = git_config_is_harmless((struct bytes){data, size});
	struct git_config_reader reader = {.rest = {data, size}};
	struct git_setting setting;
	for (int result; (result = git_config_next(&reader, &setting)) != 0;) {
		char value[64];
		CHECK(!is_harmless || result > 0);
		if (result > 0 && git_value_decode(setting.value, value, sizeof value) == 0)
			CHECK(strlen(value) <= setting.value.length);
	}
	return 0;
}
