#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "tests/syscalls/futex/support.h"

#define ROUNDS 200
#define CONTENDERS 4

static long lock(uint32_t *word)
{
	return futex(word, FUTEX_LOCK_PI, 0, 0, NULL, 0);
}

static long unlock(uint32_t *word)
{
	return futex(word, FUTEX_UNLOCK_PI, 0, 0, NULL, 0);
}

static pthread_mutex_t *shared_mutex(int protocol, int robustness)
{
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setprotocol(&attributes, protocol);
	pthread_mutexattr_setrobust(&attributes, robustness);
	pthread_mutex_t *mutex = shared_page();
	assert_int_equal(pthread_mutex_init(mutex, &attributes), 0);
	return mutex;
}

TEST(lock_checks_its_owner)
{
	uint32_t *word = shared_page();
	FAILS(unlock(word), EPERM);
	OK(lock(word));
	assert_int_equal(*word, gettid());
	FAILS(lock(word), EDEADLK);
	pid_t child;
	CHILD (child) {
		FAILS(futex(word, FUTEX_TRYLOCK_PI, 0, 0, NULL, 0), EAGAIN);
		FAILS(futex(word, FUTEX_LOCK_PI, 0, (uintptr_t) & (struct timespec){1, 0}, NULL, 0),
		      ETIMEDOUT);
		FAILS(unlock(word), EPERM);
	}
	expect_exit(child, 0);
	OK(unlock(word));
	assert_int_equal(*word, 0);
	*word = child;
	FAILS(lock(word), ESRCH);
}

TEST(unlock_hands_over_and_death_does_too)
{
	uint32_t *word = shared_page();
	OK(lock(word));
	pid_t first, second;
	CHILD (first) {
		OK(lock(word));
		pause();
	}
	wait_until_asleep(first);
	CHILD (second) {
		OK(lock(word));
		assert_int_equal(*word & ~FUTEX_WAITERS, gettid() | FUTEX_OWNER_DIED);
	}
	wait_until_asleep(second);
	OK(unlock(word));
	assert_int_equal(*word, first | FUTEX_WAITERS);
	wait_until_asleep(first);
	OK(kill(first, SIGKILL));
	expect_killed(first, SIGKILL);
	expect_exit(second, 0);
}

TEST(lock_excludes_under_contention)
{
	pthread_mutex_t *mutex = shared_mutex(PTHREAD_PRIO_INHERIT, PTHREAD_MUTEX_STALLED);
	volatile int *total = shared_page();
	pid_t children[CONTENDERS];
	for (int i = 0; i < CONTENDERS; i++) {
		CHILD (children[i]) {
			for (int round = 0; round < ROUNDS; round++) {
				assert_int_equal(pthread_mutex_lock(mutex), 0);
				const int seen = *total;
				getppid();
				*total = seen + 1;
				assert_int_equal(pthread_mutex_unlock(mutex), 0);
			}
		}
	}
	for (int i = 0; i < CONTENDERS; i++)
		expect_exit(children[i], 0);
	assert_int_equal(*total, CONTENDERS * ROUNDS);
}

TEST(requeued_waiter_returns_with_the_lock)
{
	uint32_t *words = shared_page();
	pid_t child;
	CHILD (child) {
		OK(futex(words, FUTEX_WAIT_REQUEUE_PI, 0, 0, words + 1, 0));
		assert_int_equal(words[1] & FUTEX_TID_MASK, gettid());
		assert_int_equal(words[2], 1);
	}
	wait_until_asleep(child);
	FAILS(futex(words, FUTEX_WAKE, 1, 0, NULL, 0), EINVAL);
	OK(lock(words + 1));
	assert_int_equal(futex(words, FUTEX_CMP_REQUEUE_PI, 1, 0, words + 1, 0), 1);
	words[2] = 1;
	OK(unlock(words + 1));
	expect_exit(child, 0);
}

TEST(robust_mutex_reports_a_killed_owner)
{
	const int protocols[] = {PTHREAD_PRIO_NONE, PTHREAD_PRIO_INHERIT};
	for (int i = 0; i < 2; i++) {
		pthread_mutex_t *mutex = shared_mutex(protocols[i], PTHREAD_MUTEX_ROBUST);
		pid_t owner, waiter;
		CHILD (owner) {
			assert_int_equal(pthread_mutex_lock(mutex), 0);
			raise(SIGSTOP);
		}
		OK(waitpid(owner, NULL, WUNTRACED));
		CHILD (waiter) {
			assert_int_equal(pthread_mutex_lock(mutex), EOWNERDEAD);
		}
		wait_until_asleep(waiter);
		OK(kill(owner, SIGKILL));
		expect_killed(owner, SIGKILL);
		expect_exit(waiter, 0);
	}
}

TEST(robust_mutex_is_released_at_exec)
{
	pthread_mutex_t *mutex = shared_mutex(PTHREAD_PRIO_NONE, PTHREAD_MUTEX_ROBUST);
	pid_t child;
	CHILD (child) {
		assert_int_equal(pthread_mutex_lock(mutex), 0);
		OK(execlp("true", "true", NULL));
	}
	expect_exit(child, 0);
	assert_int_equal(pthread_mutex_trylock(mutex), EOWNERDEAD);
}

TEST(endless_robust_list_does_not_hold_up_exit)
{
	pid_t child;
	CHILD (child) {
		static struct robust_list loop = {&loop};
		static struct robust_list_head head = {{&loop}, 0, NULL};
		FAILS(syscall(SYS_set_robust_list, &head, sizeof head - 1), EINVAL);
		OK(syscall(SYS_set_robust_list, &head, sizeof head));
		struct robust_list_head *found;
		size_t size;
		OK(syscall(SYS_get_robust_list, 0, &found, &size));
		assert_ptr_equal(found, &head);
	}
	expect_exit(child, 0);
}
