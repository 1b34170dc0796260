/* A record that decodes can be searched. */
#include "base/owned.h"
#include "launcher/stage/record.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(stage_record) record = {0};
	if (stage_record_decode((struct bytes){data, size}, &record) < 0)
		return 0;
	for (uint32_t i = 0; i < record.baseline_count; i++)
		CHECK(stage_record_find_baseline(&record, record.baselines[i].path) == &record.baselines[i]);
	return 0;
}
