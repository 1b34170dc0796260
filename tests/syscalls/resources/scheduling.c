#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define IO_PRIORITY(class, level) ((class) << 13 | (level))

struct scheduling_request {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t reservation[3];
};

static void give_up_privilege(void)
{
	OK(setrlimit(RLIMIT_NICE, &(struct rlimit){0, 0}));
	OK(setrlimit(RLIMIT_RTPRIO, &(struct rlimit){0, 0}));
	if (geteuid() == 0)
		OK(setuid(100));
}

TEST(nice_only_rises)
{
	give_up_privilege();
	OK(setpgid(0, 0));
	OK(setpriority(PRIO_PGRP, 0, 100));
	assert_int_equal(getpriority(PRIO_PROCESS, 0), 19);
	FAILS(setpriority(PRIO_PROCESS, 0, 18), EACCES);
	pid_t child;
	CHILD (child) {
		assert_int_equal(getpriority(PRIO_PROCESS, 0), 19);
	}
	expect_exit(child, 0);
	FAILS(syscall(SYS_getpriority, PRIO_PROCESS, child), ESRCH);
	FAILS(syscall(SYS_getpriority, 3, 0), EINVAL);
}

TEST(policies_follow_the_rules)
{
	give_up_privilege();
	const struct sched_param none = {0}, some = {1};
	FAILS(sched_setscheduler(0, SCHED_FIFO, &some), EPERM);
	FAILS(sched_setscheduler(0, SCHED_FIFO, &none), EINVAL);
	FAILS(sched_setscheduler(0, 4, &none), EINVAL);
	FAILS(sched_setparam(0, &some), EINVAL);
	OK(sched_setscheduler(0, SCHED_BATCH | SCHED_RESET_ON_FORK, &none));
	assert_int_equal(sched_getscheduler(0), SCHED_BATCH | SCHED_RESET_ON_FORK);
	FAILS(sched_setscheduler(0, SCHED_BATCH, &none), EPERM);
	pid_t child;
	CHILD (child) {
		assert_int_equal(sched_getscheduler(0), SCHED_BATCH);
	}
	expect_exit(child, 0);
	assert_int_equal(sched_get_priority_max(SCHED_RR), 99);
	assert_int_equal(sched_get_priority_min(SCHED_RR), 1);
	assert_int_equal(sched_get_priority_max(SCHED_IDLE), 0);
	OK(sched_yield());
}

TEST(attributes_round_trip)
{
	struct scheduling_request request = {.size = sizeof request, .policy = SCHED_BATCH, .nice = 19};
	OK(syscall(SYS_sched_setattr, 0, &request, 0));
	struct scheduling_request found = {0};
	OK(syscall(SYS_sched_getattr, 0, &found, sizeof found, 0));
	assert_int_equal(found.policy, SCHED_BATCH);
	assert_int_equal(found.nice, 19);
	FAILS(syscall(SYS_sched_getattr, 0, &found, sizeof found - 1, 0), EINVAL);
	request.size = 8;
	FAILS(syscall(SYS_sched_setattr, 0, &request, 0), E2BIG);
	assert_true(request.size >= sizeof request);
}

TEST(getcpu_stays_within_the_affinity)
{
	cpu_set_t all, one, found;
	OK(sched_getaffinity(0, sizeof all, &all));
	assert_true(CPU_ISSET(OK(sched_getcpu()), &all));
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &all))
			continue;
		CPU_ZERO(&one);
		CPU_SET(cpu, &one);
		OK(sched_setaffinity(0, sizeof one, &one));
		OK(sched_getaffinity(0, sizeof found, &found));
		assert_true(CPU_EQUAL(&one, &found));
		assert_int_equal(sched_getcpu(), cpu);
	}
	CPU_ZERO(&one);
	FAILS(sched_setaffinity(0, sizeof one, &one), EINVAL);
	FAILS(sched_getaffinity(0, 4, &found), EINVAL);
}

TEST(io_priority_is_kept)
{
	give_up_privilege();
	OK(syscall(SYS_ioprio_set, 1, 0, IO_PRIORITY(2, 5)));
	assert_int_equal(syscall(SYS_ioprio_get, 1, 0), IO_PRIORITY(2, 5));
	FAILS(syscall(SYS_ioprio_set, 1, 0, IO_PRIORITY(1, 0)), EPERM);
	FAILS(syscall(SYS_ioprio_set, 1, 0, IO_PRIORITY(0, 1)), EINVAL);
	FAILS(syscall(SYS_ioprio_get, 0, 0), EINVAL);
}

static atomic_int phase;

static void *spin_until_told(void *unused)
{
	phase = 1;
	while (phase == 1)
		continue;
	return unused;
}

TEST(membarrier_reaches_a_thread_that_makes_no_syscall)
{
	assert_true(OK(syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0)) &
	            MEMBARRIER_CMD_PRIVATE_EXPEDITED);
	FAILS(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0), EPERM);
	FAILS(syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 1, 0), EINVAL);
	OK(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0));

	pthread_t thread;
	assert_int_equal(pthread_create(&thread, NULL, spin_until_told, NULL), 0);
	while (phase == 0)
		sched_yield();
	for (int i = 0; i < 10; i++)
		OK(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0));
	phase = 2;
	assert_int_equal(pthread_join(thread, NULL), 0);
}
