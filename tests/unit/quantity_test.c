/* Sizes, durations and counts as people write them. */
#include "base/containers.h"
#include "launcher/options/quantity.h"
#include "tests/unit/unit.h"

#define MIB (1LL << 20)
#define SECOND 1000000000LL

struct example {
	const char *text;
	int64_t result; /* or a negative errno */
};

static void examples_check(int (*parse)(const char *, uint64_t *), const struct example *examples,
                           size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t value = 0;
		const int error = parse(examples[i].text, &value);
		if ((error < 0 ? error : (int64_t)value) != examples[i].result)
			fail_msg("'%s' gives %d and %ju", examples[i].text, error, (uintmax_t)value);
	}
}

static void sizes(UNUSED void **state)
{
	static const struct example examples[] = {
	        {"4096", 4096},        {"0", 0},
	        {"512m", 512 * MIB},   {"512M", 512 * MIB},
	        {"512MiB", 512 * MIB}, {"512 MB", 512 * MIB},
	        {"512Mi", 512 * MIB},  {"1.5g", 1536 * MIB},
	        {".5k", 512},          {"0.0001k", 1},
	        {"", -EINVAL},         {"m", -EINVAL},
	        {"-1", -EINVAL},       {"1.5", -EINVAL},
	        {"1,5g", -EINVAL},     {"1g2m", -EINVAL},
	        {"1 000", -EINVAL},    {"1.2.3g", -EINVAL},
	        {"5x", -ENOENT},       {"0x10", -ENOENT},
	        {"8388608t", -ERANGE}, {"18446744073709551616", -ERANGE},
	};
	examples_check(quantity_size, examples, ARRAY_SIZE(examples));
}

static void durations(UNUSED void **state)
{
	static const struct example examples[] = {
	        {"90", 90 * SECOND},
	        {"1.5", 3 * SECOND / 2},
	        {"500ms", SECOND / 2},
	        {"10m", 600 * SECOND},
	        {"10 min", 600 * SECOND},
	        {"1h30m", 5400 * SECOND},
	        {"1 hour 30 minutes", 5400 * SECOND},
	        {"1d", 86400 * SECOND},
	        {"1h30", -EINVAL},
	        {"1 000", -EINVAL},
	        {"30m1h", -EINVAL},
	        {"1:30", -EINVAL},
	        {"soon", -EINVAL},
	        {"1y", -ENOENT},
	        {"999999999d", -ERANGE},
	};
	examples_check(quantity_duration, examples, ARRAY_SIZE(examples));
}

static void counts(UNUSED void **state)
{
	static const struct example examples[] = {
	        {"010", 10},
	        {"9223372036854775807", INT64_MAX},
	        {"9223372036854775808", -ERANGE},
	        {"1.000", -EINVAL},
	        {"1,000", -EINVAL},
	        {"1k", -EINVAL},
	        {"", -EINVAL},
	};
	examples_check(quantity_count, examples, ARRAY_SIZE(examples));
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(sizes), cmocka_unit_test(durations),
	                                   cmocka_unit_test(counts)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
