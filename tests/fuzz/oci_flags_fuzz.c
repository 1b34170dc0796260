#include <string.h>

#include "base/memory.h"
#include "runsc-compat/cli/flags.h"
#include "runsc-compat/cli/report.h"
#include "tests/fuzz/fuzz.h"

#define MAX_WORDS 64

static void message_drop(UNUSED enum report_level level, UNUSED const char *message)
{
}

/* The input is words with spaces between. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	report_init();
	report_divert(message_drop);
	SCOPED char *line = memory_alloc(size + 1);
	CHECK(line);
	memcpy(line, data, size);
	char *words[MAX_WORDS + 1] = {0};
	int count = 0;
	for (char *rest = line; rest && count < MAX_WORDS;)
		words[count++] = strsep(&rest, " ");

	bool detach = false;
	const char *text = NULL;
	uint32_t number = 0;
	struct flag_list list = {.count = 0};
	const struct flag flags[] = {
	        {"detach", FLAG_SWITCH, &detach, NULL, 'd'},
	        {"root", FLAG_TEXT, &text, NULL, 0},
	        {"rootless", FLAG_MAYBE, &text, NULL, 0},
	        {"preserve-fds", FLAG_COUNT, &number, NULL, 0},
	        {"env", FLAG_LIST, &list, NULL, 'e'},
	        {.name = "directfs", .kind = FLAG_IGNORED_SWITCH},
	        {0},
	};
	CHECK(flags_parse(flags, words, &list) <= count && number <= INT32_MAX);
	return 0;
}
