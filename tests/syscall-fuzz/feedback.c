/*
 * Linked into sentry-kernel for the syscall fuzzer. The compiler's hooks note what ran, and which constants
 * a marked value was compared with, in the file `feedback` beside the program. It is mapped before the Sentry
 * confines itself. sandbox.py reads it.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BLOCK_BITS 22
/* Two calls to a hook lie at least so far apart. */
#define CALL_BYTES 4
#define MAX_CONSTANTS 255
#define MARK 0x5a5a5a5a

static struct feedback {
	uint64_t block_count;
	uint64_t constant_count;
	uint64_t constants[MAX_CONSTANTS];
	bool has_run[1 << BLOCK_BITS];
} unmapped, *feedback = &unmapped;

__attribute__((constructor)) static void feedback_map(void)
{
	char path[PATH_MAX + sizeof "feedback"] = "";
	if (readlink("/proc/self/exe", path, PATH_MAX - 1) < 0)
		return;
	memcpy(strrchr(path, '/') + 1, "feedback", sizeof "feedback");
	const int file = open(path, O_RDWR);
	void *map = mmap(NULL, sizeof *feedback, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (map != MAP_FAILED)
		feedback = map;
	close(file);
}

static void constant_note(uint64_t constant, uint64_t value)
{
	const uint64_t count = feedback->constant_count;
	if ((value != MARK && value != (uint16_t)MARK) || count >= MAX_CONSTANTS)
		return;
	feedback->constants[count] = constant;
	feedback->constant_count = count + 1;
}

/* The compiler chooses these names. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#define HOOK(name, ...)                                                                                      \
	void __sanitizer_cov_trace_##name(__VA_ARGS__);                                                      \
	void __sanitizer_cov_trace_##name(__VA_ARGS__)

HOOK(pc, void)
{
	const uint64_t offset = (uintptr_t)__builtin_return_address(0) - (uintptr_t)feedback_map;
	bool *has_run = &feedback->has_run[offset / CALL_BYTES % (1 << BLOCK_BITS)];
	if (!*has_run) {
		*has_run = true;
		feedback->block_count++;
	}
}

/* `cases` has their count, their width, and then each. */
HOOK(switch, uint64_t value, const uint64_t *cases)
{
	for (uint64_t i = 0; (uint16_t)value == (uint16_t)MARK && i < cases[0]; i++)
		constant_note(cases[2 + i], value);
}

#define COMPARISON_HOOKS(bytes, type)                                                                        \
	HOOK(const_cmp##bytes, type constant, type value)                                                    \
	{                                                                                                    \
		constant_note(constant, value);                                                              \
	}                                                                                                    \
	HOOK(cmp##bytes, type one, type other)                                                               \
	{                                                                                                    \
		constant_note(one, other);                                                                   \
		constant_note(other, one);                                                                   \
	}

COMPARISON_HOOKS(1, uint8_t)
COMPARISON_HOOKS(2, uint16_t)
COMPARISON_HOOKS(4, uint32_t)
COMPARISON_HOOKS(8, uint64_t)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
