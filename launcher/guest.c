/* sandbox_attach: standing in for a process in a sandbox that another process runs. */
#include "launcher/client.h"
#include "launcher/refuse.h"
#include "launcher/stand_in.h"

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

static int guest_live(const char *socket_path, const struct description *description,
                      struct stand_in *stand_in, struct child *gofer)
{
	TRY(guest_introduce(socket_path, description, stand_in, gofer));
	streams_hand_over(&stand_in->streams);
	while (!stand_in->knows_outcome && stand_in->control.number >= 0 && !child_has_failed(gofer)) {
		struct pollfd watches[STAND_IN_MAX_WATCHES];
		if (poll(watches, stand_in_watch(stand_in, watches), -1) < 0 && errno != EINTR)
			return REFUSE("cannot wait for the sandbox: %s", error_text(-errno));
		TRY(stand_in_serve(stand_in, watches));
	}
	return 0;
}

int sandbox_attach(const char *socket_path, struct description *description,
                   const struct attach_options *options, struct sandbox_outcome *out)
{
	OWNED(stand_in) stand_in = stand_in_empty();
	TRY(stand_in_prepare(&stand_in, &description->process, options));

	struct child gofer = {0};
	const int error = guest_live(socket_path, description, &stand_in, &gofer);
	stand_in_hang_up(&stand_in);
	child_await(&gofer, stand_in.signals.number);
	child_reap(&gofer);
	TRY(error);
	if (child_has_failed(&gofer))
		return REFUSE("the container has ended because its Gofer process died");

	const struct sandbox_outcome cut_short = {.status = EXIT_SIGNAL_BASE + SIGKILL,
	                                          .sandbox_has_ended = true};
	*out = stand_in.knows_outcome ? stand_in.outcome : cut_short;
	return 0;
}
