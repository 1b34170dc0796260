/*
 * Syscall tests. Each TEST runs in a process group and an empty folder of its own, under a time limit.
 * cmocka's assertions abort the process that fails them, so they work in forked children and in threads too.
 *
 * `suite_NAME [PATTERN]` runs the tests whose names match the glob.
 */
#pragma once

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <cmocka.h>

struct test {
	const char *name;
	void (*body)(void);
	struct test *next;
};

void test_register(struct test *test);

#define TEST(test_name)                                                                                      \
	static void test_##test_name(void);                                                                  \
	__attribute__((constructor)) static void register_##test_name(void)                                  \
	{                                                                                                    \
		static struct test test = {.name = #test_name, .body = test_##test_name};                    \
		test_register(&test);                                                                        \
	}                                                                                                    \
	static void test_##test_name(void)

/* Asserts that a libc call does not fail, and yields its result. */
#define OK(call) ({ (__typeof__(call))expect_success((long)(call), #call, __FILE__, __LINE__); })

/* Asserts that a libc call returns -1 with this errno. */
#define FAILS(call, error) expect_failure((long)(call), error, #call, __FILE__, __LINE__)

/*
 * Runs the block that follows in a child, which exits with 0 at its end: `pid_t child; CHILD(child) { ... }`.
 */
#define CHILD(pid) for ((pid) = child_fork(); (pid) == 0; (pid) = child_exit())

long expect_success(long result, const char *call, const char *file, int line);
void expect_failure(long result, int error, const char *call, const char *file, int line);
pid_t child_fork(void);
_Noreturn pid_t child_exit(void);

/* Reap a child, and assert how it ended. */
void expect_exit(pid_t child, int status);
void expect_killed(pid_t child, int signal_number);

/* Returns once the process or thread sleeps in a syscall, so that no test guesses how long that takes. */
void wait_until_asleep(pid_t tid);

/* Ends the test as skipped: for what the host's kernel or the user's privileges do not offer. */
_Noreturn void test_skip(const char *reason);
void require_root(void);
/*
 * Skips if the call that gave `result` failed with ENOSYS on native Linux. In the sandbox that is a failure.
 */
void require_host_support(long result);
