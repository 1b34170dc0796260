#include <signal.h>

#include "tests/syscalls/futex/support.h"

#define ANY FUTEX_BITSET_MATCH_ANY
#define NUMBER_OF_FUTEX_WAKE 454
#define NUMBER_OF_FUTEX_WAIT 455
#define NUMBER_OF_FUTEX_REQUEUE 456

static pid_t start_waiter(uint32_t *word, uint32_t bitset)
{
	pid_t child;
	CHILD (child) {
		OK(futex(word, FUTEX_WAIT_BITSET, *word, 0, NULL, bitset));
	}
	wait_until_asleep(child);
	return child;
}

static long wake_all(uint32_t *word)
{
	return futex(word, FUTEX_WAKE, INT32_MAX, 0, NULL, 0);
}

TEST(bad_waits_are_refused)
{
	uint32_t *word = shared_page();
	FAILS(futex(word, FUTEX_WAIT, 1, 0, NULL, 0), EAGAIN);
	FAILS(syscall(SYS_futex, (char *)word + 1, FUTEX_WAIT, 0, NULL), EINVAL);
	FAILS(futex(NULL, FUTEX_WAIT_PRIVATE, 0, 0, NULL, 0), EFAULT);
	FAILS(futex(NULL, FUTEX_WAKE, 1, 0, NULL, 0), EFAULT);
	FAILS(futex(word, FUTEX_WAIT_BITSET, 0, 0, NULL, 0), EINVAL);
	FAILS(futex(word, FUTEX_WAIT, 0, (uintptr_t) & (struct timespec){0, -1}, NULL, 0), EINVAL);
	FAILS(futex(word, FUTEX_WAKE | FUTEX_CLOCK_REALTIME, 1, 0, NULL, 0), ENOSYS);
	FAILS(futex(word, 99, 0, 0, NULL, 0), ENOSYS);
	FAILS(futex(word, FUTEX_REQUEUE, 0, -1, word + 1, 0), EINVAL);
}

TEST(shared_word_past_the_end_of_its_file_is_a_fault)
{
	const int fd = OK(memfd_create("empty", 0));
	uint32_t *word = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	FAILS(wake_all(word), EFAULT);
	FAILS(futex(shared_page(), FUTEX_REQUEUE, 1, 1, word, 0), EFAULT);
	OK(ftruncate(fd, 4096));
	assert_int_equal(wake_all(word), 0);
}

TEST(waits_time_out)
{
	uint32_t word = 0;
	FAILS(futex(&word, FUTEX_WAIT_PRIVATE, 0, (uintptr_t) & (struct timespec){0, 1000000}, NULL, 0),
	      ETIMEDOUT);
	struct timespec end, now;
	OK(clock_gettime(CLOCK_REALTIME, &end));
	end.tv_nsec = end.tv_nsec < 990000000 ? end.tv_nsec + 5000000 : end.tv_nsec;
	FAILS(futex(&word, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, 0, (uintptr_t)&end, NULL, ANY),
	      ETIMEDOUT);
	OK(clock_gettime(CLOCK_REALTIME, &now));
	assert_true(now.tv_sec > end.tv_sec || now.tv_nsec >= end.tv_nsec);
}

TEST(wake_goes_by_bitset_and_arrival)
{
	uint32_t *word = shared_page();
	const pid_t first = start_waiter(word, 1), second = start_waiter(word, 2),
	            third = start_waiter(word, 2);
	assert_int_equal(futex(word, FUTEX_WAKE_PRIVATE, 9, 0, NULL, 0), 0);
	assert_int_equal(futex(word, FUTEX_WAKE_BITSET, 1, 0, NULL, 2), 1);
	expect_exit(second, 0);
	assert_int_equal(wake_all(word), 2);
	expect_exit(first, 0);
	expect_exit(third, 0);
}

TEST(requeue_moves_waiters)
{
	uint32_t *words = shared_page();
	const pid_t waiters[] = {start_waiter(words, ANY), start_waiter(words, ANY),
	                         start_waiter(words, ANY)};
	FAILS(futex(words, FUTEX_CMP_REQUEUE, 1, 1, words + 1, 7), EAGAIN);
	assert_int_equal(futex(words, FUTEX_CMP_REQUEUE, 0, INT32_MAX, words, 0), 3);
	assert_int_equal(futex(words, FUTEX_CMP_REQUEUE, 1, 1, words + 1, 0), 2);
	expect_exit(waiters[0], 0);
	assert_int_equal(wake_all(words + 1), 1);
	expect_exit(waiters[1], 0);
	assert_int_equal(wake_all(words), 1);
	expect_exit(waiters[2], 0);
}

TEST(wake_op_modifies_and_compares)
{
	uint32_t *words = shared_page();
	const pid_t first = start_waiter(words, ANY), second = start_waiter(words + 1, ANY);
	assert_int_equal(
	        futex(words, FUTEX_WAKE_OP, 1, 1, words + 1, FUTEX_OP(FUTEX_OP_ADD, -2, FUTEX_OP_CMP_NE, 0)),
	        1);
	assert_int_equal((int32_t)words[1], -2);
	expect_exit(first, 0);
	assert_int_equal(
	        futex(words, FUTEX_WAKE_OP, 1, 1, words + 1, FUTEX_OP(FUTEX_OP_SET, 5, FUTEX_OP_CMP_LT, 0)),
	        1);
	assert_int_equal(words[1], 5);
	expect_exit(second, 0);
	OK(mprotect(words, 4096, PROT_READ));
	FAILS(futex(words, FUTEX_WAKE_OP, 1, 1, words + 1, 0), EFAULT);
}

static uint32_t handled;

static void note_signal(int number)
{
	handled = number;
}

TEST(only_an_untimed_wait_restarts_after_a_handler)
{
	OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL));
	for (int timed = 0; timed < 2; timed++) {
		pid_t child;
		CHILD (child) {
			const uintptr_t timeout = timed ? (uintptr_t) & (struct timespec){3600, 0} : 0;
			FAILS(futex(&handled, FUTEX_WAIT_PRIVATE, 0, timeout, NULL, 0),
			      timed ? EINTR : EAGAIN);
		}
		wait_until_asleep(child);
		OK(kill(child, SIGUSR1));
		expect_exit(child, 0);
	}
}

TEST(waitv_names_the_word_that_was_woken)
{
	uint32_t *words = shared_page();
	struct futex_waitv waits[3];
	for (int i = 0; i < 3; i++)
		waits[i] = (struct futex_waitv){.uaddr = (uintptr_t)&words[i], .flags = FUTEX_32};
	pid_t child;
	CHILD (child) {
		assert_int_equal(syscall(SYS_futex_waitv, waits, 3, 0, NULL, 0), 1);
	}
	wait_until_asleep(child);
	assert_int_equal(wake_all(words + 1), 1);
	expect_exit(child, 0);
	assert_int_equal(wake_all(words), 0);

	FAILS(syscall(SYS_futex_waitv, waits, 3, 0, &(struct timespec){0}, CLOCK_MONOTONIC), ETIMEDOUT);
	FAILS(syscall(SYS_futex_waitv, waits, 129, 0, NULL, 0), EINVAL);
	words[2] = 1;
	FAILS(syscall(SYS_futex_waitv, waits, 3, 0, NULL, 0), EAGAIN);
}

TEST(separate_calls_wait_requeue_and_wake)
{
	uint32_t *words = shared_page();
	require_host_support(syscall(NUMBER_OF_FUTEX_WAKE, words, 1UL, 1, FUTEX_32));
	pid_t child;
	CHILD (child) {
		OK(syscall(NUMBER_OF_FUTEX_WAIT, words, 0UL, 1UL, FUTEX_32, NULL, 0));
	}
	wait_until_asleep(child);
	const struct futex_waitv pair[] = {{0, (uintptr_t)words, FUTEX_32, 0},
	                                   {0, (uintptr_t)(words + 1), FUTEX_32, 0}};
	assert_int_equal(syscall(NUMBER_OF_FUTEX_REQUEUE, pair, 0, 0, 1), 1);
	FAILS(syscall(NUMBER_OF_FUTEX_WAKE, words + 1, 1UL, 1, 0), EINVAL);
	assert_int_equal(syscall(NUMBER_OF_FUTEX_WAKE, words + 1, 1UL, 1, FUTEX_32), 1);
	expect_exit(child, 0);
}
