#include <string.h>

#include "runsc-compat/cli/output.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/state/record.h"
#include "tests/fuzz/fuzz.h"

static void message_drop(UNUSED enum report_level level, UNUSED const char *message)
{
}

/* Whatever is read can be written and read again. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	report_init();
	report_divert(message_drop);
	OWNED(document) first = {0};
	struct record record;
	if (document_parse(&first, RECORD_FILE, (struct bytes){data, size}) < 0 ||
	    record_read(&first, &record) < 0)
		return 0;

	OWNED(json_object) *written = output_new_object();
	record_write(&record, written);
	OWNED(document) second = {0};
	struct record again;
	CHECK(document_parse(&second, RECORD_FILE, bytes_of_string(output_text(written, false))) == 0);
	CHECK(record_read(&second, &again) == 0);
	CHECK(strcmp(again.bundle, record.bundle) == 0 && again.stand_in.id == record.stand_in.id &&
	      again.cgroup.folder_count == record.cgroup.folder_count);
	return 0;
}
