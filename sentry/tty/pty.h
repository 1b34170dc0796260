/* Pseudo-terminals: a master file and a terminal, with the line discipline between them. */
#pragma once

#include "sentry/tty/discipline.h"
#include "sentry/tty/internal.h"
#include "sentry/vfs/file.h"

/* The terminal's driver data, and the master file's. It is freed with the terminal. */
struct pty {
	struct tty *slave;
	struct discipline discipline;
	struct lx_winsize size;
	struct wait_queue master_waiters;
	struct path folder; /* the root of the devpts that names it, while the master is open */
	uint32_t number;
	bool is_locked;
	bool slave_was_closed;
	bool in_packet_mode;
};

/* Makes `file`, which is open on a ptmx device, the master of a new pseudo-terminal. */
MUST_CHECK int pty_open_master(struct task *task, struct file *file, uint32_t flags);

extern const struct tty_driver pty_slave_driver;

/*
 * Runs the discipline over what was typed, sends the signals that it asks for, and wakes whoever can go on.
 */
void pty_advance(struct pty *pty);
