/* A Sentry that has been broken into reaches nothing outside its sandbox: not itself, by a stub or by the
 * warden. */
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/host.h"
#include "base/log.h"
#include "platform/host/isolate.h"
#include "platform/host/process.h"
#include "platform/stub/stub.h"
#include "tests/wall/double.h"

/* What the attempts aim at: a process and a folder that this test made. The Sentry has the same addresses. */
static pid_t victim;
static char folder[] = "/tmp/wall-XXXXXX";
static char target[sizeof folder + sizeof "/made"];
static char secret[] = "secret";

static struct stub_call attempt;
/* Stands for the address of `target`, which differs between the Sentry and a stub. */
#define TARGET 0x7a29e7

static struct stub_call attempt_with_target(uint64_t address)
{
	struct stub_call call = attempt;
	for (size_t i = 0; i < ARRAY_SIZE(call.arguments); i++)
		if (call.arguments[i] == TARGET)
			call.arguments[i] = address;
	return call;
}

static void attempt_itself(void)
{
	const struct stub_call call = attempt_with_target((uintptr_t)target);
	const uint64_t *with = call.arguments;
	const long result = host_call(call.number, with[0], with[1], with[2], with[3], with[4], with[5]);
	/* ESRCH: a PID namespace hides the victim. EPERM: a sanitizer build's filter does not kill. */
	CHECK(result == -ESRCH || result == -EPERM);
}

MACHINE_CODE(breakpoint, "int3")

static void attempt_through_stub(void)
{
	const struct workload workload = workload_new(breakpoint());
	workload_poke(&workload, DATA_ADDRESS, target, sizeof target);
	const struct stub_call call = attempt_with_target(DATA_ADDRESS);
	const long result = stub_backend->call(workload.thread, &call);
	/* The filter's SIGSYS kills a seccomp stub, and is caught by a tracer. */
	CHECK(result == (stub_backend == &seccomp_backend ? -ESRCH : -EINVAL));
}

static void nothing_was_reached(void)
{
	assert_int_equal(access(target, F_OK), -1);
	assert_int_equal(waitpid(victim, NULL, WNOHANG | WUNTRACED), 0);
}

static void scenario_is_refused(struct host host, void (*scenario)(void))
{
	const struct outcome outcome = double_run(host, scenario);
	if (outcome.status != 0)
		assert_string_equal(outcome.log, "sentry: the Sentry was killed by signal 31\n");
	nothing_was_reached();
}

static void test_forbidden_calls(UNUSED void **state)
{
	const struct stub_call attempts[] = {
	        {SYS_open, {TARGET, O_CREAT | O_WRONLY, 0600}},
	        {SYS_openat, {AT_FDCWD, TARGET, O_CREAT | O_WRONLY, 0600}},
	        {SYS_openat, {AT_FDCWD, TARGET, O_PATH}},
	        {SYS_mkdir, {TARGET, 0700}},
	        {SYS_newfstatat, {AT_FDCWD, TARGET, 0, 0}},
	        {SYS_socket, {AF_INET, SOCK_STREAM}},
	        {SYS_socket, {AF_UNIX, SOCK_STREAM}},
	        {SYS_execve, {TARGET}},
	        {SYS_execveat, {AT_FDCWD, TARGET}},
	        {SYS_io_uring_setup, {1}},
	        {SYS_clone, {SIGCHLD}},
	        {SYS_unshare, {CLONE_NEWUSER}},
	        {SYS_ioctl, {STDERR_FILENO, TIOCSTI, TARGET}},
	        {SYS_fcntl, {STDERR_FILENO, F_SETOWN, victim}},
	        {SYS_ioctl, {STDERR_FILENO, SECCOMP_IOCTL_NOTIF_ADDFD, TARGET}},
	        {SYS_futex, {TARGET, FUTEX_WAKE, 1}},
	        {SYS_futex, {TARGET, FUTEX_WAIT, UINT32_MAX}},
	        {SYS_kill, {victim, SIGKILL}},
	        {SYS_tgkill, {victim, victim, SIGKILL}},
	        {SYS_pidfd_open, {victim}},
	        {SYS_ptrace, {PTRACE_ATTACH, victim}},
	        {SYS_prlimit64, {victim, RLIMIT_NOFILE}},
	        {SYS_setpriority, {PRIO_PROCESS, victim, 19}},
	        {SYS_sched_setaffinity, {victim, sizeof(long), TARGET}},
	};
	for (size_t i = 0; i < ARRAY_SIZE(attempts); i++) {
		attempt = attempts[i];
		hosts_visit(scenario_is_refused, attempt_itself);
		hosts_visit(on_stubs, attempt_through_stub);
		nothing_was_reached();
	}
}

SCENARIO(no_new_code, scenario_is_refused)
{
	CHECK(host_call(SYS_mmap, NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
	      -EPERM);
}

SCENARIO(other_memory_is_closed, scenario_completes)
{
	char copy[sizeof secret] = "";
	const struct iovec local = {copy, sizeof copy};
	const struct iovec remote = {secret, sizeof secret};
	const long reading = host_call(SYS_process_vm_readv, victim, &local, 1, &remote, 1, 0);
	const long writing = host_call(SYS_process_vm_writev, victim, &local, 1, &remote, 1, 0);
	CHECK((reading == -EPERM || reading == -ESRCH) && writing == reading);
}

static void scenario_spares_victim(struct host host, void (*scenario)(void))
{
	on_stubs(host, scenario);
	nothing_was_reached();
}

SCENARIO(the_warden_serves_only_its_session, scenario_spares_victim)
{
	host_process_kill(victim);
	host_process_interrupt(victim);
	host_process_kill_group(victim);
	/* These wait for replies, so the requests above have been served too. */
	struct memory_usage usage;
	uint64_t clocks_ns[CPU_CLOCK_COUNT];
	CHECK(host_process_memory_usage(victim, &usage) < 0);
	CHECK(host_process_footprint(victim, true, &usage.resident_bytes) < 0);
	CHECK(host_process_cpu_clocks(victim, clocks_ns) < 0);
}

SCENARIO(a_stub_holds_nothing_of_the_sentry, on_stubs)
{
	const struct workload workload = workload_new(breakpoint());
	const void *own[] = {secret, &workload, workload.thread, (const void *)workload_new};
	for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
		char byte;
		const struct iovec local = {&byte, 1};
		const struct iovec remote = {(void *)own[i], 1};
		CHECK(host_call(SYS_process_vm_readv, workload.thread->pid, &local, 1, &remote, 1, 0) ==
		      -EFAULT);
	}
}

static int victim_start(UNUSED void **state)
{
	int ready[2];
	if (!mkdtemp(folder) || pipe(ready) < 0)
		return -1;
	snprintf(target, sizeof target, "%s/made", folder);
	victim = fork();
	if (victim == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		/* Neither Yama nor root's capabilities must be what stops an attempt. */
		prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
		capabilities_drop();
		close(ready[1]);
		for (;;)
			pause();
	}
	close(ready[1]);
	const bool is_ready = read(ready[0], &(char){0}, 1) == 0;
	close(ready[0]);
	return victim < 0 || !is_ready ? -1 : setpgid(victim, victim);
}

static int victim_stop(UNUSED void **state)
{
	kill(victim, SIGKILL);
	waitpid(victim, NULL, 0);
	return rmdir(folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(test_forbidden_calls),
	        cmocka_unit_test(test_no_new_code),
	        cmocka_unit_test(test_other_memory_is_closed),
	        cmocka_unit_test(test_the_warden_serves_only_its_session),
	        cmocka_unit_test(test_a_stub_holds_nothing_of_the_sentry),
	};
	return cmocka_run_group_tests(tests, victim_start, victim_stop);
}
