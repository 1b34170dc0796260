/* The line discipline keeps its queues in bounds, whatever is typed under whatever settings. */
#include "sentry/tty/discipline.h"

#include "tests/unit/unit.h"

static uint32_t next_random(uint32_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 17;
	*state ^= *state << 5;
	return *state;
}

static void change_settings(struct discipline *discipline, uint32_t *random)
{
	struct lx_termios2 settings = discipline->settings;
	settings.input_flags = next_random(random);
	settings.output_flags = next_random(random);
	settings.local_flags = next_random(random);
	settings.characters[next_random(random) % LX_NCCS] = next_random(random);
	discipline_set(discipline, &settings);
}

static void read_some(struct discipline *discipline, uint32_t capacity)
{
	uint8_t bytes[DISCIPLINE_INPUT_BYTES];
	const uint32_t available = discipline_input_bytes(discipline);
	const struct discipline_read read = discipline_peek(discipline, bytes, capacity);
	assert_in_range(read.length, 0, MIN(capacity, available));
	assert_int_equal(read.span > 0, discipline_has_input(discipline));
	discipline_consume(discipline, read);
}

static void stays_in_bounds(UNUSED void **state)
{
	static struct discipline discipline;
	discipline_init(&discipline);
	discipline.read_at = discipline.line_at = discipline.write_at = UINT32_MAX - 100;
	uint32_t random = 1;
	for (int step = 0; step < 5000; step++) {
		for (uint32_t count = next_random(&random) % 500; count > 0; count--)
			ring_push(&discipline.typed, next_random(&random));
		while (discipline_advance(&discipline))
			continue;
		assert_in_range(discipline.write_at - discipline.read_at, 0, DISCIPLINE_INPUT_BYTES);
		assert_in_range(discipline.line_at - discipline.read_at, 0,
		                discipline.write_at - discipline.read_at);
		assert_in_range(discipline.held_bytes, 0, discipline.output.length);

		const uint32_t action = next_random(&random) % 8;
		if (action == 0)
			change_settings(&discipline, &random);
		else if (action == 1)
			ring_drop(&discipline.output, discipline_output_bytes(&discipline));
		else if (action < 5)
			read_some(&discipline, next_random(&random) % DISCIPLINE_INPUT_BYTES + 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(stays_in_bounds)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
