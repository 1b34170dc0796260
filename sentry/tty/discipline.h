/*
 * The line discipline: line editing, echo, signal characters, flow control and output processing. It only
 * moves bytes between queues, and knows nothing of tasks or files. All bytes and settings are distrusted.
 *
 *   master's write -> typed -> (editing) -> input -> slave's read
 *                                  | echo
 *   master's read  <- output <- (processing) <------ slave's write
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/tty.h"
#include "base/bytes.h"
#include "sentry/tty/ring.h"

#define DISCIPLINE_INPUT_BYTES 4096U
#define TAB_COLUMNS 8U

struct discipline {
	struct lx_termios2 settings;
	struct ring typed;
	struct ring output;

	/* The three positions only grow, and index `input` modulo its size. */
	uint8_t input[DISCIPLINE_INPUT_BYTES];
	bool ends_line[DISCIPLINE_INPUT_BYTES];
	uint32_t read_at;
	uint32_t line_at; /* where the line being edited starts */
	uint32_t write_at;

	uint32_t column;
	uint32_t line_column; /* where the echo of the line being edited starts */
	bool literal_next;
	bool erasing; /* inside the \.../ of ECHOPRT */

	bool stopped;
	bool stopped_by_call; /* by tcflow, which no character undoes */
	uint32_t held_bytes;  /* echo at the end of `output` that waits for output to restart */

	uint8_t packet_status; /* LX_TIOCPKT_* events that the owner has yet to take */
};

void discipline_init(struct discipline *discipline);
void discipline_set(struct discipline *discipline, const struct lx_termios2 *settings);

static inline bool discipline_has(const struct discipline *discipline, uint32_t local_flag)
{
	return discipline->settings.local_flags & local_flag;
}

bool discipline_is_canonical(const struct discipline *discipline);

/* Processes `typed` as far as `input` has room. Returns early with a signal to send; otherwise 0. */
int discipline_advance(struct discipline *discipline);

/* Whether a read has a line, or in raw mode a byte. */
bool discipline_has_input(const struct discipline *discipline);
/* How many bytes reads would give now. */
uint32_t discipline_input_bytes(const struct discipline *discipline);

struct discipline_read {
	size_t length;
	uint32_t span; /* of `input`: one more than `length` if it takes an end-of-file mark along */
};

/* Copies what one read gives, at most one line, without removing it. */
struct discipline_read discipline_peek(const struct discipline *discipline, uint8_t *buffer, size_t capacity);
void discipline_consume(struct discipline *discipline, struct discipline_read read);

void discipline_flush_input(struct discipline *discipline);

/* The output side, in discipline_output.c. */

/* How many bytes discipline_write is sure to have room for. */
size_t discipline_write_room(const struct discipline *discipline);
void discipline_write(struct discipline *discipline, struct bytes bytes);
/* Writes one byte the way that typing shows it: with ECHOCTL, a control character as ^X. */
void discipline_echo(struct discipline *discipline, uint8_t byte);
/* What the master can read. */
uint32_t discipline_output_bytes(const struct discipline *discipline);
void discipline_flush_output(struct discipline *discipline);
void discipline_stop(struct discipline *discipline);
void discipline_start(struct discipline *discipline);

static inline bool character_is_control(uint8_t byte)
{
	return byte < ' ' || byte == 0x7f;
}

/* Whether the byte continues a UTF-8 character, and so takes no column. */
static inline bool discipline_is_continuation(const struct discipline *discipline, uint8_t byte)
{
	return (discipline->settings.input_flags & LX_IUTF8) && (byte & 0xc0) == 0x80;
}
