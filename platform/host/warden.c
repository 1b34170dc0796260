#include "platform/host/warden.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/filter.h"
#include "base/log.h"
#include "base/math.h"
#include "base/message.h"
#include "base/procfs.h"
#include "base/session.h"
#include "base/timer.h"
#include "platform/host/isolate.h"
#include "platform/stub/layout.h"

/* How long stubs get to die with the Sentry before they are searched for. */
#define ORPHAN_GRACE_NS (20 * NS_PER_MS)

#define PAGEMAP_PRESENT (1ULL << 63)
#define PAGEMAP_FILE_OR_SHARED (1ULL << 61)
#define PAGEMAP_EXCLUSIVE (1ULL << 56)

extern const struct filter_program warden_filter[];

int cpu_clocks_read(pid_t pid, uint64_t clocks_ns[CPU_CLOCK_COUNT])
{
	for (uint32_t kind = 0; kind < CPU_CLOCK_COUNT; kind++) {
		struct timespec time = {0};
		TRY(host_call(SYS_clock_gettime, (int32_t)(~(uint32_t)pid << 3 | kind), &time));
		clocks_ns[kind] = time.tv_sec * NS_PER_SECOND + time.tv_nsec;
	}
	return 0;
}

static int cpu_clocks_write(const struct warden_request *request, struct writer *reply)
{
	uint64_t clocks_ns[CPU_CLOCK_COUNT];
	TRY(cpu_clocks_read(request->pid, clocks_ns));
	for (int kind = 0; kind < CPU_CLOCK_COUNT; kind++)
		writer_u64(reply, clocks_ns[kind]);
	return 0;
}

static int memory_usage_write(const struct warden_request *request, struct writer *reply)
{
	char text[4096];
	struct process_status status;
	TRY(procfs_read(request->pid, "status", text, sizeof text));
	TRY(procfs_status(request->pid, &status));
	writer_u64(reply, procfs_field(text, "\nVmRSS:") * KIB);
	writer_u64(reply, (procfs_field(text, "\nRssFile:") + procfs_field(text, "\nRssShmem:")) * KIB);
	writer_u64(reply, procfs_field(text, "\nVmHWM:") * KIB);
	writer_u64(reply, status.minor_faults);
	writer_u64(reply, status.major_faults);
	return 0;
}

static int footprint_write(const struct warden_request *request, struct writer *reply)
{
	char text[4096];
	TRY(procfs_read(request->pid, "status", text, sizeof text));
	const int64_t tables_kib = procfs_field(text, "\nVmPTE:");
	int64_t pages_kib = procfs_field(text, "\nRssAnon:") + procfs_field(text, "\nVmSwap:");
	if (request->kind == WARDEN_PROPORTIONAL_FOOTPRINT &&
	    procfs_read(request->pid, "smaps_rollup", text, sizeof text) == 0)
		pages_kib = procfs_field(text, "\nPss_Anon:") + procfs_field(text, "\nSwapPss:");
	writer_u64(reply, (tables_kib + pages_kib) * KIB);
	return 0;
}

static int page_states_write(const struct warden_request *request, struct writer *reply)
{
	uint64_t entries[PLATFORM_PAGE_STATES_MAX] = {0};
	if (request->page_count > ARRAY_SIZE(entries))
		return -EINVAL;
	OWNED(host_fd) pagemap = {TRY(procfs_open(request->pid, "pagemap"))};
	TRY(host_call(SYS_pread64, pagemap.number, entries, request->page_count * sizeof *entries,
	              request->first_page * sizeof *entries));
	for (uint64_t i = 0; i < request->page_count; i++)
		writer_u8(reply, (entries[i] & PAGEMAP_PRESENT ? PAGE_RESIDENT : 0) |
		                         (entries[i] & PAGEMAP_FILE_OR_SHARED ? PAGE_FILE_OR_SHARED : 0) |
		                         (entries[i] & PAGEMAP_EXCLUSIVE ? PAGE_EXCLUSIVE : 0));
	return 0;
}

static bool is_ours(pid_t pid)
{
	return pid > 0 && pid != getpid() && getsid(pid) == getpid();
}

static int reply_send(int socket, const struct warden_request *request,
                      int (*answer)(const struct warden_request *request, struct writer *reply))
{
	uint8_t buffer[WARDEN_MAX_REPLY_BYTES];
	struct writer reply = writer_over(buffer, sizeof buffer);
	writer_u32(&reply, 0);
	int error = is_ours(request->pid) ? answer(request, &reply) : -ESRCH;
	/* The id may have been reused meanwhile. */
	if (!is_ours(request->pid))
		error = -ESRCH;
	if (error) {
		reply.length = 0;
		writer_u32(&reply, error);
	}
	/* A Sentry that reads no replies must not keep the warden from ending it. */
	return message_send(socket, (struct bytes){buffer, reply.length}, -1, MSG_DONTWAIT);
}

static pid_t pid_of_pidfd(int pidfd)
{
	char name[32];
	char text[1024];
	snprintf(name, sizeof name, "fdinfo/%d", pidfd);
	return procfs_read(getpid(), name, text, sizeof text) < 0 ? 0 : procfs_field(text, "\nPid:");
}

static int request_serve(int socket)
{
	struct warden_request request = {0};
	OWNED(host_fd) pidfd = {-1};
	if (TRY(message_receive(socket, &request, sizeof request, &pidfd, MSG_DONTWAIT)) != sizeof request)
		return -EBADMSG;
	if (pidfd.number >= 0)
		request.pid = pid_of_pidfd(pidfd.number);

	switch (request.kind) {
	case WARDEN_INTERRUPT:
		session_signal(getpid(), request.pid, STUB_INTERRUPT_SIGNAL);
		return 0;
	case WARDEN_KILL:
		session_signal(getpid(), request.pid, SIGKILL);
		return 0;
	case WARDEN_KILL_GROUP:
		session_kill_group(getpid(), request.pid);
		return 0;
	case WARDEN_CPU_CLOCKS:
		return reply_send(socket, &request, cpu_clocks_write);
	case WARDEN_MEMORY_USAGE:
		return reply_send(socket, &request, memory_usage_write);
	case WARDEN_PAGE_STATES:
		return reply_send(socket, &request, page_states_write);
	case WARDEN_FOOTPRINT:
	case WARDEN_PROPORTIONAL_FOOTPRINT:
		return reply_send(socket, &request, footprint_write);
	default:
		return -EBADMSG;
	}
}

/* True if the launcher is still there. Stubs share the Sentry's end of the socket, so it need not close. */
static bool requests_serve(int sentry_pidfd, int socket, int lifeline)
{
	enum {
		SENTRY,
		LIFELINE,
		REQUESTS
	};
	struct pollfd watched[] = {
	        [SENTRY] = {.fd = sentry_pidfd, .events = POLLIN},
	        [LIFELINE] = {.fd = lifeline},
	        [REQUESTS] = {.fd = socket, .events = POLLIN},
	};
	while (!watched[SENTRY].revents && !watched[LIFELINE].revents) {
		host_call(SYS_ppoll, watched, ARRAY_SIZE(watched), NULL, NULL);
		if (watched[REQUESTS].revents && request_serve(socket) < 0)
			break;
	}
	return !watched[LIFELINE].revents;
}

/* Stubs die with their parent, but for one that was forked a moment ago or has been taken over. */
static void orphans_reap(int child_signals)
{
	const int64_t deadline_ns = monotonic_now_ns() + ORPHAN_GRACE_NS;
	for (;;) {
		siginfo_t child = {0};
		if (host_call(SYS_waitid, P_ALL, 0, &child, WEXITED | WNOHANG | __WALL, NULL) < 0)
			return;
		if (child.si_pid)
			continue;

		struct pollfd watched = {.fd = child_signals, .events = POLLIN};
		struct timespec patience = {.tv_nsec = deadline_ns - monotonic_now_ns()};
		if (host_call(SYS_ppoll, &watched, 1, &patience, NULL) <= 0)
			break;
		char drained[512];
		host_call(SYS_read, child_signals, drained, sizeof drained);
	}
	session_sweep(getpid());
}

/* The warden must not keep the Sentry's stdio, or its line to the Gofer, open. */
static void descriptors_close_but(int first, int second)
{
	const int low = MIN(first, second);
	const int high = MAX(first, second);
	host_close(STDIN_FILENO);
	host_close(STDOUT_FILENO);
	host_call(SYS_close_range, STDERR_FILENO + 1, low - 1, 0);
	host_call(SYS_close_range, low + 1, high - 1, 0);
	host_call(SYS_close_range, high + 1, ~0u, 0);
}

void warden_run(pid_t sentry, int socket, int lifeline)
{
	host_call(SYS_prctl, PR_SET_NAME, "sentry-warden");
	descriptors_close_but(socket, lifeline);
	capabilities_drop();
	const uint64_t child_signal = 1ULL << (SIGCHLD - 1);
	const int child_signals = host_call(SYS_signalfd4, -1, &child_signal, sizeof child_signal, 0);
	const int sentry_pidfd = host_call(SYS_pidfd_open, sentry, 0);
	const int error = MIN(child_signals, sentry_pidfd) < 0 ? MIN(child_signals, sentry_pidfd)
	                                                       : filter_install(warden_filter[0], 0);
	if (error < 0)
		log_fatal("cannot start the warden: %s", error_text(error));

	const bool launcher_lives = requests_serve(sentry_pidfd, socket, lifeline);
	host_call(SYS_pidfd_send_signal, sentry_pidfd, SIGKILL, NULL, 0);
	siginfo_t end = {0};
	host_call(SYS_waitid, P_PID, sentry, &end, WEXITED, NULL);
	orphans_reap(child_signals);

	if (end.si_code == CLD_EXITED)
		_exit(end.si_status);
	if (launcher_lives)
		log_line("the Sentry was killed by signal %d", end.si_status);
	_exit(EXIT_OWN_FAILURE);
}
