/* Runs a fuzz target on each seed in a folder, and on a fixed series of changes to it. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/math.h"
#include "tests/fuzz/fuzz.h"

#define MAX_INPUT_BYTES 65536
#define VARIANTS_PER_SEED 500
#define MAX_CHANGES 4

struct input {
	uint8_t data[MAX_INPUT_BYTES];
	size_t size;
};

static size_t random_below(size_t bound)
{
	static unsigned short state[3] = {1, 2, 3};
	return (size_t)nrand48(state) % bound;
}

static void input_change(struct input *input)
{
	static const uint8_t edges[] = {0, 1, '\n', '"', '/', 0x7f, 0x80, 0xff};
	if (input->size == 0)
		return;
	const size_t at = random_below(input->size);
	const size_t span = 1 + random_below(MIN(input->size - at, (size_t)16));
	switch (random_below(5)) {
	case 0:
		input->data[at] ^= 1U << random_below(8);
		break;
	case 1:
		input->data[at] = edges[random_below(sizeof edges)];
		break;
	case 2:
		input->size = at;
		break;
	case 3:
		memmove(input->data + at, input->data + at + span, input->size - at - span);
		input->size -= span;
		break;
	default:
		if (input->size + span > MAX_INPUT_BYTES)
			break;
		memmove(input->data + at + span, input->data + at, input->size - at);
		input->size += span;
	}
}

/* In a block of its own size, so that a read past its end is caught. */
static void input_run(const struct input *input)
{
	uint8_t *exact = malloc(MAX(input->size, (size_t)1));
	if (!exact)
		abort();
	memcpy(exact, input->data, input->size);
	LLVMFuzzerTestOneInput(exact, input->size);
	free(exact);
}

static void seed_run(const char *folder, const char *name)
{
	static struct input seed, variant;
	char path[4096];
	snprintf(path, sizeof path, "%s/%s", folder, name);
	FILE *file = fopen(path, "rb");
	if (!file) {
		perror(path);
		exit(1);
	}
	seed.size = fread(seed.data, 1, sizeof seed.data, file);
	fclose(file);

	input_run(&seed);
	for (int i = 0; i < VARIANTS_PER_SEED; i++) {
		variant = seed;
		for (size_t changes = 1 + random_below(MAX_CHANGES); changes > 0; changes--)
			input_change(&variant);
		input_run(&variant);
	}
}

static int is_seed(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

int main(int count, char **arguments)
{
	struct dirent **seeds;
	const int seed_count = count == 2 ? scandir(arguments[1], &seeds, is_seed, alphasort) : 0;
	if (seed_count <= 0) {
		fprintf(stderr, "usage: %s FOLDER, where FOLDER has at least one seed\n", arguments[0]);
		return 2;
	}
	for (int i = 0; i < seed_count; i++) {
		seed_run(arguments[1], seeds[i]->d_name);
		free(seeds[i]);
	}
	free(seeds);
	printf("%d inputs\n", seed_count * (1 + VARIANTS_PER_SEED));
	return 0;
}
