/* `sentry log` on any file prints plain text, and any bytes make a record that it can read. */
#include <stdlib.h>

#include "base/json_text.h"
#include "launcher/audit/report.h"
#include "tests/fuzz/fuzz.h"

static void text_check_plain(const struct text *text)
{
	for (size_t i = 0; i < text->length; i++)
		CHECK((uint8_t)text->data[i] >= ' ' || text->data[i] == '\n');
}

static void summary_check(const struct digest *digest)
{
	struct text summary = {0};
	FILE *file = open_memstream(&summary.data, &summary.length);
	CHECK(file && summary_print(digest, false, file) == 0 && fclose(file) == 0);
	text_check_plain(&summary);
	free(summary.data);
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
	if (digest_add_line(&digest, (struct bytes){data, size}) < 0)
		return 0;
	summary_check(&digest);
	OWNED(text) policy = {0};
	if (smallest_policy_write(&digest, &policy) == 0)
		text_check_plain(&policy);
	return 0;
}
