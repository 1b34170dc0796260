#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

TEST(uname_follows_the_personality)
{
	struct utsname names;
	OK(uname(&names));
	assert_string_equal(names.sysname, "Linux");
	assert_string_equal(names.machine, "x86_64");
	OK(personality(PER_LINUX32));
	assert_int_equal(personality(0xffffffff), PER_LINUX32);
	OK(uname(&names));
	assert_string_equal(names.machine, "i686");
	FAILS(syscall(SYS_uname, 8), EFAULT);
}

TEST(sysinfo_is_consistent)
{
	struct sysinfo info;
	struct timespec before, after;
	OK(clock_gettime(CLOCK_BOOTTIME, &before));
	OK(sysinfo(&info));
	OK(clock_gettime(CLOCK_BOOTTIME, &after));
	assert_in_range(info.uptime, before.tv_sec, after.tv_sec + 1);
	assert_in_range(info.freeram, 1, info.totalram - 1);
	assert_true(info.procs >= 2);
	FAILS(syscall(SYS_sysinfo, 8), EFAULT);
}

TEST(getrandom_fills_up_to_a_fault)
{
	const size_t size = 1 << 16;
	char *buffer = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	OK(mprotect(buffer + size, size, PROT_NONE));
	assert_int_equal(syscall(SYS_getrandom, buffer, 2 * size, 0), size);
	assert_memory_not_equal(buffer, buffer + size / 2, 32);
	FAILS(syscall(SYS_getrandom, buffer + size, 1, 0), EFAULT);
	FAILS(getrandom(buffer, 1, GRND_RANDOM | GRND_INSECURE), EINVAL);
	FAILS(getrandom(buffer, 1, 8), EINVAL);
}

TEST(plain_user_cannot_size_up_the_unread_log)
{
	if (geteuid() == 0)
		OK(setuid(100));
	FAILS(syscall(SYS_syslog, 9, NULL, 0), EPERM);
}

TEST(name_is_cut_to_fit)
{
	char name[16];
	OK(prctl(PR_SET_NAME, "0123456789abcdefgh", 0, 0, 0));
	OK(prctl(PR_GET_NAME, name, 0, 0, 0));
	assert_string_equal(name, "0123456789abcde");
	FAILS(prctl(PR_SET_NAME, 8, 0, 0, 0), EFAULT);
}

TEST(child_inherits_some_settings_and_not_others)
{
	OK(prctl(PR_SET_TIMERSLACK, 1234, 0, 0, 0));
	OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	OK(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0));
	OK(prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0));
	OK(prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0));
	pid_t child;
	CHILD (child) {
		OK(prctl(PR_SET_TIMERSLACK, 0, 0, 0, 0));
		assert_int_equal(prctl(PR_GET_TIMERSLACK, 0, 0, 0, 0), 1234);
		assert_int_equal(prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0), 1);
		assert_int_equal(prctl(PR_GET_DUMPABLE, 0, 0, 0, 0), 0);
		int number, is_subreaper;
		OK(prctl(PR_GET_PDEATHSIG, &number, 0, 0, 0));
		OK(prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper, 0, 0, 0));
		assert_false(number || is_subreaper);
	}
	expect_exit(child, 0);
}

TEST(bad_prctl_calls_are_refused)
{
	FAILS(prctl(9999, 0, 0, 0, 0), EINVAL);
	FAILS(prctl(PR_SET_PDEATHSIG, 65, 0, 0, 0), EINVAL);
	FAILS(prctl(PR_SET_DUMPABLE, 2, 0, 0, 0), EINVAL);
	FAILS(prctl(PR_SET_NO_NEW_PRIVS, 0, 0, 0, 0), EINVAL);
	FAILS(prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 1), EINVAL);
	FAILS(prctl(PR_CAPBSET_READ, 64, 0, 0, 0), EINVAL);
}
