#include "base/session.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

#include "base/host.h"
#include "base/procfs.h"

#define ANY_GROUP 0
#define PAUSE_NS 200000

static bool is_fellow(pid_t session, pid_t pid)
{
	return pid > 0 && host_call(SYS_getsid, pid) == session && pid != host_call(SYS_getpid);
}

static void pause_briefly(void)
{
	host_call(SYS_ppoll, NULL, 0, &(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
}

/* It outwaits a host that is short of files or memory, since whoever waits for a lost signal hangs. */
static int process_open(pid_t pid)
{
	for (;; pause_briefly()) {
		const int pidfd = host_call(SYS_pidfd_open, pid, 0);
		if (pidfd != -ENFILE && pidfd != -ENOMEM)
			return pidfd;
	}
}

void session_signal(pid_t session, pid_t pid, int signal_number)
{
	/*
	 * The descriptor pins one process: if the id has been reused by the time of the check, it is a dead
	 * one.
	 */
	OWNED(host_fd) process = {process_open(pid)};
	if (process.number >= 0 && is_fellow(session, pid))
		host_call(SYS_pidfd_send_signal, process.number, signal_number, NULL, 0);
}

/* True if the process is one to kill, and has not yet been dealt with. */
static bool member_kill(pid_t session, pid_t group, pid_t pid)
{
	struct process_status status;
	if (!is_fellow(session, pid) || procfs_status(pid, &status) < 0)
		return false;
	if (group != ANY_GROUP && status.group != group)
		return false;
	session_signal(session, pid, SIGKILL);
	if (pid == session || status.parent != host_call(SYS_getpid))
		return status.state != 'Z';
	siginfo_t ignored;
	host_call(SYS_waitid, P_PID, pid, &ignored, WEXITED | WNOHANG | __WALL, NULL);
	return true;
}

static bool members_kill(pid_t session, pid_t group)
{
	OWNED(host_fd) proc = {host_call(SYS_openat, AT_FDCWD, "/proc", O_RDONLY | O_CLOEXEC)};
	_Alignas(struct dirent64) char entries[8192] = {0};
	bool found = false;
	for (long length; (length = host_call(SYS_getdents64, proc.number, entries, sizeof entries)) > 0;) {
		for (long at = 0; at < length;) {
			const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
			found |= member_kill(session, group, strtol(entry->d_name, NULL, 10));
			at += entry->d_reclen;
		}
	}
	return found;
}

void session_sweep(pid_t session)
{
	while (members_kill(session, ANY_GROUP))
		pause_briefly();
}

void session_kill_group(pid_t session, pid_t group)
{
	if (group != ANY_GROUP)
		members_kill(session, group);
}
