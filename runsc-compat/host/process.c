#include "runsc-compat/host/process.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/procfs.h"
#include "launcher/refuse.h"

#define ID_MAP_START_BYTES 64

int process_identify(pid_t id, struct process_identity *out)
{
	struct process_status status;
	const int error = procfs_status(id, &status);
	if (error < 0)
		return REFUSE("cannot read /proc/%d/stat: %s", id, error_text(error));
	*out = (struct process_identity){id, status.start_ticks};
	return 0;
}

static bool pidfd_has_ended(int pidfd, int timeout_ms)
{
	struct pollfd end = {.fd = pidfd, .events = POLLIN};
	while (poll(&end, 1, timeout_ms) < 0 && errno == EINTR)
		continue;
	return end.revents != 0;
}

int process_open(struct process_identity process)
{
	if (process.id <= 0)
		return -ESRCH;
	OWNED(host_fd) pidfd = {host_call(SYS_pidfd_open, process.id, 0)};
	struct process_status status;
	if (pidfd.number < 0 || procfs_status(process.id, &status) < 0 ||
	    status.start_ticks != process.start_ticks || pidfd_has_ended(pidfd.number, 0))
		return -ESRCH;
	return host_fd_take(&pidfd);
}

bool process_is_alive(struct process_identity process)
{
	OWNED(host_fd) pidfd = {process_open(process)};
	return pidfd.number >= 0;
}

bool process_await(struct process_identity process, int timeout_ms)
{
	OWNED(host_fd) pidfd = {process_open(process)};
	return pidfd.number < 0 || pidfd_has_ended(pidfd.number, timeout_ms);
}

void process_end(struct process_identity process)
{
	OWNED(host_fd) pidfd = {process_open(process)};
	if (pidfd.number >= 0)
		IGNORE(host_call(SYS_pidfd_send_signal, pidfd.number, SIGKILL, NULL, 0));
}

bool caller_is_rootless(void)
{
	char map[ID_MAP_START_BYTES];
	return geteuid() != 0 ||
	       (procfs_read(getpid(), "uid_map", map, sizeof map) >= 0 && !strstr(map, " 4294967295\n"));
}
