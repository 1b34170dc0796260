/* What passes between `sentry mount` and a Sentry. The input is also a link's target, which must not lead
 * out. */
#include <string.h>

#include "launcher/stage/mount/view.h"
#include "sentry/fs/view/wire.h"
#include "tests/fuzz/fuzz.h"

static void target_check(const uint8_t *data, size_t size)
{
	char target[PATH_MAX] = "";
	if (size == 0 || size >= sizeof target)
		return;
	memcpy(target, data, size);
	if (view_confine_target("/one/two/link", target) < 0)
		return;
	CHECK(target[0] != '/');
	int depth = 2;
	char *rest = target;
	for (const char *name; (name = strsep(&rest, "/"));)
		if (strcmp(name, "..") == 0)
			CHECK(depth-- > 0);
		else if (name[0])
			depth = 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct file_question question;
	struct file_status status;
	if (file_question_decode((struct bytes){data, size}, &question) == 0)
		CHECK(question.kind < FILE_QUESTION_KIND_COUNT && question.offset >= 0);
	if (file_status_decode((struct bytes){data, size}, &status) == 0)
		CHECK(status.size >= 0);
	target_check(data, size);
	return 0;
}
