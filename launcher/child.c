#include "launcher/child.h"

#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/timer.h"
#include "launcher/refuse.h"

/* How long a child gets to exit by itself once its socket has closed. */
#define EXIT_PATIENCE_NS (10 * NS_PER_SECOND)

static bool child_look(struct child *child, int wait_flags)
{
	if (child->id && !child->has_ended) {
		child->end.si_pid = 0;
		while (waitid(P_PID, child->id, &child->end, WEXITED | WNOWAIT | wait_flags) < 0 &&
		       errno == EINTR)
			continue;
		child->has_ended = child->end.si_pid != 0;
	}
	return child->has_ended;
}

bool child_has_ended(struct child *child)
{
	return child_look(child, WNOHANG);
}

bool child_was_killed(const struct child *child)
{
	return child->has_ended && child->end.si_code != CLD_EXITED;
}

bool child_has_failed(struct child *child)
{
	return child_has_ended(child) && (child_was_killed(child) || child->end.si_status != 0);
}

void child_await(struct child *child, int signal_fd)
{
	/* A deadline, since other signals keep coming: after --timeout, a SIGCONT ten times a second. */
	const int64_t deadline_ns = monotonic_now_ns() + EXIT_PATIENCE_NS;
	while (child->id && !child_has_ended(child)) {
		const int64_t left_ms = (deadline_ns - monotonic_now_ns()) / NS_PER_MS;
		if (left_ms <= 0) {
			child->was_overdue = true;
			kill(child->id, SIGKILL);
			child_look(child, 0);
			return;
		}
		struct signalfd_siginfo info;
		IGNORE(poll(&(struct pollfd){signal_fd, .events = POLLIN}, 1, (int)left_ms));
		IGNORE(read(signal_fd, &info, sizeof info));
	}
}

void child_reap(const struct child *child)
{
	if (child->id)
		waitpid(child->id, NULL, 0);
}

int child_require_unkilled(const struct child *child, const char *name)
{
	if (!child_was_killed(child))
		return 0;
	if (child->was_overdue)
		return REFUSE("the sandbox's %s process did not exit, and was killed", name);
	return REFUSE("the sandbox has ended because its %s process died: %s", name,
	              strsignal(child->end.si_status));
}

int socket_pair_new(struct host_fd *one, struct host_fd *other)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return REFUSE("cannot make a socket pair: %s", error_text(-errno));
	one->number = ends[0];
	other->number = ends[1];
	return 0;
}
