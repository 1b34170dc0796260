/* What the network Gofer's compiled filter does with a call. None is made. */
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/filter.h"
#include "sentry/security/bpf.h"
#include "tests/unit/unit.h"

extern const struct filter_program net_gofer_filter[];

static uint32_t verdict_on(int32_t number, uint64_t first, uint64_t second)
{
	const struct lx_seccomp_data call = {number, AUDIT_ARCH_X86_64, .arguments = {first, second}};
	return bpf_run((const struct lx_bpf_instruction *)net_gofer_filter[0].instructions, &call);
}

static void a_probe_fails_and_any_other_call_kills(UNUSED void **state)
{
	assert_int_equal(verdict_on(SYS_socket, AF_INET, SOCK_STREAM), SECCOMP_RET_ALLOW);
	assert_int_equal(verdict_on(SYS_openat, 0, 0), SECCOMP_RET_ERRNO | EPERM);
	assert_int_equal(verdict_on(SYS_socket, AF_UNIX, SOCK_STREAM), SECCOMP_RET_KILL_PROCESS);
	assert_int_equal(verdict_on(SYS_listen, 0, 0), SECCOMP_RET_KILL_PROCESS);
	assert_int_equal(verdict_on(SYS_execve, 0, 0), SECCOMP_RET_KILL_PROCESS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(a_probe_fails_and_any_other_call_kills)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
