#include "tests/syscalls/harness.h"

#include <err.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_LIMIT_S 60
#define EXIT_SKIPPED 77
#define WALK_DESCRIPTORS 16

static struct test *tests;
static struct test **tests_end = &tests;

void test_register(struct test *test)
{
	*tests_end = test;
	tests_end = &test->next;
}

long expect_success(long result, const char *call, const char *file, int line)
{
	if (result != -1)
		return result;
	fprintf(stderr, "%s:%d: %s failed with %s\n", file, line, call, strerrorname_np(errno));
	abort();
}

void expect_failure(long result, int error, const char *call, const char *file, int line)
{
	if (result == -1 && errno == error)
		return;
	fprintf(stderr, "%s:%d: %s gave %ld (%s), not %s\n", file, line, call, result,
	        result == -1 ? strerrorname_np(errno) : "no error", strerrorname_np(error));
	abort();
}

pid_t child_fork(void)
{
	return OK(fork());
}

pid_t child_exit(void)
{
	_exit(0);
}

static int child_reap(pid_t child)
{
	int status = 0;
	assert_int_equal(TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)), child);
	return status;
}

void expect_exit(pid_t child, int status)
{
	assert_int_equal(child_reap(child), W_EXITCODE(status, 0));
}

void expect_killed(pid_t child, int signal_number)
{
	assert_int_equal(child_reap(child) & ~WCOREFLAG, signal_number);
}

void wait_until_asleep(pid_t tid)
{
	char path[64];
	snprintf(path, sizeof path, "/proc/%d/task/%d/stat", tid, tid);
	for (;; usleep(500)) {
		char line[512] = {0};
		const int fd = OK(open(path, O_RDONLY));
		OK(read(fd, line, sizeof line - 1));
		close(fd);
		const char *name_end = strrchr(line, ')');
		if (name_end && name_end[2] == 'S')
			return;
	}
}

void test_skip(const char *reason)
{
	fprintf(stderr, "skipping: %s\n", reason);
	_exit(EXIT_SKIPPED);
}

void require_root(void)
{
	if (geteuid() != 0)
		test_skip("needs root");
}

void require_host_support(long result)
{
	if (result != -1 || errno != ENOSYS)
		return;
	struct utsname system;
	OK(uname(&system));
	assert_null(strstr(system.release, "-sentry"));
	test_skip("this Linux lacks the call");
}

static int entry_remove(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	remove(path);
	return 0;
}

/* Returns a wait status. SIGCHLD is blocked. */
static int test_await(pid_t child, const sigset_t *child_signal)
{
	const struct timespec limit = {.tv_sec = TIME_LIMIT_S};
	int status = 0;
	while (OK(waitpid(child, &status, WNOHANG)) == 0) {
		if (sigtimedwait(child_signal, NULL, &limit) < 0 && errno == EAGAIN) {
			fprintf(stderr, "no result after %d s\n", TIME_LIMIT_S);
			kill(child, SIGKILL);
		}
	}
	kill(-child, SIGKILL);
	return status;
}

static int test_run(const struct test *test)
{
	const char *parent = getenv("TMPDIR");
	char folder[PATH_MAX];
	snprintf(folder, sizeof folder, "%s/test-XXXXXX", parent ? parent : "/tmp");
	if (!mkdtemp(folder) || chmod(folder, 0755))
		err(1, "%s", folder);

	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	pid_t child;
	CHILD (child) {
		for (int number = 1; number < NSIG; number++)
			signal(number, SIG_DFL);
		sigprocmask(SIG_UNBLOCK, &signals, NULL);
		OK(setpgid(0, 0));
		OK(chdir(folder));
		umask(022);
		test->body();
	}
	const int status = test_await(child, &signals);
	nftw(folder, entry_remove, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
	return status;
}

int main(int argc, char **argv)
{
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	setvbuf(stdout, NULL, _IONBF, 0);
	int passed = 0;
	int failed = 0;
	int skipped = 0;
	for (const struct test *test = tests; test; test = test->next) {
		if (argc > 1 && fnmatch(argv[1], test->name, 0) != 0)
			continue;
		const int status = test_run(test);
		if (status == 0) {
			passed++;
		} else if (status == W_EXITCODE(EXIT_SKIPPED, 0)) {
			skipped++;
			printf("SKIPPED %s\n", test->name);
		} else {
			failed++;
			printf("\nFAILED %s (wait status %#x)\n", test->name, status);
		}
	}
	printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
	return failed || passed + skipped == 0;
}
