#include "launcher/stdio/terminal.h"

#include <signal.h>
#include <unistd.h>

#include "launcher/signals.h"

#define TCSBRK_DRAIN_ONLY 1

static int terminal_ioctl(const struct terminal *terminal, uint32_t request, uintptr_t argument)
{
	/*
	 * A call that waits for suspended output would keep this process from the request that resumes it,
	 * and from --timeout. The Sentry restarts it.
	 */
	if (terminal->output_suspended)
		return (int)signals_call_briefly(SYS_ioctl, terminal->fd.number, request, argument);
	return host_call(SYS_ioctl, terminal->fd.number, request, argument);
}

/* Job control applies only to a controlling terminal. */
static bool is_in_background(const struct terminal *terminal)
{
	const pid_t foreground = tcgetpgrp(terminal->fd.number);
	return foreground > 0 && foreground != getpgrp();
}

int terminal_require_foreground(const struct terminal *terminal, int stop_signal)
{
	return is_in_background(terminal) && signals_stop_job(stop_signal) ? -EINTR : 0;
}

static int settings_get(const struct terminal *terminal, struct writer *data)
{
	struct lx_termios2 settings = {0};
	TRY(terminal_ioctl(terminal, LX_TCGETS2, (uintptr_t)&settings));
	relay_settings_encode(&settings, data);
	return 0;
}

static int settings_set(struct terminal *terminal, const struct relay_request *request)
{
	if (!terminal->settings_changed)
		TRY(terminal_ioctl(terminal, LX_TCGETS2, (uintptr_t)&terminal->original_settings));
	terminal->settings_changed = true;
	const uint32_t call = LX_TCSETS2 + request->argument;
	if (!terminal->output_suspended)
		return terminal_ioctl(terminal, call, (uintptr_t)&request->settings);

	/* The calls that drain would wait for any writer that is held up, and no signal ends that wait. */
	if (call == LX_TCSETSF2)
		TRY(terminal_ioctl(terminal, LX_TCFLSH, LX_TCIFLUSH));
	return terminal_ioctl(terminal, LX_TCSETS2, (uintptr_t)&request->settings);
}

static int size_get(const struct terminal *terminal, struct writer *data)
{
	struct lx_winsize size = {0};
	TRY(terminal_ioctl(terminal, LX_TIOCGWINSZ, (uintptr_t)&size));
	relay_size_encode(&size, data);
	return 0;
}

static int output_count(const struct terminal *terminal)
{
	int count = 0;
	TRY(terminal_ioctl(terminal, LX_TIOCOUTQ, (uintptr_t)&count));
	return count;
}

static int flow_control(struct terminal *terminal, uint32_t action)
{
	TRY(terminal_ioctl(terminal, LX_TCXONC, action));
	if (action == LX_TCOOFF || action == LX_TCOON)
		terminal->output_suspended = action == LX_TCOOFF;
	return 0;
}

static int terminal_change(struct terminal *terminal, const struct relay_request *request)
{
	TRY(terminal_require_foreground(terminal, SIGTTOU));
	/* Earlier output must be processed under the earlier settings. */
	if (!terminal->output_suspended)
		pump_flush(terminal->pump);

	switch (request->call) {
	case RELAY_SET_SETTINGS:
		return settings_set(terminal, request);
	case RELAY_SET_SIZE:
		return terminal_ioctl(terminal, LX_TIOCSWINSZ, (uintptr_t)&request->size);
	case RELAY_FLUSH:
		return terminal_ioctl(terminal, LX_TCFLSH, request->argument);
	case RELAY_FLOW:
		return flow_control(terminal, request->argument);
	case RELAY_DRAIN:
		return terminal_ioctl(terminal, LX_TCSBRK, TCSBRK_DRAIN_ONLY);
	default:
		return -EINVAL;
	}
}

int terminal_serve(struct terminal *terminal, const struct relay_request *request, struct writer *data)
{
	if (terminal->fd.number < 0 || request->stream != terminal->stream)
		return -ENOTTY;

	switch (request->call) {
	case RELAY_GET_SETTINGS:
		return settings_get(terminal, data);
	case RELAY_GET_SIZE:
		return size_get(terminal, data);
	case RELAY_COUNT_OUTPUT:
		return output_count(terminal);
	default:
		return terminal_change(terminal, request);
	}
}

void terminal_resume_output(struct terminal *terminal)
{
	if (!terminal->output_suspended)
		return;

	/* Even from the background, since the terminal would stay frozen for everyone. */
	const sighandler_t earlier = signal(SIGTTOU, SIG_IGN);
	IGNORE(flow_control(terminal, LX_TCOON));
	signal(SIGTTOU, earlier);
}

void terminal_cleanup(struct terminal *terminal)
{
	/* Once the job is in the background, the settings are those of whoever took the terminal over. */
	if (terminal->settings_changed && !is_in_background(terminal))
		IGNORE(terminal_ioctl(terminal, LX_TCSETSW2, (uintptr_t)&terminal->original_settings));
	host_fd_cleanup(&terminal->fd);
}
