/* Locks, leases, and the signals that files send. */
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/file.h>

#include "tests/syscalls/fs_files/files.h"

static int lock(int fd, int command, short type, off_t start, off_t length)
{
	return fcntl(fd, command, &(struct flock){.l_type = type, .l_start = start, .l_len = length});
}

/* Asks through a file of its own, which it leaves open: closing it would drop the process's locks. */
static void expect_lock(off_t at, short type, off_t start, off_t length)
{
	struct flock found = {.l_type = F_WRLCK, .l_start = at, .l_len = 1};
	OK(fcntl(OK(open("file", O_RDONLY)), F_OFD_GETLK, &found));
	assert_int_equal(found.l_type, type);
	assert_int_equal(found.l_start, start);
	assert_int_equal(found.l_len, length);
}

static sigset_t block_signal(int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	OK(sigprocmask(SIG_BLOCK, &set, NULL));
	return set;
}

TEST(ranges_split_and_merge)
{
	const int fd = file_with("file", "");
	OK(lock(fd, F_SETLK, F_RDLCK, 10, 0));
	OK(lock(fd, F_SETLK, F_WRLCK, 30, -10));
	expect_lock(10, F_RDLCK, 10, 10);
	expect_lock(25, F_WRLCK, 20, 10);
	expect_lock(30, F_RDLCK, 30, 0);
	OK(lock(fd, F_SETLK, F_UNLCK, 15, 10));
	expect_lock(15, F_UNLCK, 15, 1);
	expect_lock(25, F_WRLCK, 25, 5);
	OK(lock(fd, F_SETLK, F_RDLCK, 15, 15));
	expect_lock(20, F_RDLCK, 10, 0);

	FAILS(lock(fd, F_SETLK, F_RDLCK, 5, -6), EINVAL);
	FAILS(lock(fd, F_SETLK, F_RDLCK, INT64_MAX, 2), EOVERFLOW);
	FAILS(lock(OK(open("file", O_RDONLY)), F_SETLK, F_WRLCK, 0, 1), EBADF);
}

#define MODEL_OWNERS 4
#define MODEL_BYTES 48

/* The type of each owner's lock on each byte. */
static short model[MODEL_OWNERS][MODEL_BYTES + 1];

static bool model_conflicts(int owner, short type, int start, int end)
{
	for (int other = 0; other < MODEL_OWNERS; other++)
		for (int at = start; other != owner && type != F_UNLCK && at < end; at++)
			if (model[other][at] == F_WRLCK || (model[other][at] == F_RDLCK && type == F_WRLCK))
				return true;
	return false;
}

/* Whether another owner has exactly this lock, joined with all that it touches. */
static bool model_holds(int owner, const struct flock *found)
{
	for (int other = 0; other < MODEL_OWNERS; other++) {
		off_t end = found->l_start;
		while (model[other][end] == found->l_type)
			end++;
		if (other != owner && end == found->l_start + found->l_len &&
		    (found->l_start == 0 || model[other][found->l_start - 1] != found->l_type))
			return true;
	}
	return false;
}

TEST(random_ranges_follow_a_model)
{
	int fds[MODEL_OWNERS];
	for (int owner = 0; owner < MODEL_OWNERS; owner++) {
		fds[owner] = file_with("file", "");
		for (int at = 0; at <= MODEL_BYTES; at++)
			model[owner][at] = F_UNLCK;
	}
	srandom(1);
	for (int step = 0; step < 5000; step++) {
		const int owner = random() % MODEL_OWNERS;
		const short type = (short[]){F_RDLCK, F_WRLCK, F_UNLCK}[random() % 3];
		const int length = 1 + random() % (step % 4 ? 3 : MODEL_BYTES / 2);
		const int start = random() % (MODEL_BYTES - length + 1);
		if (model_conflicts(owner, type, start, start + length)) {
			struct flock found = {.l_type = type, .l_start = start, .l_len = length};
			OK(fcntl(fds[owner], F_OFD_GETLK, &found));
			assert_true(found.l_type != F_UNLCK && model_holds(owner, &found));
			assert_true(found.l_start < start + length && start < found.l_start + found.l_len);
			FAILS(lock(fds[owner], F_OFD_SETLK, type, start, length), EAGAIN);
			continue;
		}
		OK(lock(fds[owner], F_OFD_SETLK, type, start, length));
		for (int at = start; at < start + length; at++)
			model[owner][at] = type;
	}
}

TEST(any_close_drops_a_process_lock_but_not_a_file_lock)
{
	const int fd = file_with("file", "");
	OK(lock(fd, F_SETLK, F_WRLCK, 0, 1));
	OK(lock(fd, F_OFD_SETLK, F_WRLCK, 1, 1));
	FAILS(lock(fd, F_OFD_SETLK, F_WRLCK, 0, 1), EAGAIN);
	OK(close(OK(dup(fd))));
	expect_lock(0, F_UNLCK, 0, 1);
	expect_lock(1, F_WRLCK, 1, 1);
	OK(close(fd));
	expect_lock(1, F_UNLCK, 1, 1);
}

TEST(a_waiter_gets_the_lock_and_a_deadlock_is_refused)
{
	const int fd = file_with("file", "");
	OK(lock(fd, F_SETLK, F_WRLCK, 0, 1));
	int ready[2];
	OK(pipe(ready));
	pid_t child;
	CHILD (child) {
		OK(lock(fd, F_SETLK, F_WRLCK, 1, 1));
		OK(write(ready[1], "", 1));
		OK(lock(fd, F_SETLKW, F_WRLCK, 0, 1));
	}
	OK(read(ready[0], &(char){0}, 1));
	wait_until_asleep(child);
	struct flock found = {.l_type = F_RDLCK};
	OK(fcntl(fd, F_GETLK, &found));
	assert_int_equal(found.l_pid, child);
	FAILS(lock(fd, F_SETLKW, F_WRLCK, 1, 1), EDEADLK);
	OK(lock(fd, F_SETLK, F_UNLCK, 0, 0));
	expect_exit(child, 0);
	expect_lock(1, F_UNLCK, 1, 1);
}

TEST(flock_belongs_to_the_open_file)
{
	const int first = file_with("file", "");
	const int second = OK(open("file", O_RDONLY));
	OK(flock(first, LOCK_SH));
	OK(flock(second, LOCK_SH));
	FAILS(flock(second, LOCK_EX | LOCK_NB), EAGAIN);
	OK(lock(first, F_SETLK, F_WRLCK, 0, 0));
	FAILS(flock(first, LOCK_SH | LOCK_EX), EINVAL);

	pid_t child;
	CHILD (child) {
		OK(close(first));
		OK(flock(second, LOCK_EX));
	}
	OK(close(first));
	expect_exit(child, 0);
	FAILS(flock(OK(open("file", O_RDONLY)), LOCK_SH | LOCK_NB), EAGAIN);
}

TEST(opening_for_writing_breaks_a_lease)
{
	const sigset_t set = block_signal(SIGIO);
	const int writer = file_with("file", "");
	const int fd = OK(open("file", O_RDONLY));
	FAILS(fcntl(fd, F_SETLEASE, F_RDLCK), EAGAIN);
	OK(close(writer));
	OK(fcntl(fd, F_SETLEASE, F_RDLCK));
	assert_int_equal(fcntl(fd, F_GETLEASE), F_RDLCK);

	pid_t child;
	CHILD (child)
		OK(open("file", O_WRONLY));
	assert_int_equal(sigwaitinfo(&set, NULL), SIGIO);
	FAILS(open("file", O_WRONLY | O_NONBLOCK), EAGAIN);
	assert_int_equal(fcntl(fd, F_GETLEASE), F_UNLCK);
	OK(fcntl(fd, F_SETLEASE, F_UNLCK));
	expect_exit(child, 0);
}

TEST(an_asynchronous_pipe_signals_its_owner)
{
	const sigset_t set = block_signal(SIGRTMIN);
	int ends[2];
	OK(pipe(ends));
	FAILS(fcntl(ends[0], F_SETOWN, INT32_MAX), ESRCH);
	OK(fcntl(ends[0], F_SETOWN, getpid()));
	OK(fcntl(ends[0], F_SETSIG, SIGRTMIN));
	OK(fcntl(ends[0], F_SETFL, O_ASYNC));
	assert_int_equal(fcntl(ends[0], F_GETOWN), getpid());
	OK(write(ends[1], "x", 1));

	siginfo_t info;
	assert_int_equal(sigwaitinfo(&set, &info), SIGRTMIN);
	assert_int_equal(info.si_code, POLL_IN);
	assert_int_equal(info.si_fd, ends[0]);
}

TEST(a_directory_signals_a_new_name_once)
{
	const sigset_t set = block_signal(SIGIO);
	const int fd = OK(open(".", O_RDONLY));
	const int result = fcntl(fd, F_NOTIFY, DN_CREATE);
	if (result < 0 && errno == EINVAL)
		test_skip("the kernel has no F_NOTIFY");
	OK(result);
	make_file("first", "");
	assert_int_equal(sigwaitinfo(&set, NULL), SIGIO);
	make_file("second", "");
	FAILS(sigtimedwait(&set, NULL, &(struct timespec){0}), EAGAIN);
}
