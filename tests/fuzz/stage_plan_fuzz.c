/* A plan that decodes can be searched, and none of its paths climbs. */
#include <string.h>

#include "base/owned.h"
#include "launcher/stage/plan.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(plan) plan = {0};
	if (plan_decode((struct bytes){data, size}, &plan) < 0)
		return 0;
	for (uint32_t i = 0; i < plan.step_count; i++)
		CHECK(plan_has_path(&plan, plan.steps[i].path) && !strstr(plan.steps[i].path, "/../"));
	return 0;
}
