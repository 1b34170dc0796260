#include "tests/wall/double.h"

#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fiber.h"
#include "base/host.h"
#include "base/timer.h"
#include "platform/kvm/device.h"
#include "platform/start.h"

static void host_imitate(struct host host)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	CHECK(filter && seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) == 0);
	if (host.refuses_namespaces)
		CHECK(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SYS_unshare, 0) == 0);
	if (host.lacks_landlock)
		CHECK(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SYS_landlock_create_ruleset, 0) == 0);
	CHECK(seccomp_load(filter) == 0);
}

static void scenario_play(void *scenario)
{
	((void (*)(void))scenario)();
	platform_exit(0);
}

static _Noreturn void double_become(struct host host, void (*scenario)(void), int log)
{
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	CHECK(setsid() > 0 && dup2(log, STDERR_FILENO) >= 0);
	host_imitate(host);
	platform_start(host.platform, log);
	struct fiber *fiber;
	CHECK(fiber_new(scenario_play, (void *)scenario, &fiber) == 0);
	fiber_wake(fiber);
	platform_serve();
}

struct outcome double_run(struct host host, void (*scenario)(void))
{
	int sockets[2];
	assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
	const pid_t warden = fork();
	assert_true(warden >= 0);
	if (warden == 0) {
		close(sockets[0]);
		double_become(host, scenario, sockets[1]);
	}
	close(sockets[1]);

	int status;
	assert_int_equal(waitpid(warden, &status, 0), warden);
	assert_true(WIFEXITED(status));
	struct outcome outcome = {.status = WEXITSTATUS(status)};
	IGNORE(recv(sockets[0], outcome.log, sizeof outcome.log - 1, MSG_DONTWAIT));
	/* Every process of the sandbox holds the other end. */
	char rest[4096];
	long length;
	while ((length = recv(sockets[0], rest, sizeof rest, MSG_DONTWAIT)) > 0)
		continue;
	assert_int_equal(length, 0);
	close(sockets[0]);
	return outcome;
}

static bool namespaces_work(void)
{
	const pid_t child = fork();
	if (child == 0)
		_exit(unshare(CLONE_NEWUSER | CLONE_NEWPID) || unshare(CLONE_NEWNS) ||
		      host_call(SYS_mount, "empty", "/proc", "tmpfs", 0, NULL));
	int status;
	return waitpid(child, &status, 0) == child && status == 0;
}

static bool kvm_works(void)
{
	const char *reason;
	OWNED(host_fd) device = {kvm_device_open(&reason)};
	return device.number >= 0;
}

void hosts_visit(void (*check)(struct host host, void (*scenario)(void)), void (*scenario)(void))
{
	const bool has_landlock =
	        host_call(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) > 0;
	const bool has_namespaces = namespaces_work();
	const enum platform_kind last = kvm_works() ? PLATFORM_KVM : PLATFORM_PTRACE;
	for (enum platform_kind platform = PLATFORM_SECCOMP; platform <= last; platform++) {
		check((struct host){.platform = platform}, scenario);
		if (has_landlock)
			check((struct host){.platform = platform, .refuses_namespaces = true}, scenario);
		if (has_namespaces)
			check((struct host){.platform = platform, .lacks_landlock = true}, scenario);
	}
}

void scenario_completes(struct host host, void (*scenario)(void))
{
	const struct outcome outcome = double_run(host, scenario);
	if (outcome.status != 0)
		fail_msg("platform %d, refuses namespaces %d, lacks Landlock %d: %s", host.platform,
		         host.refuses_namespaces, host.lacks_landlock, outcome.log);
}

void on_stubs(struct host host, void (*scenario)(void))
{
	if (host.platform != PLATFORM_KVM)
		scenario_completes(host, scenario);
}

void on_seccomp(struct host host, void (*scenario)(void))
{
	if (host.platform == PLATFORM_SECCOMP)
		scenario_completes(host, scenario);
}

struct workload workload_new(struct bytes code)
{
	struct workload workload = {.registers = {.rip = CODE_ADDRESS, .rsp = DATA_ADDRESS + LX_PAGE_SIZE}};
	const struct platform_mapping pages = {
	        .range = {GUEST_ADDR(CODE_ADDRESS), 2 * LX_PAGE_SIZE},
	        .protection = PROT_READ | PROT_WRITE | PROT_EXEC,
	        .host_fd = -1,
	};
	CHECK(platform_thread_new(NULL, &workload.thread) == 0);
	CHECK(platform_map(workload.thread, &pages) == 0);
	workload_poke(&workload, CODE_ADDRESS, code.data, code.length);
	return workload;
}

struct workload witness_new(const struct workload *workload)
{
	struct workload witness = *workload;
	CHECK(platform_thread_clone(workload->thread, true, &witness.thread) == 0);
	return witness;
}

void registers_load(struct registers *registers, const struct stub_call *call)
{
	registers->rax = call->number;
	registers->rdi = call->arguments[0];
	registers->rsi = call->arguments[1];
	registers->rdx = call->arguments[2];
	registers->r10 = call->arguments[3];
	registers->r8 = call->arguments[4];
	registers->r9 = call->arguments[5];
}

int workload_run(struct workload *workload)
{
	return platform_thread_run(workload->thread, &workload->registers, &workload->trap);
}

void workload_expect_syscall(struct workload *workload, uint64_t number)
{
	CHECK(workload_run(workload) == 0);
	CHECK(workload->trap.kind == TRAP_SYSCALL && workload->registers.orig_rax == number);
}

uint32_t workload_peek(const struct workload *workload, uint64_t address)
{
	uint32_t word = 0;
	CHECK(platform_copy_in(platform_thread_space(workload->thread), &word, GUEST_ADDR(address),
	                       sizeof word) == sizeof word);
	return word;
}

void workload_poke(const struct workload *workload, uint64_t address, const void *data, size_t length)
{
	CHECK(platform_copy_out(platform_thread_space(workload->thread), GUEST_ADDR(address), data, length) ==
	      (long)length);
}

static struct {
	struct timer timer;
	struct platform_thread *thread;
	void (*action)(struct platform_thread *thread);
} later;

static void later_expired(UNUSED struct timer *timer)
{
	later.action(later.thread);
}

void workload_later(const struct workload *workload, void (*action)(struct platform_thread *thread))
{
	later.thread = workload->thread;
	later.action = action;
	later.timer.expired = later_expired;
	timer_arm(&later.timer, monotonic_now_ns() + 10 * NS_PER_MS);
}

void workload_later_cancel(void)
{
	timer_cancel(&later.timer);
}
