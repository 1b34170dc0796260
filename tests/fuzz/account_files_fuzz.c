/* The /etc/passwd and /etc/group of a --rootfs, as --user reads them. The input is both. */
#include <string.h>

#include "base/containers.h"
#include "base/text.h"
#include "launcher/run/account.h"
#include "tests/fuzz/fuzz.h"
#include "tests/wrap.h"

static struct bytes input;

WRAP(int, root_file_read, UNUSED const char *root, UNUSED const char *path, UNUSED size_t max_bytes,
     struct text *contents)
{
	text_append(contents, input);
	return text_status(contents);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const values[] = {"1", "root:2", "app", "app:app"};
	input = (struct bytes){data, size};
	OWNED(string_pool) pool = {0};
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		const struct option_use use = {.value = values[i], .origin = "--user", .pool = &pool};
		struct account account;
		if (account_parse(&use, "/", &account) < 0)
			continue;
		CHECK(account.user_id != UINT32_MAX && account.group_id != UINT32_MAX);
		CHECK(!account.name || (!strpbrk(account.name, ":\n") && !strpbrk(account.home, ":\n")));
	}
	return 0;
}
