/* More threads make call after call than there are cores. None is starved, lost or left behind. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define CROWD 6
#define CALLS 5000

static atomic_int finished;

/* Keeps calling until the slowest has had its share too. */
static void *caller_run(void *argument)
{
	for (long calls = 0; atomic_load(&finished) < CROWD; calls++) {
		OK(getppid());
		if (calls == CALLS)
			atomic_fetch_add(&finished, 1);
	}
	return argument;
}

/* And this one waits for the others without a call. */
static void *deserter_run(void *argument)
{
	for (long calls = 0; calls < CALLS; calls++)
		OK(getppid());
	atomic_fetch_add(&finished, 1);
	while (atomic_load(&finished) < CROWD)
		continue;
	return argument;
}

static void crowd_run(void *(*first)(void *))
{
	pthread_t threads[CROWD];
	for (int i = 0; i < CROWD; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, i ? caller_run : first, NULL), 0);
	for (int i = 0; i < CROWD; i++)
		assert_int_equal(pthread_join(threads[i], NULL), 0);
}

TEST(every_caller_in_a_crowd_gets_on)
{
	crowd_run(caller_run);
}

TEST(one_that_stops_calling_holds_up_no_other)
{
	crowd_run(deserter_run);
}

TEST(signals_reach_every_caller_in_a_crowd)
{
	atomic_long *calls = OK(
	        mmap(NULL, CROWD * sizeof *calls, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	pid_t children[CROWD];
	for (int i = 0; i < CROWD; i++)
		CHILD (children[i])
			while (getppid() > 1)
				atomic_fetch_add(&calls[i], 1);
	for (int i = 0; i < CROWD; i++)
		while (atomic_load(&calls[i]) < CALLS)
			OK(getppid());
	for (int i = 0; i < CROWD; i++) {
		const int number = i % 2 ? SIGKILL : SIGTERM;
		OK(kill(children[i], number));
		expect_killed(children[i], number);
	}
}

#define WORK_STEPS 20000
#define WORK_ROUNDS 2000

static atomic_int handled;

static void signal_count(int number)
{
	atomic_fetch_add(&handled, number == SIGUSR1);
}

/* Works between its calls, of which some block, some change a mapping and some are interrupted. */
static void *worker_run(void *argument)
{
	const pid_t self = gettid();
	for (int round = 1; round <= WORK_ROUNDS; round++) {
		for (volatile int step = 0; step < WORK_STEPS; step++)
			continue;
		assert_int_equal(gettid(), self);
		if (round % 97 == 0)
			OK(munmap(OK(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)), 1));
		if (round % 100 == 0)
			assert_int_equal(pthread_kill(pthread_self(), SIGUSR1), 0);
		if (round % 301 == 0)
			OK(usleep(1));
	}
	return argument;
}

TEST(busy_workers_on_every_core_get_their_own_answers)
{
	signal(SIGUSR1, signal_count);
	pthread_t threads[CROWD];
	for (int i = 0; i < CROWD; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, worker_run, NULL), 0);
	for (int i = 0; i < CROWD; i++)
		assert_int_equal(pthread_join(threads[i], NULL), 0);
	assert_int_equal(handled, CROWD * WORK_ROUNDS / 100);
}
