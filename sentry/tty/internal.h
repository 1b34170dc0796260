/* What the files of sentry/tty share, and how devices open a terminal. */
#pragma once

#include "sentry/kernel/wait.h"
#include "sentry/tty/tty.h"

struct tty {
	uint32_t references;
	const struct tty_driver *driver;
	void *data;
	struct wait_queue waiters;
	uint32_t device_number;
	uint32_t file_count;
	uint64_t hang_ups; /* a file that was opened before the last one is dead */
	bool is_exclusive;
	struct lx_termios2 locked; /* the bits and characters that cannot be changed */

	/* Both are counted, and set while it is a session's `tty`. */
	struct pid *session;
	struct pid *foreground;
	bool session_hung_up; /* it controls that session no longer, but its leader's exit is still passed on
	                       */
};

/* Makes `file` a file on the terminal. Without O_NOCTTY, a session's leader may gain it as its own. */
MUST_CHECK int tty_open(struct task *task, struct tty *tty, struct file *file, uint32_t flags);

/* A pty's master is not subject to job control, and may ask about a session that is not its own. */
MUST_CHECK long tty_ioctl(struct task *task, struct tty *tty, bool by_master, uint32_t command,
                          guest_addr argument);

/* Job control, in job_control.c. */

/* The task's controlling terminal, or NULL. */
struct tty *tty_controlling(const struct task *task);

/* Lets a task in the foreground go on. Sends `signal_number`, SIGTTIN or SIGTTOU, to a group that is not. */
MUST_CHECK int tty_check_foreground(struct task *task, struct tty *tty, int signal_number);
bool tty_is_in_background(const struct task *task, const struct tty *tty);

void tty_attach_if_free(struct tty *tty, struct task *task);
/* TIOCSCTTY, TIOCNOTTY and TIOCSPGRP. */
MUST_CHECK int tty_take_control(struct task *task, struct tty *tty, bool steal);
MUST_CHECK int tty_give_up_control(struct task *task, struct tty *tty);
MUST_CHECK int tty_set_foreground(struct task *task, struct tty *tty, int32_t group_id_number);
