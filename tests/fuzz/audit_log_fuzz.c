/* `sentry log` on any file prints plain text, and any bytes make a record that it can read. */
#include "base/json_text.h"
#include "launcher/audit/report.h"
#include "tests/fuzz/fuzz.h"

static void text_check_plain(const struct text *text)
{
	for (size_t i = 0; i < text->length; i++)
		CHECK((uint8_t)text->data[i] >= ' ' || text->data[i] == '\n');
}

static void quoting_check(struct bytes input)
{
	static uint8_t buffer[1 << 16];
	struct writer writer = writer_over(buffer, sizeof buffer);
	writer_bytes(&writer, bytes_of_string("{\"version\":1,\"event\":\"use\",\"path\":"));
	json_text_write(&writer, input);
	writer_u8(&writer, '}');
	struct bytes line;
	OWNED(digest) digest = {0};
	if (writer_finish(&writer, &line) == 0)
		CHECK(digest_add_line(&digest, line) == 0 && digest.record_count == 1 &&
		      !digest.damaged_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	quoting_check((struct bytes){data, size});
	OWNED(digest) digest = {0};
	OWNED(text) report = {0};
	if (digest_add_line(&digest, (struct bytes){data, size}) == 0 &&
	    summary_write(&digest, false, &report) == 0 && smallest_policy_write(&digest, &report) == 0)
		text_check_plain(&report);
	return 0;
}
