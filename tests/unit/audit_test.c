/* The audit writer's bounds, and its escaping. */
#include <string.h>
#include <unistd.h>

#include "base/audit.h"
#include "base/host.h"
#include "base/json_text.h"
#include "tests/unit/unit.h"

static const char *quoted(const char *text)
{
	static char buffer[256];
	struct writer writer = writer_over(buffer, sizeof buffer);
	json_text_write(&writer, bytes_of_string(text));
	writer_u8(&writer, 0);
	return buffer;
}

static void any_bytes_become_plain_json(UNUSED void **state)
{
	assert_string_equal(quoted("a\"\\\n\t\x1b\x7f"), "\"a\\\"\\\\\\n\\u0009\\u001b\\u007f\"");
	assert_string_equal(quoted("\xc3\xa9\xf0\x9f\x99\x82"), "\"\xc3\xa9\xf0\x9f\x99\x82\"");
	assert_string_equal(quoted("\xc2\x9b\xe2\x80\xa8"), "\"\\u009b\\u2028\"");
	/* Overlong, a surrogate, and cut short. */
	assert_string_equal(quoted("\xc0\xaf"), "\"\\\\xc0\\\\xaf\"");
	assert_string_equal(quoted("\xed\xa0\x80"), "\"\\\\xed\\\\xa0\\\\x80\"");
	assert_string_equal(quoted("\xe2\x80"), "\"\\\\xe2\\\\x80\"");
}

static void a_full_share_is_recorded_once_and_refuses_the_rest(UNUSED void **state)
{
	OWNED(host_fd) file = {host_memfd_new("log", 0)};
	struct audit_log log = {.run = 1, .fd = file.number, .written_bytes = AUDIT_MAX_WRITER_BYTES - 1};
	assert_int_equal(audit_lookup(&log, "last.test"), 0);
	assert_int_equal(audit_lookup(&log, "refused.test"), -EDQUOT);
	assert_int_equal(audit_lookup(&log, "refused.test"), -EDQUOT);

	char text[1024] = "";
	assert_true(pread(file.number, text, sizeof text - 1, 0) > 0);
	assert_non_null(strstr(text, "last.test"));
	assert_null(strstr(text, "refused.test"));
	const char *limit = strstr(text, "\"limit\":\"audit\"");
	assert_non_null(limit);
	assert_string_equal(strchr(limit, '\n'), "\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(any_bytes_become_plain_json),
	        cmocka_unit_test(a_full_share_is_recorded_once_and_refuses_the_rest),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
