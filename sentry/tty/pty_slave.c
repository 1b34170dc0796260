/* The driver of a pseudo-terminal's slave side. */
#include <string.h>

#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/time/clock.h"
#include "sentry/tty/pty.h"

#define VTIME_UNIT_MS 100

static struct discipline *discipline_of(const struct tty *tty)
{
	return &((struct pty *)tty->data)->discipline;
}

static void wake_master_to_read(struct pty *pty)
{
	const bool has_status = pty->in_packet_mode && pty->discipline.packet_status;
	if (has_status || discipline_output_bytes(&pty->discipline) > 0)
		wait_queue_wake(&pty->master_waiters, LX_POLL_READABLE | (has_status ? LX_POLLPRI : 0));
}

void pty_advance(struct pty *pty)
{
	struct discipline *discipline = &pty->discipline;
	const uint32_t line_at = discipline->line_at;
	const uint32_t output_bytes = discipline_output_bytes(discipline);
	const bool was_stopped = discipline->stopped;
	const bool was_full = ring_room(&discipline->typed) == 0;

	for (int signal_number; (signal_number = discipline_advance(discipline));)
		tty_signal(pty->slave, signal_number);

	if (discipline->line_at != line_at)
		tty_wake(pty->slave, LX_POLL_READABLE);
	if (was_stopped && !discipline->stopped)
		tty_wake(pty->slave, LX_POLL_WRITABLE);
	if (was_full)
		wait_queue_wake(&pty->master_waiters, LX_POLL_WRITABLE);
	if (discipline_output_bytes(discipline) != output_bytes ||
	    (pty->in_packet_mode && discipline->packet_status))
		wake_master_to_read(pty);
}

/* After a change of settings or a flush, anything may have become possible. */
static void pty_changed(struct pty *pty)
{
	pty_advance(pty);
	tty_wake(pty->slave, LX_POLL_READABLE | LX_POLL_WRITABLE);
	wait_queue_wake(&pty->master_waiters, LX_POLL_WRITABLE);
	wake_master_to_read(pty);
}

static long take_input(struct pty *pty, struct io *io)
{
	if (!discipline_has_input(&pty->discipline))
		return -EAGAIN;
	uint8_t bytes[DISCIPLINE_INPUT_BYTES];
	const struct discipline_read read =
	        discipline_peek(&pty->discipline, bytes, MIN(sizeof bytes, io->remaining));
	TRY(io_put_all(io, bytes, read.length));
	discipline_consume(&pty->discipline, read);
	pty_advance(pty);
	return read.length;
}

/* VTIME counts from the start of the read if VMIN is 0, and otherwise from the latest byte. */
static long read_raw(struct pty *pty, struct io *io)
{
	const size_t minimum = pty->discipline.settings.characters[LX_VMIN];
	const int64_t timeout_ms = pty->discipline.settings.characters[LX_VTIME] * VTIME_UNIT_MS;
	const uint64_t hang_ups = pty->slave->hang_ups;
	int64_t deadline_ns = minimum == 0 ? deadline_after_ms(timeout_ms) : DEADLINE_NEVER;
	long total = 0;
	long result = 0;
	while (pty->slave->hang_ups == hang_ups) {
		result = take_input(pty, io);
		if (result >= 0) {
			total += result;
			if ((size_t)total >= minimum || io->remaining == 0)
				break;
			deadline_ns = timeout_ms ? deadline_after_ms(timeout_ms) : DEADLINE_NEVER;
			continue;
		}
		if (result != -EAGAIN || (total == 0 && minimum > 0) || (io->flags & IO_NONBLOCK))
			break;
		result = wait_on(io->task, &pty->slave->waiters, LX_POLLIN, deadline_ns);
		if (result < 0)
			break;
	}
	const bool polls = minimum == 0 && timeout_ms == 0 && result == -EAGAIN;
	return total > 0 || result == -ETIMEDOUT || polls ? total : result;
}

static long slave_read(struct tty *tty, UNUSED struct file *file, struct io *io)
{
	return discipline_has(discipline_of(tty), LX_ICANON) ? take_input(tty->data, io)
	                                                     : read_raw(tty->data, io);
}

static long slave_write(struct tty *tty, UNUSED struct file *file, struct io *io)
{
	struct discipline *discipline = discipline_of(tty);
	uint8_t bytes[RING_BYTES];
	long total = 0;
	long count = -EAGAIN;
	while (io->remaining > 0 && discipline_write_room(discipline) > 0) {
		count = io_get(io, bytes, discipline_write_room(discipline));
		if (count < 0)
			break;
		discipline_write(discipline, (struct bytes){bytes, count});
		total += count;
	}
	if (total > 0)
		wake_master_to_read(tty->data);
	return total > 0 ? total : count;
}

static uint32_t slave_poll(struct tty *tty)
{
	const struct discipline *discipline = discipline_of(tty);
	const uint8_t *characters = discipline->settings.characters;
	const bool needs_minimum = !discipline_has(discipline, LX_ICANON) && characters[LX_VTIME] == 0;
	const bool readable =
	        discipline_has_input(discipline) &&
	        (!needs_minimum || discipline->line_at - discipline->read_at >= characters[LX_VMIN]);
	return (readable ? LX_POLL_READABLE : 0) |
	       (discipline_write_room(discipline) > 0 ? LX_POLL_WRITABLE : 0);
}

static int slave_get_settings(struct tty *tty, struct lx_termios2 *out)
{
	*out = discipline_of(tty)->settings;
	return 0;
}

/* Output is with the master as soon as it is written, so there is never anything to drain. */
static int slave_set_settings(struct tty *tty, const struct lx_termios2 *settings, enum tty_change when)
{
	struct lx_termios2 accepted = *settings;
	accepted.control_flags = (accepted.control_flags & ~(LX_CSIZE | LX_PARENB)) | LX_CS8 | LX_CREAD;
	if (when == TTY_CHANGE_FLUSH)
		discipline_flush_input(discipline_of(tty));
	discipline_set(discipline_of(tty), &accepted);
	pty_changed(tty->data);
	return 0;
}

static int slave_get_size(struct tty *tty, struct lx_winsize *out)
{
	*out = ((struct pty *)tty->data)->size;
	return 0;
}

static int slave_set_size(struct tty *tty, const struct lx_winsize *size)
{
	struct pty *pty = tty->data;
	if (memcmp(&pty->size, size, sizeof *size) != 0)
		tty_signal(tty, LX_SIGWINCH);
	pty->size = *size;
	return 0;
}

static void control_flow(struct discipline *discipline, uint32_t action)
{
	if (action == LX_TCOOFF) {
		discipline->stopped_by_call = true;
		discipline_stop(discipline);
	} else if (action == LX_TCOON && discipline->stopped_by_call) {
		discipline->stopped_by_call = false;
		discipline_start(discipline);
	} else if (action != LX_TCOON) {
		const uint8_t byte =
		        discipline->settings.characters[action == LX_TCIOFF ? LX_VSTOP : LX_VSTART];
		if (byte)
			ring_push(&discipline->output, byte);
	}
}

static int slave_control(struct tty *tty, uint32_t request, uint32_t argument)
{
	struct discipline *discipline = discipline_of(tty);
	if (request == LX_TIOCINQ)
		return discipline_input_bytes(discipline);
	if (request == LX_TIOCOUTQ || request == LX_TCSBRK)
		return 0;
	if (request == LX_TCXONC)
		control_flow(discipline, argument);
	if (request == LX_TCFLSH && argument != LX_TCOFLUSH)
		discipline_flush_input(discipline);
	if (request == LX_TCFLSH && argument != LX_TCIFLUSH) {
		discipline_flush_output(discipline);
		discipline->packet_status |= LX_TIOCPKT_FLUSHWRITE;
	}
	pty_changed(tty->data);
	return 0;
}

static int slave_open(struct tty *tty)
{
	struct pty *pty = tty->data;
	if (pty->is_locked)
		return -EIO;
	pty->slave_was_closed = false;
	return 0;
}

static void slave_close(struct tty *tty)
{
	struct pty *pty = tty->data;
	pty->slave_was_closed = true;
	wait_queue_wake(&pty->master_waiters, LX_POLL_READABLE | LX_POLL_WRITABLE | LX_POLLHUP);
}

static void slave_release(struct tty *tty)
{
	memory_free(tty->data);
}

const struct tty_driver pty_slave_driver = {
        .read = slave_read,
        .write = slave_write,
        .poll = slave_poll,
        .get_settings = slave_get_settings,
        .set_settings = slave_set_settings,
        .get_size = slave_get_size,
        .set_size = slave_set_size,
        .control = slave_control,
        .open = slave_open,
        .close = slave_close,
        .release = slave_release,
        .is_pseudo = true,
};
