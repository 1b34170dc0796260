/* A terminal's line discipline under any settings. The input is a series of: u8 step | u8 length | bytes. */
#include <string.h>

#include "base/math.h"
#include "sentry/tty/discipline.h"
#include "tests/fuzz/fuzz.h"

/* So that a short input can fill the queues. */
#define FLOOD_REPEATS 40

enum step {
	STEP_TYPE,
	STEP_FLOOD,
	STEP_SET,
	STEP_READ,
	STEP_WRITE,
	STEP_DRAIN,
	STEP_FLUSH,
	STEP_COUNT,
};

static struct discipline discipline;

static void bytes_type(struct bytes bytes, unsigned repeats)
{
	for (size_t i = 0; i < bytes.length * repeats; i++)
		ring_push(&discipline.typed, bytes.data[i % bytes.length]);
}

static void settings_change(struct bytes bytes)
{
	struct lx_termios2 settings = discipline.settings;
	memcpy(&settings, bytes.data, MIN(bytes.length, sizeof settings));
	discipline_set(&discipline, &settings);
}

static void input_read(size_t capacity)
{
	uint8_t buffer[UINT8_MAX];
	if (capacity == 0 || !discipline_has_input(&discipline))
		return;
	const struct discipline_read read = discipline_peek(&discipline, buffer, capacity);
	CHECK(read.length <= capacity && read.length <= discipline_input_bytes(&discipline) && read.span > 0);
	discipline_consume(&discipline, read);
}

static void step_take(enum step step, struct bytes bytes)
{
	if (step == STEP_TYPE || step == STEP_FLOOD)
		bytes_type(bytes, step == STEP_FLOOD ? FLOOD_REPEATS : 1);
	else if (step == STEP_SET)
		settings_change(bytes);
	else if (step == STEP_READ)
		input_read(bytes.length);
	else if (step == STEP_WRITE)
		discipline_write(
		        &discipline,
		        (struct bytes){bytes.data, MIN(bytes.length, discipline_write_room(&discipline))});
	else if (step == STEP_DRAIN)
		ring_drop(&discipline.output, discipline_output_bytes(&discipline));
	else if (bytes.length % 2)
		discipline_flush_input(&discipline);
	else
		discipline_flush_output(&discipline);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	discipline = (struct discipline){0};
	discipline_init(&discipline);
	struct reader reader = reader_over((struct bytes){data, size});
	uint8_t step;
	uint8_t length;
	struct bytes bytes;
	while (reader_u8(&reader, &step) == 0 && reader_u8(&reader, &length) == 0 &&
	       reader_bytes(&reader, length, &bytes) == 0) {
		step_take(step % STEP_COUNT, bytes);
		while (discipline_advance(&discipline) != 0)
			continue;
		CHECK(discipline.write_at - discipline.read_at <= DISCIPLINE_INPUT_BYTES);
		CHECK(discipline.held_bytes <= discipline.output.length &&
		      discipline.output.length <= RING_BYTES);
	}
	return 0;
}
