/* The files of /proc and /sys that are about the whole machine. */
#include <asm/prctl.h>
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"
#include "tests/syscalls/proc/files.h"

static long busy_ticks(void)
{
	long user, nice, system;
	assert_int_equal(
	        sscanf(value_of(content_of("/proc/stat"), "cpu "), "%ld %ld %ld", &user, &nice, &system), 3);
	return user + nice + system;
}

TEST(stat_counts_time_and_forks)
{
	const long ticks = busy_ticks();
	const long forks = number_of(content_of("/proc/stat"), "processes");
	pid_t child;
	CHILD (child) {
		while (clock() < CLOCKS_PER_SEC / 10)
			continue;
	}
	expect_exit(child, 0);
	assert_true(busy_ticks() > ticks);

	const char *text = content_of("/proc/stat");
	assert_true(number_of(text, "processes") > forks);
	assert_true(number_of(text, "procs_running") >= 1);
	assert_in_range(number_of(text, "btime"), 1, time(NULL));
}

TEST(memory_and_uptime_agree_with_sysinfo)
{
	struct sysinfo before, after;
	OK(sysinfo(&before));
	const long uptime = number_of(content_of("/proc/uptime"), "");
	OK(sysinfo(&after));
	assert_true(before.uptime - 1 <= uptime && uptime <= after.uptime);

	const char *text = content_of("/proc/meminfo");
	const long total_kib = number_of(text, "MemTotal:");
	assert_int_equal(total_kib, before.totalram * before.mem_unit / 1024);
	assert_in_range(number_of(text, "MemAvailable:"), 1, total_kib - 1);
}

TEST(the_processors_flags_promise_only_calls_that_work)
{
	const char *flags = content_of("/proc/cpuinfo");
	assert_non_null(strstr(flags, " sse2 "));
	if (strstr(flags, " cpuid_fault"))
		OK(syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1));
	if (strstr(flags, " ospke"))
		OK(pkey_free(OK(pkey_alloc(0, 0))));
}

TEST(processors_are_counted_alike_everywhere)
{
	int described = 0;
	for (const char *text = content_of("/proc/cpuinfo"); (text = strstr(text, "processor\t:")); text++)
		described++;
	assert_int_equal(described, get_nprocs());

	cpu_set_t one = {0};
	const int cpu = OK(sched_getcpu());
	CPU_SET(cpu, &one);
	OK(sched_setaffinity(0, sizeof one, &one));
	char expected[16];
	snprintf(expected, sizeof expected, "%d", cpu);
	assert_string_equal(value_of(content_of("/proc/self/status"), "Cpus_allowed_list:"), expected);
	assert_true(*content_of("/sys/devices/system/cpu/cpu%d/topology/core_id", cpu));
	FAILS(access("/sys/devices/system/cpu/cpu99999", F_OK), ENOENT);
}

TEST(sysctls_report_the_kernel)
{
	struct utsname names;
	OK(uname(&names));
	assert_string_equal(value_of(content_of("/proc/sys/kernel/osrelease"), ""), names.release);
	assert_string_equal(value_of(content_of("/proc/sys/kernel/hostname"), ""), names.nodename);
	assert_non_null(strstr(content_of("/proc/version"), names.release));
	assert_true(number_of(content_of("/proc/sys/vm/max_map_count"), "") >= 1000);
	assert_true(number_of(content_of("/proc/sys/kernel/pid_max"), "") > getpid());
	assert_true(open("/proc/sys/kernel/osrelease", O_WRONLY) < 0);

	char boot_id[64];
	snprintf(boot_id, sizeof boot_id, "%s", content_of("/proc/sys/kernel/random/boot_id"));
	assert_int_equal(strlen(boot_id), 37);
	assert_string_equal(content_of("/proc/sys/kernel/random/boot_id"), boot_id);
	assert_string_not_equal(content_of("/proc/sys/kernel/random/uuid"), boot_id);
}

TEST(a_written_sysctl_takes_effect_in_its_namespace)
{
	if (unshare(CLONE_NEWIPC) < 0)
		test_skip("no right to make an IPC namespace");
	const int fd = open("/proc/sys/kernel/msgmni", O_WRONLY);
	if (fd < 0)
		test_skip("/proc/sys is read-only");
	FAILS(write(fd, "-1\n", 3), EINVAL);
	FAILS(pwrite(fd, "many\n", 5, 0), EINVAL);
	FAILS(pwrite(fd, "99999999999999999999999\n", 24, 0), EINVAL);
	OK(pwrite(fd, "1\n", 2, 0));
	assert_string_equal(content_of("/proc/sys/kernel/msgmni"), "1\n");
	OK(msgget(IPC_PRIVATE, 0600));
	FAILS(msgget(IPC_PRIVATE, 0600), ENOSPC);
}

TEST(a_file_is_read_in_pieces_and_afresh_from_the_start)
{
	const int fd = OK(open("/proc/self/comm", O_RDONLY));
	char buffer[16] = {0};
	OK(prctl(PR_SET_NAME, "before"));
	assert_int_equal(read(fd, buffer, 2), 2);
	assert_int_equal(read(fd, buffer + 2, 10), 5);
	assert_int_equal(read(fd, buffer, 10), 0);
	assert_string_equal(buffer, "before\n");

	OK(prctl(PR_SET_NAME, "later!"));
	assert_int_equal(pread(fd, buffer, 10, 0), 7);
	assert_string_equal(buffer, "later!\n");
}

TEST(the_configuration_is_a_gzip_file)
{
	if (access("/proc/config.gz", R_OK) < 0)
		test_skip("this kernel does not show its configuration");
	assert_int_equal(system("gzip -dc /proc/config.gz >config"), 0);
	assert_non_null(strstr(content_of("config"), "\nCONFIG_PROC_FS=y\n"));
}

TEST(listed_files_can_be_read)
{
	static const char *const patterns[] = {
	        "/proc/self/net/{dev,tcp,udp,unix}",
	        "/proc/sys/fs/{inotify,mqueue}/*",
	        "/proc/sys/kernel/random/*",
	        "/proc/sysvipc/*",
	        "/sys/devices/system/cpu/cpu0/topology/*_list",
	        "/sys/class/net/lo/{address,mtu,operstate,statistics/?x_bytes}",
	};
	for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
		glob_t found;
		assert_int_equal(glob(patterns[i], GLOB_BRACE, NULL, &found), 0);
		for (size_t j = 0; j < found.gl_pathc; j++)
			assert_non_null(strchr(content_of("%s", found.gl_pathv[j]), '\n'));
		globfree(&found);
	}
}
