#include "launcher/processes.h"

#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/session.h"
#include "gofer/rpc/start.h"
#include "launcher/refuse.h"
#include "launcher/spawn.h"
#include "launcher/string_pool.h"
#include "sentry/boot/control.h"

#define KERNEL_PROGRAM "sentry-kernel"
/* How long a child gets to exit by itself once its socket has closed. */
#define EXIT_PATIENCE_MS 10000

_Static_assert(DESCRIPTION_MAX_MOUNTS <= GOFER_MAX_ROOTS, "any mount may be a root");

static int socket_pair_new(struct host_fd *one, struct host_fd *other)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return REFUSE("cannot make a socket pair: %s", error_text(-errno));
	one->number = ends[0];
	other->number = ends[1];
	return 0;
}

static enum gofer_access root_access(const struct mount_description *mount)
{
	if (mount->system)
		return GOFER_PUBLIC;
	if (mount->kind == MOUNT_SHARED && !mount->read_only)
		return GOFER_WRITABLE;
	return strcmp(mount->host_path, mount->destination) == 0 ? GOFER_PROTECTED : GOFER_READ_ONLY;
}

static int gofer_start(struct child *gofer, const struct description *description,
                       const struct streams *streams, int socket)
{
	OWNED(string_pool) pool = {0};
	const char *arguments[1 + DESCRIPTION_MAX_MOUNTS + 1] = {GOFER_PROGRAM};
	size_t count = 1;
	for (uint32_t i = 0; i < description->container.mount_count; i++) {
		const struct mount_description *mount = &description->container.mounts[i];
		if (mount_is_from_host(mount))
			arguments[count++] =
			        string_pool_printf(&pool, "%c:%s", root_access(mount), mount->host_path);
	}
	if (pool.failed)
		return REFUSE("out of memory");

	const int descriptors[] = {streams->null.number, streams->null.number,
	                           streams->log, [GOFER_SOCKET_FD] = socket};
	return helper_spawn(arguments, descriptors, GOFER_SOCKET_FD + 1, &gofer->id);
}

/* Returns a memfd. */
static int description_store(const struct description *description)
{
	SCOPED uint8_t *buffer = memory_alloc_uninitialised(DESCRIPTION_MAX_BYTES);
	if (!buffer)
		return -ENOMEM;
	struct writer writer = writer_over(buffer, DESCRIPTION_MAX_BYTES);
	description_encode(description, &writer);
	struct bytes wire;
	TRY(writer_finish(&writer, &wire));

	OWNED(host_fd) file = {TRY(host_memfd_new("description", 0))};
	const size_t written = TRY(host_call(SYS_write, file.number, wire.data, wire.length));
	return written == wire.length ? host_fd_take(&file) : -EFBIG;
}

static int kernel_start(struct processes *processes, const struct description *description,
                        const struct streams *streams, int gofer_socket)
{
	OWNED(host_fd) stored = {description_store(description)};
	if (stored.number < 0)
		return REFUSE("cannot store the sandbox's description: %s", error_text(stored.number));
	OWNED(host_fd) control = {-1};
	OWNED(host_fd) relay = {-1};
	TRY(socket_pair_new(&processes->control, &control));
	TRY(socket_pair_new(&processes->relay, &relay));

	int descriptors[SENTRY_FD_COUNT] = {
	        [STDIN_FILENO] = streams->null.number,   [STDOUT_FILENO] = streams->null.number,
	        [SENTRY_FD_LOG] = streams->log,          [SENTRY_FD_CONTROL] = control.number,
	        [SENTRY_FD_DESCRIPTION] = stored.number, [SENTRY_FD_GOFER] = gofer_socket,
	        [SENTRY_FD_RELAY] = relay.number,
	};
	for (int number = 0; number < STDIO_COUNT; number++)
		descriptors[SENTRY_FD_FIRST_STREAM + number] = streams->each[number].for_sentry.number;

	const char *const arguments[] = {KERNEL_PROGRAM, NULL};
	return helper_spawn(arguments, descriptors, SENTRY_FD_COUNT, &processes->warden.id);
}

int processes_start(struct processes *processes, const struct description *description,
                    const struct streams *streams)
{
	*processes = (struct processes){.control = {-1}, .relay = {-1}};
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return REFUSE("cannot become a subreaper: %s", error_text(-errno));

	OWNED(host_fd) gofer_end = {-1};
	OWNED(host_fd) sentry_end = {-1};
	TRY(socket_pair_new(&gofer_end, &sentry_end));
	TRY(gofer_start(&processes->gofer, description, streams, gofer_end.number));
	return kernel_start(processes, description, streams, sentry_end.number);
}

/* It stays a zombie, so that its id, which is also its session's, cannot be reused. */
static bool child_has_ended(struct child *child, int wait_flags)
{
	if (!child->has_ended) {
		child->end.si_pid = 0;
		while (waitid(P_PID, child->id, &child->end, WEXITED | WNOWAIT | wait_flags) < 0 &&
		       errno == EINTR)
			continue;
		child->has_ended = child->end.si_pid != 0;
	}
	return child->has_ended;
}

static bool child_was_killed(const struct child *child)
{
	return child->has_ended && child->end.si_code != CLD_EXITED;
}

static bool child_has_failed(const struct child *child)
{
	return child->has_ended && (child_was_killed(child) || child->end.si_status != 0);
}

bool processes_have_ended(struct processes *processes)
{
	/* The Gofer exits with 0 when the Sentry has gone, and the warden is about to follow. */
	return child_has_ended(&processes->warden, WNOHANG) ||
	       (child_has_ended(&processes->gofer, WNOHANG) && child_has_failed(&processes->gofer));
}

static void child_await(struct child *child, int signal_fd)
{
	while (child->id && !child_has_ended(child, WNOHANG)) {
		struct pollfd signals = {.fd = signal_fd, .events = POLLIN};
		struct signalfd_siginfo info;
		if (poll(&signals, 1, EXIT_PATIENCE_MS) == 0) {
			kill(child->id, SIGKILL);
			child_has_ended(child, 0);
			return;
		}
		IGNORE(read(signal_fd, &info, sizeof info));
	}
}

static void child_reap(const struct child *child)
{
	if (child->id)
		waitpid(child->id, NULL, 0);
}

int processes_end(struct processes *processes, int signal_fd)
{
	struct child *warden = &processes->warden;
	struct child *gofer = &processes->gofer;
	host_close(host_fd_take(&processes->control));
	host_close(host_fd_take(&processes->relay));

	child_await(warden, signal_fd);
	if (child_was_killed(warden))
		session_sweep(warden->id);
	child_reap(warden);
	child_await(gofer, signal_fd);
	child_reap(gofer);

	if (child_was_killed(warden))
		return REFUSE("the sandbox has ended because its warden process died: %s",
		              strsignal(warden->end.si_status));
	if (child_was_killed(gofer))
		return REFUSE("the sandbox has ended because its Gofer process died: %s",
		              strsignal(gofer->end.si_status));
	/* Whatever failed in these cases has said why. */
	if (!warden->id || child_has_failed(gofer))
		return -ECHILD;
	return warden->end.si_status;
}
