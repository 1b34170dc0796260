/* Code around a syscall. A patch stays within it, knows what it replaces, and has edits that lie apart. */
#include <string.h>

#include "sentry/rewrite/x86_64/decode.h"
#include "sentry/rewrite/x86_64/patch.h"
#include "tests/fuzz/fuzz.h"

#define CODE_ADDRESS 0x400000
#define TRAMPOLINE_ADDRESS 0x500000
#define ENTRY_ADDRESS 0x7fff00000000
#define SYSCALL_NUMBER 39
#define MAX_CODE_BYTES 4096

static void edit_check(const struct edit *edit, struct bytes code)
{
	if (edit->length == 0)
		return;
	const uint64_t offset = edit->address - CODE_ADDRESS;
	CHECK(edit->length <= sizeof edit->before && offset < code.length &&
	      offset + edit->length <= code.length);
	CHECK(memcmp(edit->before, code.data + offset, edit->length) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct bytes code = {data, size};
	const int length = instruction_length(code);
	CHECK(length < 0 || (length > 0 && length <= INSTRUCTION_MAX_BYTES && (size_t)length <= size));

	const uint8_t *site = size <= MAX_CODE_BYTES ? memmem(data, size, "\x0f\x05", SYSCALL_BYTES) : NULL;
	struct patch patch;
	if (!site || patch_plan(code, CODE_ADDRESS, CODE_ADDRESS + (site - data), SYSCALL_NUMBER, &patch) < 0)
		return 0;
	uint8_t trampoline[TRAMPOLINE_BYTES];
	patch_aim(&patch, TRAMPOLINE_ADDRESS, ENTRY_ADDRESS, trampoline);
	const struct edit *first = &patch.edits[0];
	const struct edit *second = &patch.edits[1];
	edit_check(first, code);
	edit_check(second, code);
	CHECK(!second->length || first->address + first->length <= second->address ||
	      second->address + second->length <= first->address);
	return 0;
}
