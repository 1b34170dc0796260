#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/syscalls/harness.h"

#define BIT(capability) (1U << (capability))

/* The low word of each set. */
static struct __user_cap_data_struct capabilities_get(void)
{
	struct __user_cap_data_struct data[2];
	OK(syscall(SYS_capget, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}, data));
	return data[0];
}

static long capabilities_set(uint32_t effective, uint32_t permitted, uint32_t inheritable)
{
	const struct __user_cap_data_struct data[2] = {{effective, permitted, inheritable}};
	return syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}, data);
}

static void expect_users(uid_t real, uid_t effective, uid_t saved)
{
	uid_t found[3];
	OK(getresuid(&found[0], &found[1], &found[2]));
	assert_memory_equal(found, ((uid_t[]){real, effective, saved}), sizeof found);
	assert_int_equal(setfsuid(-1), effective);
}

static void give_up_root(void)
{
	if (geteuid() != 0)
		return;
	OK(setresgid(100, 100, 100));
	OK(setresuid(100, 100, 100));
}

TEST(plain_user_cannot_take_other_ids)
{
	give_up_root();
	const uid_t user = getuid();
	FAILS(setuid(user + 1), EPERM);
	FAILS(setreuid(-1, user + 1), EPERM);
	FAILS(setresuid(-1, -1, user + 1), EPERM);
	FAILS(setgid(getgid() + 1), EPERM);
	FAILS(setgroups(0, NULL), EPERM);
	FAILS(setuid(-1), EINVAL);
	assert_int_equal(setfsuid(user + 1), user);
	OK(setuid(user));
	expect_users(user, user, user);
}

TEST(plain_user_cannot_gain_capabilities)
{
	give_up_root();
	FAILS(capabilities_set(0, BIT(CAP_KILL), 0), EPERM);
	FAILS(capabilities_set(0, 0, BIT(CAP_KILL)), EPERM);
	FAILS(prctl(PR_CAPBSET_DROP, CAP_KILL, 0, 0, 0), EPERM);
	FAILS(prctl(PR_SET_SECUREBITS, SECBIT_NOROOT, 0, 0, 0), EPERM);
	FAILS(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_KILL, 0, 0), EPERM);
}

TEST(capget_names_its_version)
{
	struct __user_cap_header_struct header = {0};
	struct __user_cap_data_struct data[2];
	FAILS(syscall(SYS_capget, &header, data), EINVAL);
	assert_int_equal(header.version, _LINUX_CAPABILITY_VERSION_3);
	header.pid = -1;
	FAILS(syscall(SYS_capget, &header, data), EINVAL);
	header.pid = INT32_MAX;
	FAILS(syscall(SYS_capget, &header, data), ESRCH);
}

TEST(saved_id_is_the_way_back)
{
	require_root();
	OK(setresuid(1, 2, 3));
	OK(seteuid(3));
	expect_users(1, 3, 3);
	OK(setreuid(-1, 1));
	expect_users(1, 1, 3);
	OK(setreuid(1, -1));
	expect_users(1, 1, 1);
	FAILS(setuid(3), EPERM);
}

TEST(capabilities_follow_user_ids)
{
	require_root();
	const uint32_t all = capabilities_get().permitted;
	setfsuid(1);
	assert_false(capabilities_get().effective & BIT(CAP_DAC_OVERRIDE));
	assert_true(capabilities_get().effective & BIT(CAP_KILL));
	setfsuid(0);
	OK(seteuid(1));
	assert_int_equal(capabilities_get().effective, 0);
	OK(seteuid(0));
	assert_int_equal(capabilities_get().effective, all);
	OK(setuid(1));
	assert_int_equal(capabilities_get().permitted, 0);
}

TEST(change_of_user_clears_dumpable_and_death_signal)
{
	require_root();
	OK(prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0));
	OK(seteuid(1));
	int number;
	OK(prctl(PR_GET_PDEATHSIG, &number, 0, 0, 0));
	assert_int_equal(number, 0);
	assert_int_not_equal(prctl(PR_GET_DUMPABLE, 0, 0, 0, 0), 1);
}

TEST(locked_secure_bits_stay)
{
	require_root();
	OK(prctl(PR_SET_SECUREBITS, SECBIT_KEEP_CAPS | SECBIT_KEEP_CAPS_LOCKED, 0, 0, 0));
	FAILS(prctl(PR_SET_SECUREBITS, SECBIT_KEEP_CAPS, 0, 0, 0), EPERM);
	FAILS(prctl(PR_SET_KEEPCAPS, 0, 0, 0, 0), EPERM);
	OK(setuid(1));
	assert_true(capabilities_get().permitted & BIT(CAP_KILL));
}

TEST(many_groups_come_back_sorted)
{
	require_root();
	enum {
		COUNT = 5000
	};
	static gid_t groups[COUNT];
	for (gid_t i = 0; i < COUNT; i++)
		groups[i] = i * 7919 % COUNT;
	OK(setgroups(COUNT, groups));
	FAILS(getgroups(COUNT - 1, groups), EINVAL);
	assert_int_equal(getgroups(0, NULL), COUNT);
	assert_int_equal(getgroups(COUNT, groups), COUNT);
	for (gid_t i = 0; i < COUNT; i++)
		assert_int_equal(groups[i], i);
	FAILS(syscall(SYS_setgroups, 65537, groups), EINVAL);
	FAILS(syscall(SYS_setgroups, 1, 8), EFAULT);
}

static void expect_shell_success(const char *shell, const char *script)
{
	pid_t child;
	CHILD (child) {
		OK(execl(shell, "sh", "-pc", script, NULL));
	}
	expect_exit(child, 0);
}

TEST(only_ambient_capabilities_cross_exec)
{
	require_root();
	OK(prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0));
	OK(setuid(1));
	OK(capabilities_set(0, BIT(CAP_KILL) | BIT(CAP_CHOWN), BIT(CAP_KILL) | BIT(CAP_CHOWN)));
	OK(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_KILL, 0, 0));
	expect_shell_success("/bin/bash", "grep -q '^CapEff:.0*20$' /proc/self/status");
	OK(capabilities_set(0, BIT(CAP_KILL), 0));
	assert_int_equal(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, CAP_KILL, 0, 0), 0);
}

TEST(bounding_set_limits_root_at_exec)
{
	require_root();
	OK(prctl(PR_CAPBSET_DROP, CAP_CHOWN, 0, 0, 0));
	assert_int_equal(prctl(PR_CAPBSET_READ, CAP_CHOWN, 0, 0, 0), 0);
	expect_shell_success("/bin/bash", "grep -q '^CapPrm:.*[02468ace]$' /proc/self/status");
}

TEST(set_user_id_bit_counts_until_no_new_privs)
{
	require_root();
	struct statvfs filesystem;
	OK(statvfs(".", &filesystem));
	if (filesystem.f_flag & ST_NOSUID)
		test_skip("the folder is mounted nosuid");
	expect_shell_success("/bin/bash", "cp /usr/bin/id id && chown 2 id && chmod 4755 id && chmod 755 .");
	give_up_root();
	expect_shell_success("/bin/bash", "test $(./id -u) = 2 && test $(./id -ru) = 100");
	OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	expect_shell_success("/bin/bash", "test $(./id -u) = 100");
}
