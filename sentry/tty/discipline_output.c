/* Output processing and flow control. */
#include "sentry/tty/discipline.h"

static void output_push(struct discipline *discipline, uint8_t byte)
{
	if (discipline->stopped && ring_room(&discipline->output) > 0)
		discipline->held_bytes++;
	ring_push(&discipline->output, byte);
}

static void output_newline(struct discipline *discipline, uint32_t flags)
{
	if (flags & (LX_ONLRET | LX_ONLCR))
		discipline->column = 0;
	discipline->line_column = discipline->column;
	if (flags & LX_ONLCR)
		output_push(discipline, '\r');
	output_push(discipline, '\n');
}

static void output_return(struct discipline *discipline, uint32_t flags)
{
	if ((flags & LX_ONOCR) && discipline->column == 0)
		return;
	if (!(flags & LX_OCRNL) || (flags & LX_ONLRET))
		discipline->line_column = discipline->column = 0;
	output_push(discipline, flags & LX_OCRNL ? '\n' : '\r');
}

static void output_tab(struct discipline *discipline, uint32_t flags)
{
	const uint32_t width = TAB_COLUMNS - discipline->column % TAB_COLUMNS;
	discipline->column += width;
	if ((flags & LX_TABDLY) != LX_XTABS) {
		output_push(discipline, '\t');
		return;
	}
	for (uint32_t i = 0; i < width; i++)
		output_push(discipline, ' ');
}

static void output_byte(struct discipline *discipline, uint8_t byte)
{
	const uint32_t flags = discipline->settings.output_flags;
	if (!(flags & LX_OPOST)) {
		output_push(discipline, byte);
	} else if (byte == '\n') {
		output_newline(discipline, flags);
	} else if (byte == '\r') {
		output_return(discipline, flags);
	} else if (byte == '\t') {
		output_tab(discipline, flags);
	} else {
		if (byte == '\b' && discipline->column > 0)
			discipline->column--;
		if (!character_is_control(byte) && !discipline_is_continuation(discipline, byte))
			discipline->column++;
		const bool raise = (flags & LX_OLCUC) && byte >= 'a' && byte <= 'z';
		output_push(discipline, raise ? byte - 'a' + 'A' : byte);
	}
}

size_t discipline_write_room(const struct discipline *discipline)
{
	/* No byte grows to more than a tab's spaces. */
	return discipline->stopped ? 0 : ring_room(&discipline->output) / TAB_COLUMNS;
}

void discipline_write(struct discipline *discipline, struct bytes bytes)
{
	for (size_t i = 0; i < bytes.length; i++)
		output_byte(discipline, bytes.data[i]);
}

void discipline_echo(struct discipline *discipline, uint8_t byte)
{
	if (discipline_has(discipline, LX_ECHOCTL) && character_is_control(byte) && byte != '\t') {
		output_push(discipline, '^');
		output_push(discipline, byte ^ 0x40);
		discipline->column += 2;
	} else {
		output_byte(discipline, byte);
	}
}

uint32_t discipline_output_bytes(const struct discipline *discipline)
{
	return discipline->output.length - discipline->held_bytes;
}

void discipline_flush_output(struct discipline *discipline)
{
	ring_drop(&discipline->output, discipline->output.length);
	discipline->held_bytes = 0;
}

void discipline_stop(struct discipline *discipline)
{
	if (discipline->stopped)
		return;
	discipline->stopped = true;
	discipline->packet_status = (discipline->packet_status & ~LX_TIOCPKT_START) | LX_TIOCPKT_STOP;
}

void discipline_start(struct discipline *discipline)
{
	if (!discipline->stopped || discipline->stopped_by_call)
		return;
	discipline->stopped = false;
	discipline->held_bytes = 0;
	discipline->packet_status = (discipline->packet_status & ~LX_TIOCPKT_STOP) | LX_TIOCPKT_START;
}
