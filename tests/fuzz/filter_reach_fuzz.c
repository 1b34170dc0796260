/* Whatever a filter allows when it is run, `sentry check --surface` has counted. */
#include <linux/seccomp.h>
#include <string.h>

#include "base/math.h"
#include "launcher/check/filter_reach.h"
#include "sentry/security/bpf.h"
#include "tests/fuzz/fuzz.h"

#define MAX_INSTRUCTIONS 64
#define NUMBERS_TRIED 4

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	union {
		struct sock_filter for_reach[MAX_INSTRUCTIONS];
		struct lx_bpf_instruction for_run[MAX_INSTRUCTIONS];
	} program;
	const uint16_t length = MIN(size, sizeof program) / sizeof(struct sock_filter);
	if (length == 0)
		return 0;
	memcpy(&program, data, length * sizeof(struct sock_filter));

	for (int number = 0; number < NUMBERS_TRIED; number++) {
		const unsigned reach =
		        filter_reach((struct filter_program){program.for_reach, length}, 0, number);
		const struct lx_seccomp_data call = {.number = number, .arguments = {number}};
		if (bpf_check(program.for_run, length) == 0 &&
		    bpf_run(program.for_run, &call) == SECCOMP_RET_ALLOW)
			CHECK(reach & FILTER_CAN_ALLOW);
	}
	return 0;
}
