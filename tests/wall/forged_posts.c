/* A workload that forges posts in its mailbox cannot keep other threads from running. */
#include <sched.h>

#include "base/fiber.h"
#include "platform/seccomp/thread.h"
#include "tests/wall/double.h"
#include "tests/wrap.h"

#define ROUNDS 20
#define MAX_CALLS_UNTIL_WATCHED 2000
#define HONEST_CALLS 50
/* An honest call takes the kernel lock a few times, so this many mean that the honest thread is stalled. */
#define MAX_FORGERIES 1000000

/* Makes syscall 1000 by the entry in rbx until r12 is set, and then spins. */
MACHINE_CODE(calling, "1: mov $1000, %eax; lea 2f(%rip), %r11; jmp *%rbx; 2: test %r12, %r12; jz 1b; jmp .")

static struct {
	struct workload workload;
	struct mailbox *mailbox; /* NULL until it forges */
	unsigned forgery_count;
	struct fiber *waiter;
	bool has_ended;
} forger;

static void post_forge(void)
{
	CHECK(++forger.forgery_count < MAX_FORGERIES);
	__atomic_store_n(&forger.mailbox->state, STATE_POSTED, __ATOMIC_SEQ_CST);
}

/* A real forger is preempted now and then. This one has a post ready whenever the Sentry may look. */
WRAP(void, kernel_leave, void)
{
	fibers_run();
	if (forger.mailbox)
		post_forge();
	real_kernel_leave();
}

static struct workload caller_new(void)
{
	struct workload workload = workload_new(calling());
	workload.registers.rbx = platform_direct_entry();
	platform_space_use_direct_entry(platform_thread_space(workload.thread));
	return workload;
}

/* It makes quick calls until the Sentry watches its mailbox, and no true one after that. */
static void forger_serve(UNUSED void *argument)
{
	struct mailbox *mailbox = seccomp_thread_of(forger.workload.thread)->mailbox;
	for (int i = 0; i < MAX_CALLS_UNTIL_WATCHED && !mailbox->spins; i++)
		workload_expect_syscall(&forger.workload, 1000);
	forger.mailbox = mailbox;
	fiber_wake(forger.waiter);
	do {
		forger.workload.registers.r12 = 1;
		post_forge();
	} while (workload_run(&forger.workload) == 0);
	forger.mailbox = NULL;
	forger.has_ended = true;
	fiber_wake(forger.waiter);
}

static void round_play(struct workload *honest)
{
	forger = (__typeof__(forger)){.workload = caller_new(), .waiter = fiber_current()};
	struct fiber *fiber;
	CHECK(fiber_new(forger_serve, NULL, &fiber) == 0);
	fiber_wake(fiber);
	while (!forger.forgery_count)
		fiber_park();

	for (int i = 0; i < HONEST_CALLS; i++)
		workload_expect_syscall(honest, 1000);

	stub_expel(forger.workload.thread);
	while (!forger.has_ended)
		fiber_park();
	platform_thread_free(forger.workload.thread);
}

SCENARIO(forged_posts_stall_no_other_thread, on_seccomp)
{
	if (!platform_direct_entry())
		return;
	struct workload honest = caller_new();
	for (int round = 0; round < ROUNDS; round++)
		round_play(&honest);
}

/* With the Sentry on one core and the forger on the other, the honest thread must wait for a turn. */
static int keep_two_cores(UNUSED void **state)
{
	cpu_set_t cores;
	if (sched_getaffinity(0, sizeof cores, &cores) < 0)
		return -1;
	for (int core = 0; CPU_COUNT(&cores) > 2; core++)
		CPU_CLR(core, &cores);
	return sched_setaffinity(0, sizeof cores, &cores);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(test_forged_posts_stall_no_other_thread)};
	return cmocka_run_group_tests(tests, keep_two_cores, NULL);
}
