#include "launcher/named/record.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(string_pool) pool = {0};
	struct sandbox_record record;
	if (sandbox_record_parse((struct bytes){data, size}, &pool, &record) < 0)
		return 0;

	OWNED(text) text = {0};
	struct sandbox_record again;
	sandbox_record_format(&record, &text);
	CHECK(sandbox_record_parse(bytes_of_text(&text), &pool, &again) == 0);
	CHECK(again.supervisor == record.supervisor && again.started_seconds == record.started_seconds);
	return 0;
}
