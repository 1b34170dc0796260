/*
 * The caller's terminal as a tty. Its line discipline is the host's, and the launcher relays all but output.
 */
#include "base/memory.h"
#include "sentry/fs/host/channel.h"
#include "sentry/fs/host/inodes.h"
#include "sentry/kernel/wait.h"

#define NS_PER_VTIME (NS_PER_SECOND / 10)

struct host_terminal {
	struct channel channel;
	struct tty *tty;
	bool stops_background_writes; /* as of the last time that the settings were seen */
};

static struct host_terminal *terminal_of(const struct tty *tty)
{
	return tty_data(tty);
}

static int terminal_call(const struct tty *tty, struct relay_request request, struct bytes *data)
{
	return channel_call(&terminal_of(tty)->channel, request, data);
}

static int terminal_get_settings(struct tty *tty, struct lx_termios2 *out)
{
	struct reader reply;
	TRY(terminal_call(tty, (struct relay_request){.call = RELAY_GET_SETTINGS}, &reply.rest));
	TRY(relay_settings_decode(&reply, out));
	terminal_of(tty)->stops_background_writes = out->local_flags & LX_TOSTOP;
	return 0;
}

static int terminal_set_settings(struct tty *tty, const struct lx_termios2 *settings, enum tty_change when)
{
	static const uint32_t requests[] = {[TTY_CHANGE_NOW] = LX_TCSETS2,
	                                    [TTY_CHANGE_DRAIN] = LX_TCSETSW2,
	                                    [TTY_CHANGE_FLUSH] = LX_TCSETSF2};
	const struct relay_request request = {
	        .call = RELAY_SET_SETTINGS, .argument = requests[when] - LX_TCSETS2, .settings = *settings};
	TRY(terminal_call(tty, request, NULL));
	terminal_of(tty)->stops_background_writes = settings->local_flags & LX_TOSTOP;
	/* A read that waits may be under other rules now. */
	tty_wake(tty, LX_POLLIN | LX_POLLRDNORM);
	return 0;
}

static int terminal_get_size(struct tty *tty, struct lx_winsize *out)
{
	struct reader reply;
	TRY(terminal_call(tty, (struct relay_request){.call = RELAY_GET_SIZE}, &reply.rest));
	return relay_size_decode(&reply, out);
}

/* The host sends the SIGWINCH, by way of the launcher. */
static int terminal_set_size(struct tty *tty, const struct lx_winsize *size)
{
	return terminal_call(tty, (struct relay_request){.call = RELAY_SET_SIZE, .size = *size}, NULL);
}

static int terminal_control(struct tty *tty, uint32_t request, uint32_t argument)
{
	switch (request) {
	case LX_TIOCINQ:
		return channel_count_input(&terminal_of(tty)->channel);
	case LX_TIOCOUTQ:
		return terminal_call(tty, (struct relay_request){.call = RELAY_COUNT_OUTPUT}, NULL);
	case LX_TCFLSH:
		return terminal_call(tty, (struct relay_request){RELAY_FLUSH, .argument = argument}, NULL);
	case LX_TCXONC:
		return terminal_call(tty, (struct relay_request){RELAY_FLOW, .argument = argument}, NULL);
	case LX_TCSBRK:
		/* As on a pty, there is no line to send a break down. */
		return terminal_call(tty, (struct relay_request){.call = RELAY_DRAIN}, NULL);
	default:
		return -ENOTTY;
	}
}

/* With VMIN at 0, a read waits for VTIME at most, and then returns nothing. */
static long timed_read(struct tty *tty, struct file *file, struct io *io, uint8_t tenths)
{
	const int64_t deadline_ns = monotonic_now_ns() + tenths * NS_PER_VTIME;
	long result = -EAGAIN;
	while (result == -EAGAIN) {
		const int woken = wait_on(io->task, file->wait_queue, LX_POLLIN, deadline_ns);
		if (woken < 0)
			return woken == -ETIMEDOUT ? 0 : woken;
		result = channel_read(&terminal_of(tty)->channel, io);
	}
	return result;
}

static long terminal_read(struct tty *tty, struct file *file, struct io *io)
{
	const long result = channel_read(&terminal_of(tty)->channel, io);
	if (result != -EAGAIN)
		return result;

	struct lx_termios2 settings;
	TRY(terminal_get_settings(tty, &settings));
	if ((settings.local_flags & LX_ICANON) || settings.characters[LX_VMIN] > 0)
		return -EAGAIN;
	if (settings.characters[LX_VTIME] == 0)
		return 0;
	return io->flags & IO_NONBLOCK ? -EAGAIN : timed_read(tty, file, io, settings.characters[LX_VTIME]);
}

static long terminal_write(struct tty *tty, UNUSED struct file *file, struct io *io)
{
	const long result = channel_write(&terminal_of(tty)->channel, io);
	return result == -EPIPE ? -EIO : result;
}

static uint32_t terminal_poll(struct tty *tty)
{
	return channel_poll(&terminal_of(tty)->channel);
}

static bool terminal_stops_background_writes(struct tty *tty)
{
	return terminal_of(tty)->stops_background_writes;
}

static void terminal_release(struct tty *tty)
{
	channel_close(&terminal_of(tty)->channel);
	memory_free(terminal_of(tty));
}

static const struct tty_driver driver = {
        .read = terminal_read,
        .write = terminal_write,
        .poll = terminal_poll,
        .get_settings = terminal_get_settings,
        .set_settings = terminal_set_settings,
        .get_size = terminal_get_size,
        .set_size = terminal_set_size,
        .control = terminal_control,
        .stops_background_writes = terminal_stops_background_writes,
        .release = terminal_release,
        .is_pseudo = true,
};

static void terminal_wake(struct channel *channel, uint32_t events)
{
	tty_wake(CONTAINER_OF(channel, struct host_terminal, channel)->tty, events);
}

int host_terminal_new(const struct host_stream *stream, struct tty **out)
{
	SCOPED struct host_terminal *terminal = memory_new(struct host_terminal);
	if (!terminal)
		return -ENOMEM;
	terminal->channel.wake = terminal_wake;
	TRY(channel_open(&terminal->channel, stream->set, stream->number));

	const int error = tty_new(&driver, terminal, &terminal->tty);
	if (error < 0) {
		channel_close(&terminal->channel);
		return error;
	}
	*out = TAKE(terminal)->tty;
	return 0;
}
