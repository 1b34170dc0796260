/* Processes, threads, mappings, timers, signals and semaphores. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/faults/exhaustion/exhaust.h"

#define THREAD_STACK_BYTES (64L * 1024)
#define MAX_THREADS 4096
/* vm.max_map_count */
#define MAX_MAPPINGS 65530

static int gate[2];

static void *gate_await(void *unused)
{
	OK(read(gate[0], &(char){0}, 1));
	return unused;
}

static pid_t waiting_child_new(void)
{
	const pid_t child = fork();
	if (child == 0) {
		close(gate[1]);
		gate_await(NULL);
		_exit(0);
	}
	return child;
}

static int thread_new(pthread_t *thread, void *(*body)(void *argument), void *argument)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	errno = pthread_create(thread, &attributes, body, argument);
	return errno ? -1 : 0;
}

/* The second round shows that the first gave everything back. */
TEST(processes)
{
	long counts[2];
	for (int round = 0; round < 2; round++) {
		OK(pipe(gate));
		counts[round] = EXHAUST(waiting_child_new());
		assert_true(errno == EAGAIN || errno == ENOMEM);
		descriptors_close();
		for (long i = 0; i < counts[round]; i++)
			OK(wait(NULL));
	}
	assert_true(counts[0] > 10 && counts[1] > counts[0] / 2);
	expect_life_goes_on();
}

TEST(threads)
{
	static pthread_t threads[MAX_THREADS];
	OK(pipe(gate));
	const long made = EXHAUST(thread_new(&threads[count], gate_await, NULL));
	assert_int_equal(errno, EAGAIN);
	OK(close(gate[1]));
	for (long i = 0; i < made; i++)
		assert_int_equal(pthread_join(threads[i], NULL), 0);
	expect_life_goes_on();
}

/* Neighbours differ in protection, so that none merge. */
TEST(private_mappings)
{
	const size_t size = 2UL * MAX_MAPPINGS * PAGE_BYTES;
	char *pages = OK(mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
	const long split = EXHAUST(mprotect(pages + 2 * count * PAGE_BYTES, PAGE_BYTES, PROT_READ));
	assert_int_equal(errno, ENOMEM);
	assert_in_range(2 * split, MAX_MAPPINGS / 2, MAX_MAPPINGS);
	OK(munmap(pages, size));
	expect_life_goes_on();
}

TEST(shared_mappings)
{
	pid_t child;
	CHILD (child) {
		EXHAUST(mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
		assert_true(errno == ENOMEM || errno == ENFILE);
	}
	expect_exit(child, 0);
	expect_life_goes_on();
}

/* Without RLIMIT_SIGPENDING only the sandbox's memory bounds these two. */
static void pending_limit_set(rlim_t count)
{
	OK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){count, RLIM_INFINITY}));
}

TEST(timers)
{
	int timer;
	pending_limit_set(100);
	assert_int_equal(EXHAUST(syscall(SYS_timer_create, CLOCK_MONOTONIC, NULL, &timer)), 100);
	assert_int_equal(errno, EAGAIN);
	pending_limit_set(RLIM_INFINITY);
	const long made = EXHAUST(syscall(SYS_timer_create, CLOCK_MONOTONIC, NULL, &timer));
	assert_int_equal(errno, EAGAIN);
	for (long i = 0; i < made; i++)
		OK(syscall(SYS_timer_delete, timer - i));
	expect_life_goes_on();
}

TEST(signals)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGRTMIN);
	OK(sigprocmask(SIG_BLOCK, &set, NULL));
	const pid_t self = getpid();
	siginfo_t info = {.si_code = SI_QUEUE};
	pending_limit_set(100);
	assert_int_equal(EXHAUST(syscall(SYS_rt_sigqueueinfo, self, SIGRTMIN, &info)), 100);
	assert_int_equal(errno, EAGAIN);
	pending_limit_set(RLIM_INFINITY);
	EXHAUST(syscall(SYS_rt_sigqueueinfo, self, SIGRTMIN, &info));
	assert_int_equal(errno, EAGAIN);

	/* Another signal finds its way past them. */
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	OK(sigprocmask(SIG_BLOCK, &set, NULL));
	OK(kill(self, SIGUSR1));
	assert_int_equal(sigwaitinfo(&set, NULL), SIGUSR1);
	OK(signal(SIGRTMIN, SIG_IGN));
	expect_life_goes_on();
}

TEST(system_v_objects)
{
	pid_t child;
	CHILD (child) {
		OK(unshare(CLONE_NEWIPC));
		EXHAUST(semget(IPC_PRIVATE, 1000, 0600));
		assert_true(errno == ENOMEM || errno == ENOSPC);
		EXHAUST(msgget(IPC_PRIVATE, 0600));
		assert_true(errno == ENOMEM || errno == ENOSPC);
	}
	expect_exit(child, 0);
	expect_life_goes_on();
}

static int semaphores;

/* Takes its own semaphore and gives the one before it. */
static void *baton_pass(void *place)
{
	const unsigned short index = *(unsigned short *)place;
	OK(semop(semaphores, (struct sembuf[]){{index, -1, 0}, {index - 1, 1, 0}}, 2));
	return NULL;
}

/* Each call that is carried out frees the one that has waited longer. */
TEST(semaphore_waiters)
{
	static pthread_t threads[MAX_THREADS];
	static unsigned short places[MAX_THREADS];
	semaphores = OK(semget(IPC_PRIVATE, MAX_THREADS, 0600));
	unsigned short last = 0;
	for (;; last++) {
		places[last] = last + 1;
		if (thread_new(&threads[last], baton_pass, &places[last]) < 0)
			break;
		while (OK(semctl(semaphores, last + 1, GETNCNT)) == 0)
			sched_yield();
	}
	OK(semop(semaphores, &(struct sembuf){last, 1, 0}, 1));
	assert_int_equal(semctl(semaphores, 0, GETVAL), 1);
	for (int i = 0; i < last; i++)
		assert_int_equal(pthread_join(threads[i], NULL), 0);
	expect_life_goes_on();
}
