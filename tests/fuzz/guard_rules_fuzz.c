/* A stage's stored rules, followed by names to take through them. */
#include <string.h>

#include "gofer/rules/place.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct guard_settings settings;
	static struct rules rules;
	memset(&settings, 0, sizeof settings);
	memset(&rules, 0, sizeof rules);
	struct reader reader = reader_over((struct bytes){data, size});
	if (guard_rules_decode(&reader, &settings) < 0 || rules_compile(&settings, &rules) < 0)
		return 0;

	struct place folder = place_of_path(&rules, "/");
	for (const char *name; reader_string(&reader, &name) == 0;) {
		const struct place place = place_within(&rules, &folder, -1, name);
		/* Nothing beneath a hidden or sealed folder is free. */
		CHECK(!(folder.traits & (PLACE_HIDDEN | PLACE_SEALED) & ~place.traits));
		folder = place;
	}
	return 0;
}
