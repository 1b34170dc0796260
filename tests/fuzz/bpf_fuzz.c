/* A workload's seccomp filter. One that passes the check stays in bounds, ends, and keeps no state. */
#include <string.h>

#include "base/memory.h"
#include "sentry/security/bpf.h"
#include "tests/fuzz/fuzz.h"

/* The call's data, then the instructions. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct lx_seccomp_data call;
	if (size < sizeof call + sizeof(struct lx_bpf_instruction))
		return 0;
	memcpy(&call, data, sizeof call);
	const size_t length = (size - sizeof call) / sizeof(struct lx_bpf_instruction);
	SCOPED struct lx_bpf_instruction *program = memory_array(length, sizeof *program);
	CHECK(program);
	memcpy(program, data + sizeof call, length * sizeof *program);
	if (bpf_check(program, length) < 0)
		return 0;

	const uint32_t verdict = bpf_run(program, &call);
	bpf_run(program, &(struct lx_seccomp_data){0});
	CHECK(bpf_run(program, &call) == verdict);
	return 0;
}
