/* Descriptors for processes. */
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "tests/syscalls/process/support.h"

#define WAIT_BY_PIDFD 3
#define GET_UTS_NAMESPACE 0xff0a

static long open_pidfd(pid_t pid, unsigned flags)
{
	return syscall(SYS_pidfd_open, pid, flags);
}

static long send_by_pidfd(int fd, int number)
{
	return syscall(SYS_pidfd_send_signal, fd, number, NULL, 0);
}

TEST(pidfd_calls_refuse_bad_arguments)
{
	FAILS(open_pidfd(0, 0), EINVAL);
	FAILS(open_pidfd(getpid(), 1), EINVAL);
	FAILS(open_pidfd(UNUSED_PID, 0), ESRCH);
	const int fd = OK(open_pidfd(getpid(), 0));
	assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
	FAILS(send_by_pidfd(fd, 65), EINVAL);
	FAILS(send_by_pidfd(channel_new().fds[0], 0), EBADF);
	FAILS(syscall(SYS_pidfd_send_signal, fd, SIGUSR1, &(siginfo_t){.si_signo = SIGUSR2}, 0), EINVAL);
	FAILS(syscall(SYS_pidfd_getfd, fd, 999, 0), EBADF);
	FAILS(syscall(SYS_pidfd_getfd, fd, 2, 1), EINVAL);
}

TEST(a_pidfd_follows_one_process_to_its_end)
{
	const pid_t child = start_sleeper();
	struct pollfd watch = {.fd = OK(open_pidfd(child, O_NONBLOCK)), .events = POLLIN};
	siginfo_t info;
	assert_int_equal(poll(&watch, 1, 0), 0);
	FAILS(waitid(WAIT_BY_PIDFD, watch.fd, &info, WEXITED), EAGAIN);

	OK(send_by_pidfd(watch.fd, SIGTERM));
	assert_int_equal(poll(&watch, 1, -1), 1);
	OK(waitid(WAIT_BY_PIDFD, watch.fd, &info, WEXITED));
	assert_int_equal(info.si_pid, child);
	assert_int_equal(info.si_status, SIGTERM);
	FAILS(send_by_pidfd(watch.fd, 0), ESRCH);
}

TEST(clone_gives_a_pidfd_to_the_parent_alone)
{
	const int expected = OK(dup(2));
	close(expected);
	int fd = -1;
	const pid_t child = OK(syscall(SYS_clone, CLONE_PIDFD | SIGCHLD, NULL, &fd, NULL, 0));
	if (child == 0)
		_exit(fcntl(expected, F_GETFD) == -1 ? 0 : 1);
	assert_int_equal(fd, expected);
	assert_int_equal(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1), 1);
	expect_exit(child, 0);
}

TEST(pidfd_getfd_duplicates_another_process_s_file)
{
	struct channel channel = channel_new();
	const pid_t child = start_sleeper();
	close(channel.fds[1]);
	channel.fds[1] = OK(syscall(SYS_pidfd_getfd, OK(open_pidfd(child, 0)), channel.fds[1], 0));
	assert_int_equal(fcntl(channel.fds[1], F_GETFD), FD_CLOEXEC);
	channel_send(channel, 42);
	assert_int_equal(channel_receive(channel), 42);
	end_sleeper(child);
}

TEST(a_pidfd_leads_to_the_process_s_namespaces)
{
	const int pidfd = OK(open_pidfd(getpid(), 0));
	const int fd = ioctl(pidfd, GET_UTS_NAMESPACE, 0);
	/* Before Linux 6.11 the command is unknown. */
	if (fd < 0 && errno == ENOTTY)
		errno = ENOSYS;
	require_host_support(fd);
	struct stat by_pidfd;
	struct stat by_path;
	OK(fstat(fd, &by_pidfd));
	OK(stat("/proc/self/ns/uts", &by_path));
	assert_int_equal(by_pidfd.st_ino, by_path.st_ino);
	FAILS(ioctl(pidfd, GET_UTS_NAMESPACE, 1), EINVAL);
}

TEST(a_process_s_proc_directory_takes_signals)
{
	FAILS(send_by_pidfd(OK(open("/proc", O_RDONLY)), 0), EBADF);
	FAILS(send_by_pidfd(OK(open("/proc/self/fd", O_RDONLY)), 0), EBADF);
	block_signal(SIGUSR1);
	OK(send_by_pidfd(OK(open("/proc/self", O_RDONLY)), SIGUSR1));
	assert_int_equal(take_signal(SIGUSR1).si_code, SI_USER);
}
