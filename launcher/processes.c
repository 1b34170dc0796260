#include "launcher/processes.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "base/session.h"
#include "launcher/network/gofer.h"
#include "launcher/refuse.h"
#include "launcher/spawn.h"
#include "sentry/boot/wire_file.h"

#define KERNEL_PROGRAM "sentry-kernel"

static int network_start(struct child *gofer, struct description *description, int log,
                         struct host_fd *sentry_end)
{
	if (!network_has_gofer(&description->network))
		return 0;
	OWNED(host_fd) gofer_end = {-1};
	TRY(socket_pair_new(&gofer_end, sentry_end));
	return network_gofer_start(description, gofer_end.number, log, &gofer->id);
}

static void sandbox_encode(const void *description, struct writer *writer)
{
	description_encode(description, writer);
}

static int kernel_start(struct processes *processes, const struct description *description,
                        const struct streams *streams, int attachment, int network)
{
	OWNED(host_fd) stored = {wire_file_store(sandbox_encode, description, DESCRIPTION_MAX_BYTES)};
	if (stored.number < 0)
		return REFUSE("cannot store the sandbox's description: %s", error_text(stored.number));
	OWNED(host_fd) supervisor = {-1};
	TRY(socket_pair_new(&processes->lifeline, &supervisor));

	const int descriptors[SENTRY_FD_COUNT] = {
	        [STDIN_FILENO] = streams->null.number,   [STDOUT_FILENO] = streams->null.number,
	        [SENTRY_FD_LOG] = streams->log,          [SENTRY_FD_SUPERVISOR] = supervisor.number,
	        [SENTRY_FD_DESCRIPTION] = stored.number, [SENTRY_FD_ATTACHMENT] = attachment,
	        [SENTRY_FD_NETWORK] = network,
	};
	const char *const arguments[] = {KERNEL_PROGRAM, NULL};
	return helper_spawn(arguments, descriptors, SENTRY_FD_COUNT, &processes->warden.id);
}

int processes_start(struct processes *processes, struct description *description, struct stand_in *stand_in)
{
	*processes = (struct processes){.lifeline = {-1}};
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return REFUSE("cannot become a subreaper: %s", error_text(-errno));

	OWNED(host_fd) gofer = {TRY(stand_in_start_gofer(stand_in, description, &processes->gofer))};
	OWNED(host_fd) network = {-1};
	TRY(network_start(&processes->network_gofer, description, stand_in->streams.log, &network));
	OWNED(host_fd) attachment = {TRY(stand_in_offer(stand_in, -1, gofer.number))};
	return kernel_start(processes, description, &stand_in->streams, attachment.number, network.number);
}

bool processes_have_ended(struct processes *processes)
{
	/* A Gofer exits with 0 when the Sentry has gone, and the warden is about to follow. */
	return child_has_ended(&processes->warden) || child_has_failed(&processes->gofer) ||
	       child_has_failed(&processes->network_gofer);
}

int processes_end(struct processes *processes, int signal_fd)
{
	struct child *warden = &processes->warden;
	struct child *gofer = &processes->gofer;
	struct child *network_gofer = &processes->network_gofer;
	host_close(host_fd_take(&processes->lifeline));

	child_await(warden, signal_fd);
	if (child_was_killed(warden))
		session_sweep(warden->id);
	child_reap(warden);
	child_await(gofer, signal_fd);
	child_reap(gofer);
	child_await(network_gofer, signal_fd);
	child_reap(network_gofer);

	TRY(child_require_unkilled(warden, "warden"));
	TRY(child_require_unkilled(gofer, "Gofer"));
	TRY(child_require_unkilled(network_gofer, "network Gofer"));
	/* Whatever failed in these cases has said why. */
	if (!warden->id || child_has_failed(gofer) || child_has_failed(network_gofer))
		return -ECHILD;
	return warden->end.si_status;
}
