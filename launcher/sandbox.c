#include "launcher/sandbox.h"

#include "launcher/audit/run_log.h"
#include "launcher/host_probe.h"
#include "launcher/limits/limits.h"
#include "launcher/processes.h"
#include "launcher/reception.h"
#include "launcher/refuse.h"
#include "launcher/run/explain.h"
#include "launcher/signals.h"

/* What the Sentry and the Gofer need in order to start. */
#define FEWEST_DESCRIPTORS 128
#define NO_STATUS (-1)

struct sandbox {
	struct description *description;
	struct processes processes;
	struct stand_in *stand_in;
	struct reception *reception;
	int deadline; /* readable once the time is up; negative if there is no limit */
	bool has_timed_out;
	int imposed_status; /* if it is ended from outside; else NO_STATUS */
};

/* With no command to pass signals on to, those that would end a process end the sandbox. */
static void signals_heed(struct sandbox *sandbox, struct pollfd *watch)
{
	if (!watch->revents || sandbox->description->process.arguments.count > 0)
		return;
	watch->revents = 0;
	const int number = signals_take_fatal(watch->fd);
	if (number)
		sandbox->imposed_status = EXIT_SIGNAL_BASE + number;
}

/* Returns when a process has ended and no message is left, or when the sandbox is to be ended. */
static int sandbox_supervise(struct sandbox *sandbox)
{
	while (sandbox->imposed_status == NO_STATUS) {
		struct pollfd watches[STAND_IN_MAX_WATCHES + 1 + RECEPTION_MAX_WATCHES];
		struct pollfd *deadline = watches + stand_in_watch(sandbox->stand_in, watches);
		*deadline = (struct pollfd){sandbox->deadline, .events = POLLIN};
		struct pollfd *client_watches = deadline + 1;
		const size_t count =
		        client_watches + reception_watch(sandbox->reception, client_watches) - watches;
		const bool has_ended = processes_have_ended(&sandbox->processes);
		if (poll(watches, count, has_ended ? 0 : -1) < 0 && errno != EINTR)
			return REFUSE("cannot wait for the sandbox: %s", error_text(-errno));

		sandbox->has_timed_out = deadline->revents && !has_ended;
		if (sandbox->has_timed_out)
			return 0;
		signals_heed(sandbox, &watches[STAND_IN_WATCH_SIGNALS]);
		TRY(stand_in_serve(sandbox->stand_in, watches));
		if (has_ended &&
		    (!watches[STAND_IN_WATCH_CONTROL].revents || !sandbox->processes.warden.has_ended))
			return 0;
		reception_serve(sandbox->reception, client_watches, sandbox->processes.lifeline.number);
		if (sandbox->reception->stop_is_asked_for)
			sandbox->imposed_status = EXIT_SIGNAL_BASE + SIGKILL;
	}
	return 0;
}

static int sandbox_start_and_supervise(struct sandbox *sandbox)
{
	TRY(processes_start(&sandbox->processes, sandbox->description, sandbox->stand_in));
	streams_hand_over(&sandbox->stand_in->streams);
	return sandbox_supervise(sandbox);
}

static int host_describe(struct description *description, struct text *cpuinfo)
{
	limits_complete(&description->limits);
	TRY(limits_confine_cores(&description->limits));
	const int error = host_probe(&description->host, cpuinfo);
	if (error < 0)
		return REFUSE(
		        "cannot read the host's /proc/cpuinfo and limits: %s; sentry needs /proc mounted",
		        error_text(error));
	if (description->host.descriptor_limit < FEWEST_DESCRIPTORS)
		return REFUSE("the hard limit on open files is %u; raise it to at least %d (ulimit -n)",
		              description->host.descriptor_limit, FEWEST_DESCRIPTORS);
	return 0;
}

static int sandbox_live(struct description *description, struct reception *reception,
                        const struct attach_options *options, struct sandbox_outcome *out)
{
	OWNED(stand_in) stand_in = stand_in_empty();
	TRY(stand_in_prepare(&stand_in, &description->process, options));
	OWNED(text) cpuinfo = {0};
	TRY(host_describe(description, &cpuinfo));

	OWNED(host_fd) deadline = {-1};
	if (description->limits.timeout_ns)
		deadline.number = TRY(limits_deadline_start(&description->limits));

	struct sandbox sandbox = {description, .stand_in = &stand_in, .reception = reception,
	                          .deadline = deadline.number, .imposed_status = NO_STATUS};
	const int error = sandbox_start_and_supervise(&sandbox);
	terminal_resume_output(&stand_in.streams.terminal);
	const int status = processes_end(&sandbox.processes, stand_in.signals.number);
	if (sandbox.has_timed_out) {
		audit_limit(run_log(), "timeout", "the sandbox was ended");
		log_line("timed out (--timeout)");
		sandbox.imposed_status = EXIT_TIMED_OUT;
	}
	TRY(error);
	TRY(sandbox.has_timed_out ? 0 : status);
	*out = stand_in.outcome;
	out->was_stopped = reception->stop_is_asked_for;
	out->status = sandbox.imposed_status == NO_STATUS ? status : sandbox.imposed_status;
	if (out->failed_to_boot)
		out->status = boot_failure_status(out->failure);
	return 0;
}

int sandbox_serve(struct description *description, int listener, const struct attach_options *options,
                  struct sandbox_outcome *out)
{
	OWNED(reception) reception = {.listener = listener, .description = description};
	const int error = sandbox_live(description, &reception, options, out);
	run_log_exit(error < 0 ? EXIT_OWN_FAILURE : out->status);
	return error;
}

int sandbox_run(struct description *description, struct sandbox_outcome *out)
{
	return sandbox_serve(description, -1, &(struct attach_options){0}, out);
}
