#include "base/timer.h"
#include "sentry/time/timekeeper.h"
#include "tests/unit/unit.h"

#define TICKS_PER_NS 3

static struct clock_sample sample_at(int64_t ns)
{
	return (struct clock_sample){(uint64_t)ns * TICKS_PER_NS, ns};
}

static void line_stays_just_above_the_host(UNUSED void **state)
{
	for (int64_t measured_ns = NS_PER_MS; measured_ns < 100000000 * NS_PER_SECOND; measured_ns *= 7) {
		const struct clock_sample now = sample_at(NS_PER_SECOND + measured_ns);
		const struct clock_line line = clock_line_draw(sample_at(NS_PER_SECOND), now, 0);
		assert_in_range(line.length_ticks, NS_PER_MS * TICKS_PER_NS, 100 * NS_PER_MS * TICKS_PER_NS);
		assert_int_equal(clock_line_at(&line, 0), now.ns);
		const int64_t host_end_ns = now.ns + line.length_ticks / TICKS_PER_NS;
		assert_in_range(clock_line_at(&line, line.length_ticks), host_end_ns,
		                host_end_ns + 3 * NS_PER_US);
	}
}

static void lead_shrinks_without_going_back(UNUSED void **state)
{
	int64_t host_ns = 2 * NS_PER_SECOND;
	int64_t read_ns = host_ns + 120 * NS_PER_MS;
	for (int i = 0; i < 4; i++) {
		const struct clock_line line = clock_line_draw(sample_at(0), sample_at(host_ns), read_ns);
		assert_int_equal(line.start_ns, read_ns);
		assert_true(clock_line_at(&line, line.length_ticks) > read_ns);
		read_ns = clock_line_at(&line, line.length_ticks);
		host_ns += line.length_ticks / TICKS_PER_NS;
	}
	assert_in_range(read_ns, host_ns, host_ns + 3 * NS_PER_US);
}

static void useless_samples_give_no_line(UNUSED void **state)
{
	assert_int_equal(clock_line_draw(sample_at(5), sample_at(6), 0).length_ticks, 0);
	const struct clock_sample after_reset = {1, NS_PER_SECOND};
	assert_int_equal(clock_line_draw(sample_at(5), after_reset, 0).length_ticks, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(line_stays_just_above_the_host),
	        cmocka_unit_test(lead_shrinks_without_going_back),
	        cmocka_unit_test(useless_samples_give_no_line),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
