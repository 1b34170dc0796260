/* Input processing and line editing. */
#include "sentry/tty/discipline.h"

#include <string.h>

#include "abi/signal.h"

#define CONTROL(letter) ((letter)&0x1f)
#define SLOT(position) ((position) % DISCIPLINE_INPUT_BYTES)
/* As a setting it turns a special character off; at the end of a line in `input` it marks end of file. */
#define DISABLED 0

enum erase_kind {
	ERASE_CHARACTER,
	ERASE_WORD,
	ERASE_LINE
};

void discipline_init(struct discipline *discipline)
{
	discipline->settings = (struct lx_termios2){
	        .input_flags = LX_ICRNL | LX_IXON,
	        .output_flags = LX_OPOST | LX_ONLCR,
	        .control_flags = LX_B38400 | LX_CS8 | LX_CREAD,
	        .local_flags = LX_ISIG | LX_ICANON | LX_ECHO | LX_ECHOE | LX_ECHOK | LX_ECHOCTL | LX_ECHOKE |
	                       LX_IEXTEN,
	        .characters = {[LX_VINTR] = CONTROL('C'),
	                       [LX_VQUIT] = CONTROL('\\'),
	                       [LX_VERASE] = 0x7f,
	                       [LX_VKILL] = CONTROL('U'),
	                       [LX_VEOF] = CONTROL('D'),
	                       [LX_VMIN] = 1,
	                       [LX_VSTART] = CONTROL('Q'),
	                       [LX_VSTOP] = CONTROL('S'),
	                       [LX_VSUSP] = CONTROL('Z'),
	                       [LX_VREPRINT] = CONTROL('R'),
	                       [LX_VDISCARD] = CONTROL('O'),
	                       [LX_VWERASE] = CONTROL('W'),
	                       [LX_VLNEXT] = CONTROL('V')},
	        .input_speed = 38400,
	        .output_speed = 38400,
	};
}

bool discipline_is_canonical(const struct discipline *discipline)
{
	return discipline_has(discipline, LX_ICANON) && !discipline_has(discipline, LX_EXTPROC);
}

static bool has_input_flag(const struct discipline *discipline, uint32_t flag)
{
	return discipline->settings.input_flags & flag;
}

static bool is_special(const struct discipline *discipline, unsigned index, uint8_t byte)
{
	return byte != DISABLED && discipline->settings.characters[index] == byte;
}

static bool has_standard_flow_control(const struct discipline *discipline)
{
	return has_input_flag(discipline, LX_IXON) && is_special(discipline, LX_VSTOP, CONTROL('S')) &&
	       is_special(discipline, LX_VSTART, CONTROL('Q'));
}

void discipline_set(struct discipline *discipline, const struct lx_termios2 *settings)
{
	const bool was_canonical = discipline_is_canonical(discipline);
	const bool was_external = discipline_has(discipline, LX_EXTPROC);
	const bool had_flow_control = has_input_flag(discipline, LX_IXON);
	const bool had_standard_flow_control = has_standard_flow_control(discipline);
	discipline->settings = *settings;

	/* What is queued when the mode changes becomes one finished line. */
	if (was_canonical != discipline_is_canonical(discipline)) {
		memset(discipline->ends_line, 0, sizeof discipline->ends_line);
		if (!was_canonical && discipline->write_at != discipline->read_at)
			discipline->ends_line[SLOT(discipline->write_at - 1)] = true;
		discipline->line_at = discipline->write_at;
		discipline->erasing = discipline->literal_next = false;
	}
	if (had_flow_control && !has_input_flag(discipline, LX_IXON))
		discipline_start(discipline);
	if (had_standard_flow_control != has_standard_flow_control(discipline)) {
		discipline->packet_status &= ~(LX_TIOCPKT_DOSTOP | LX_TIOCPKT_NOSTOP);
		discipline->packet_status |=
		        had_standard_flow_control ? LX_TIOCPKT_NOSTOP : LX_TIOCPKT_DOSTOP;
	}
	if (was_external || discipline_has(discipline, LX_EXTPROC))
		discipline->packet_status |= LX_TIOCPKT_IOCTL;
}

static void drop_input(struct discipline *discipline)
{
	discipline->read_at = discipline->line_at = discipline->write_at;
	discipline->erasing = discipline->literal_next = false;
	discipline->packet_status |= LX_TIOCPKT_FLUSHREAD;
}

void discipline_flush_input(struct discipline *discipline)
{
	ring_drop(&discipline->typed, discipline->typed.length);
	drop_input(discipline);
}

static void show(struct discipline *discipline, const char *text)
{
	discipline_write(discipline, bytes_of_string(text));
}

static void finish_erasing(struct discipline *discipline)
{
	if (discipline->erasing)
		show(discipline, "/");
	discipline->erasing = false;
}

static void echo_typed(struct discipline *discipline, uint8_t byte)
{
	if (!discipline_has(discipline, LX_ECHO))
		return;
	finish_erasing(discipline);
	if (discipline->line_at == discipline->write_at)
		discipline->line_column = discipline->column;
	discipline_echo(discipline, byte);
}

/* The last slot is kept for the byte that ends the line, so that an overlong line can still be finished. */
static void store(struct discipline *discipline, uint8_t byte, bool ends_line)
{
	if (discipline->write_at - discipline->read_at >= DISCIPLINE_INPUT_BYTES - !ends_line)
		return;
	discipline->input[SLOT(discipline->write_at)] = byte;
	discipline->ends_line[SLOT(discipline->write_at)] = ends_line;
	discipline->write_at++;
	if (ends_line || !discipline_is_canonical(discipline))
		discipline->line_at = discipline->write_at;
}

static void receive_plain(struct discipline *discipline, uint8_t byte)
{
	echo_typed(discipline, byte);
	if (byte == 0xff && has_input_flag(discipline, LX_PARMRK))
		store(discipline, byte, false);
	store(discipline, byte, false);
}

static uint32_t echo_width(const struct discipline *discipline, uint8_t byte)
{
	if (character_is_control(byte))
		return discipline_has(discipline, LX_ECHOCTL) ? 2 : 0;
	return !discipline_is_continuation(discipline, byte);
}

/* The columns that a tab at the end of the line takes. */
static uint32_t last_tab_width(const struct discipline *discipline)
{
	uint32_t columns = 0;
	for (uint32_t at = discipline->write_at; at != discipline->line_at; at--) {
		const uint8_t byte = discipline->input[SLOT(at - 1)];
		if (byte == '\t')
			return TAB_COLUMNS - columns % TAB_COLUMNS;
		columns += echo_width(discipline, byte);
	}
	return TAB_COLUMNS - (columns + discipline->line_column) % TAB_COLUMNS;
}

/* Shows that the `length` bytes just past the end of the line are gone. */
static void echo_erased(struct discipline *discipline, uint32_t length, enum erase_kind kind)
{
	const uint8_t first = discipline->input[SLOT(discipline->write_at)];
	if (discipline_has(discipline, LX_ECHOPRT)) {
		if (!discipline->erasing)
			show(discipline, "\\");
		discipline->erasing = true;
		for (uint32_t i = 0; i < length; i++)
			discipline_echo(discipline, discipline->input[SLOT(discipline->write_at + i)]);
	} else if (kind == ERASE_CHARACTER && !discipline_has(discipline, LX_ECHOE)) {
		discipline_echo(discipline, discipline->settings.characters[LX_VERASE]);
	} else if (first == '\t') {
		for (uint32_t i = last_tab_width(discipline); i > 0; i--)
			show(discipline, "\b");
	} else {
		for (uint32_t i = echo_width(discipline, first); i > 0; i--)
			show(discipline, "\b \b");
	}
}

static bool is_word_byte(uint8_t byte)
{
	const uint8_t lower = byte | 0x20;
	return (lower >= 'a' && lower <= 'z') || (byte >= '0' && byte <= '9') || byte == '_' || byte >= 0xc0;
}

/* Kills the line without rubbing it out on the screen. */
static void abandon_line(struct discipline *discipline)
{
	discipline->write_at = discipline->line_at;
	if (!discipline_has(discipline, LX_ECHO))
		return;
	finish_erasing(discipline);
	discipline_echo(discipline, discipline->settings.characters[LX_VKILL]);
	if (discipline_has(discipline, LX_ECHOK))
		show(discipline, "\n");
}

static void erase(struct discipline *discipline, enum erase_kind kind)
{
	const uint32_t rubs_out = LX_ECHO | LX_ECHOK | LX_ECHOKE | LX_ECHOE;
	if (discipline->write_at == discipline->line_at)
		return;
	if (kind == ERASE_LINE && (discipline->settings.local_flags & rubs_out) != rubs_out) {
		abandon_line(discipline);
		return;
	}

	bool in_word = false;
	do {
		uint32_t start = discipline->write_at - 1;
		while (start != discipline->line_at &&
		       discipline_is_continuation(discipline, discipline->input[SLOT(start)]))
			start--;
		const uint8_t first = discipline->input[SLOT(start)];
		if (discipline_is_continuation(discipline, first) ||
		    (kind == ERASE_WORD && in_word && !is_word_byte(first)))
			break;
		in_word = is_word_byte(first);

		const uint32_t length = discipline->write_at - start;
		discipline->write_at = start;
		if (discipline_has(discipline, LX_ECHO))
			echo_erased(discipline, length, kind);
	} while (kind != ERASE_CHARACTER && discipline->write_at != discipline->line_at);

	if (discipline->write_at == discipline->line_at)
		finish_erasing(discipline);
}

static void begin_literal(struct discipline *discipline)
{
	discipline->literal_next = true;
	if (!discipline_has(discipline, LX_ECHO))
		return;
	finish_erasing(discipline);
	if (discipline_has(discipline, LX_ECHOCTL))
		show(discipline, "^\b");
}

static void reprint(struct discipline *discipline, uint8_t byte)
{
	finish_erasing(discipline);
	discipline_echo(discipline, byte);
	show(discipline, "\n");
	for (uint32_t at = discipline->line_at; at != discipline->write_at; at++)
		discipline_echo(discipline, discipline->input[SLOT(at)]);
}

static void receive_canonical(struct discipline *discipline, uint8_t byte)
{
	const bool extended = discipline_has(discipline, LX_IEXTEN);
	if (is_special(discipline, LX_VERASE, byte)) {
		erase(discipline, ERASE_CHARACTER);
	} else if (extended && is_special(discipline, LX_VWERASE, byte)) {
		erase(discipline, ERASE_WORD);
	} else if (is_special(discipline, LX_VKILL, byte)) {
		erase(discipline, ERASE_LINE);
	} else if (extended && is_special(discipline, LX_VLNEXT, byte)) {
		begin_literal(discipline);
	} else if (extended && discipline_has(discipline, LX_ECHO) &&
	           is_special(discipline, LX_VREPRINT, byte)) {
		reprint(discipline, byte);
	} else if (byte == '\n') {
		if (discipline_has(discipline, LX_ECHO | LX_ECHONL))
			show(discipline, "\n");
		store(discipline, byte, true);
	} else if (is_special(discipline, LX_VEOF, byte)) {
		store(discipline, DISABLED, true);
	} else if (is_special(discipline, LX_VEOL, byte) ||
	           (extended && is_special(discipline, LX_VEOL2, byte))) {
		echo_typed(discipline, byte);
		store(discipline, byte, true);
	} else {
		receive_plain(discipline, byte);
	}
}

static bool receive_flow_control(struct discipline *discipline, uint8_t byte)
{
	if (!has_input_flag(discipline, LX_IXON))
		return false;
	if (is_special(discipline, LX_VSTART, byte)) {
		discipline_start(discipline);
		return true;
	}
	if (is_special(discipline, LX_VSTOP, byte)) {
		discipline_stop(discipline);
		return true;
	}
	if (has_input_flag(discipline, LX_IXANY))
		discipline_start(discipline);
	return false;
}

static int receive_signal(struct discipline *discipline, uint8_t byte)
{
	const int signal_number = is_special(discipline, LX_VINTR, byte)   ? LX_SIGINT
	                          : is_special(discipline, LX_VQUIT, byte) ? LX_SIGQUIT
	                          : is_special(discipline, LX_VSUSP, byte) ? LX_SIGTSTP
	                                                                   : 0;
	if (!signal_number || !discipline_has(discipline, LX_ISIG))
		return 0;
	if (!discipline_has(discipline, LX_NOFLSH)) {
		drop_input(discipline);
		discipline->packet_status |= LX_TIOCPKT_FLUSHWRITE;
	}
	if (has_input_flag(discipline, LX_IXON))
		discipline_start(discipline);
	if (discipline_has(discipline, LX_ECHO))
		discipline_echo(discipline, byte);
	return signal_number;
}

static void receive_text(struct discipline *discipline, uint8_t byte)
{
	if (byte == '\r' && has_input_flag(discipline, LX_IGNCR))
		return;
	const bool becomes_newline = byte == '\r' && has_input_flag(discipline, LX_ICRNL);
	if (becomes_newline)
		byte = '\n';
	else if (byte == '\n' && has_input_flag(discipline, LX_INLCR))
		byte = '\r';

	if (discipline_is_canonical(discipline)) {
		receive_canonical(discipline, byte);
	} else if (becomes_newline) {
		if (discipline_has(discipline, LX_ECHO))
			show(discipline, "\n");
		store(discipline, byte, false);
	} else {
		receive_plain(discipline, byte);
	}
}

/* Returns the signal that the byte asks for, or 0. */
static int receive(struct discipline *discipline, uint8_t byte)
{
	if (has_input_flag(discipline, LX_ISTRIP))
		byte &= 0x7f;
	if (has_input_flag(discipline, LX_IUCLC) && discipline_has(discipline, LX_IEXTEN) && byte >= 'A' &&
	    byte <= 'Z')
		byte += 'a' - 'A';

	if (discipline_has(discipline, LX_EXTPROC)) {
		store(discipline, byte, false);
		return 0;
	}
	if (discipline->literal_next) {
		discipline->literal_next = false;
		receive_plain(discipline, byte);
		return 0;
	}
	if (receive_flow_control(discipline, byte))
		return 0;
	const int signal_number = receive_signal(discipline, byte);
	if (!signal_number)
		receive_text(discipline, byte);
	return signal_number;
}

int discipline_advance(struct discipline *discipline)
{
	while (discipline->typed.length > 0) {
		/* With no finished line no read will make room, so editing goes on and the excess is lost. */
		const bool full = discipline->write_at - discipline->read_at >= DISCIPLINE_INPUT_BYTES - 1;
		if (full && discipline_has_input(discipline))
			break;
		const uint8_t byte = ring_peek(&discipline->typed).data[0];
		ring_drop(&discipline->typed, 1);
		const int signal_number = receive(discipline, byte);
		if (signal_number)
			return signal_number;
	}
	return 0;
}

bool discipline_has_input(const struct discipline *discipline)
{
	return discipline->line_at != discipline->read_at;
}

static bool is_end_of_file(const struct discipline *discipline, uint32_t position)
{
	return discipline->ends_line[SLOT(position)] && discipline->input[SLOT(position)] == DISABLED;
}

uint32_t discipline_input_bytes(const struct discipline *discipline)
{
	uint32_t count = 0;
	for (uint32_t at = discipline->read_at; at != discipline->line_at; at++)
		count += !is_end_of_file(discipline, at);
	return count;
}

struct discipline_read discipline_peek(const struct discipline *discipline, uint8_t *buffer, size_t capacity)
{
	struct discipline_read read = {0};
	for (uint32_t at = discipline->read_at; at != discipline->line_at; at++) {
		if (is_end_of_file(discipline, at)) {
			read.span++;
			break;
		}
		if (read.length == capacity)
			break;
		buffer[read.length++] = discipline->input[SLOT(at)];
		read.span++;
		if (discipline->ends_line[SLOT(at)])
			break;
	}
	return read;
}

void discipline_consume(struct discipline *discipline, struct discipline_read read)
{
	discipline->read_at += read.span;
}
