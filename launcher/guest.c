/* sandbox_attach: standing in for a process in a sandbox that another process runs. */
#include <sys/socket.h>

#include "base/timer.h"
#include "launcher/client.h"
#include "launcher/host_probe.h"
#include "launcher/limits/limits.h"
#include "launcher/refuse.h"
#include "launcher/stand_in.h"

#define KILL_PATIENCE_NS (5 * NS_PER_SECOND)

/* The Sentry would wait for the greeting with every other container halted. */
static int gofer_start_and_await(struct stand_in *stand_in, const struct description *description,
                                 struct child *gofer)
{
	OWNED(host_fd) socket = {TRY(stand_in_start_gofer(stand_in, description, gofer))};
	struct pollfd greeting = {socket.number, .events = POLLIN};
	while (poll(&greeting, 1, -1) < 0 && errno == EINTR)
		continue;
	/* It has said why it did not start. */
	return greeting.revents & POLLHUP ? -ECHILD : host_fd_take(&socket);
}

static int guest_introduce(const char *socket_path, const struct description *description,
                           struct stand_in *stand_in, struct child *gofer)
{
	IGNORE(host_limits_raise());
	OWNED(host_fd) gofer_socket = {-1};
	if (description->container.mount_count > 0)
		gofer_socket.number = TRY(gofer_start_and_await(stand_in, description, gofer));
	OWNED(host_fd) stored = {description_store_guest(description)};
	if (stored.number < 0)
		return REFUSE("cannot store the process's description: %s", error_text(stored.number));

	OWNED(host_fd) control = {TRY(stand_in_offer(stand_in, stored.number, gofer_socket.number))};
	const int error = supervisor_call(socket_path, CONTROL_ATTACH, control.number, NULL);
	return error < 0 ? REFUSE("cannot enter the sandbox: %s", client_error_text(error)) : 0;
}

/* Returns whether `deadline` has passed first. */
static int guest_serve(struct stand_in *stand_in, struct child *gofer, int deadline)
{
	while (!stand_in->knows_outcome && stand_in->control.number >= 0 && !child_has_failed(gofer)) {
		struct pollfd watches[1 + STAND_IN_MAX_WATCHES] = {{deadline, .events = POLLIN}};
		if (poll(watches, 1 + stand_in_watch(stand_in, watches + 1), -1) < 0 && errno != EINTR)
			return REFUSE("cannot wait for the sandbox: %s", error_text(-errno));
		TRY(stand_in_serve(stand_in, watches + 1));
		if (watches[0].revents && !stand_in->knows_outcome)
			return true;
	}
	return false;
}

/* Returns whether the process has timed out. */
static int guest_live(const char *socket_path, const struct description *description,
                      struct stand_in *stand_in, struct child *gofer)
{
	OWNED(host_fd) deadline = {-1};
	if (description->limits.timeout_ns)
		deadline.number = TRY(limits_deadline_start(&description->limits));
	TRY(guest_introduce(socket_path, description, stand_in, gofer));
	streams_hand_over(&stand_in->streams);
	if (!TRY(guest_serve(stand_in, gofer, deadline.number)))
		return false;

	/* To the Sentry this is the stand-in's death, but it can still report that the process is gone. */
	shutdown(stand_in->control.number, SHUT_WR);
	OWNED(host_fd) patience = {
	        TRY(limits_deadline_start(&(struct limits){.timeout_ns = KILL_PATIENCE_NS}))};
	TRY(guest_serve(stand_in, gofer, patience.number));
	return true;
}

int sandbox_attach(const char *socket_path, struct description *description,
                   const struct attach_options *options, struct sandbox_outcome *out)
{
	OWNED(stand_in) stand_in = stand_in_empty();
	TRY(stand_in_prepare(&stand_in, &description->process, options));

	struct child gofer = {0};
	const int result = guest_live(socket_path, description, &stand_in, &gofer);
	stand_in_hang_up(&stand_in);
	child_await(&gofer, stand_in.signals.number);
	child_reap(&gofer);
	const bool has_timed_out = TRY(result);
	if (child_has_failed(&gofer))
		return REFUSE("the container has ended because its Gofer process died");

	if (has_timed_out)
		*out = (struct sandbox_outcome){.status = EXIT_TIMED_OUT, .has_timed_out = true};
	else if (stand_in.knows_outcome)
		*out = stand_in.outcome;
	else
		*out = (struct sandbox_outcome){.status = EXIT_SIGNAL_BASE + SIGKILL,
		                                .sandbox_has_ended = true};
	return 0;
}
