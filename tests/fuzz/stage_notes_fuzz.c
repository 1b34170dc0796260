/* The notes that a Sentry leaves in a layer. */
#include <string.h>

#include "launcher/stage/baseline.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	OWNED(covered_notes) notes = {0};
	covered_notes_decode(&notes, (struct bytes){data, size});
	for (size_t i = 1; i < notes.count; i++)
		CHECK(strcmp(notes.each[i - 1].name, notes.each[i].name) <= 0);
	return 0;
}
