/*
 * An FPU image from a signal frame or from ptrace, at the input's length and at both that are valid. One that
 * is refused changes nothing. Of any other the result is wholly written, and is imported as itself.
 */
#include <string.h>

#include "base/containers.h"
#include "base/math.h"
#include "base/memory.h"
#include "platform/x86_64/fpu.h"
#include "tests/fuzz/fuzz.h"

#define FXSAVE_BYTES 512

static void import_check(struct bytes input, size_t length)
{
	const size_t size = platform_fpu_size();
	SCOPED uint8_t *source = memory_alloc(length);
	SCOPED uint8_t *image = memory_alloc(size);
	SCOPED uint8_t *other = memory_alloc(size);
	CHECK(source && image && other);
	memcpy(source, input.data, MIN(input.length, length));
	if (fpu_image_import(image, (struct bytes){source, length}) < 0) {
		CHECK(memcmp(image, other, size) == 0);
		return;
	}
	CHECK(length == FXSAVE_BYTES || length == size);
	memset(other, 0xff, size);
	CHECK(fpu_image_import(other, (struct bytes){source, length}) == 0 &&
	      memcmp(image, other, size) == 0);
	CHECK(fpu_image_import(other, (struct bytes){image, size}) == 0 && memcmp(image, other, size) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CHECK(platform_fpu_size() || fpu_init() == 0);
	const size_t lengths[] = {size, FXSAVE_BYTES, platform_fpu_size()};
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		import_check((struct bytes){data, size}, lengths[i]);
	return 0;
}
