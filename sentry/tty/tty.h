/*
 * Terminals: what is the same for every one (job control, the controlling terminal, hang-up, decoding of
 * ioctls), above a driver that moves the bytes and keeps the settings. Ioctl arguments are distrusted.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi/tty.h"
#include "base/containers.h"
#include "base/error.h"
#include "base/owned.h"

struct file;
struct inode;
struct io;
struct process_group;
struct session;
struct task;
struct tty;
struct wait_queue;

enum tty_change {
	TTY_CHANGE_NOW,   /* TCSETS */
	TTY_CHANGE_DRAIN, /* TCSETSW */
	TTY_CHANGE_FLUSH, /* TCSETSF */
};

/* Job control has been applied before any of these is called. All but `poll` and `release` may block. */
struct tty_driver {
	/* As a file's operations: -EAGAIN makes the caller wait until the driver calls tty_wake. */
	long (*read)(struct tty *tty, struct file *file, struct io *io);
	long (*write)(struct tty *tty, struct file *file, struct io *io);
	uint32_t (*poll)(struct tty *tty);

	int (*get_settings)(struct tty *tty, struct lx_termios2 *out);
	int (*set_settings)(struct tty *tty, const struct lx_termios2 *settings, enum tty_change when);
	int (*get_size)(struct tty *tty, struct lx_winsize *out);
	/* The driver sends SIGWINCH, with tty_signal, if the size changed. */
	int (*set_size)(struct tty *tty, const struct lx_winsize *size);
	/*
	 * TCFLSH, TCXONC or TCSBRK with an argument in range; or TIOCINQ or TIOCOUTQ, which return a count.
	 */
	int (*control)(struct tty *tty, uint32_t request, uint32_t argument);

	/*
	 * Optional. `open` may refuse a new file; `close` follows the last file's release, and never blocks.
	 */
	int (*open)(struct tty *tty);
	void (*close)(struct tty *tty);
	/* Optional: whether TOSTOP is set, if that is known more cheaply than by `get_settings`. */
	bool (*stops_background_writes)(struct tty *tty);

	/* The last reference is gone. */
	void (*release)(struct tty *tty);
	bool is_pseudo; /* its session's end does not hang it up */
};

/* `data` is the driver's. */
MUST_CHECK int tty_new(const struct tty_driver *driver, void *data, struct tty **out);
void *tty_data(const struct tty *tty);
struct tty *tty_ref(struct tty *tty);
void tty_unref(struct tty *tty);
DEFINE_OWNED(tty, tty_unref)

/* For drivers. None of them blocks. `events` are LX_POLL* bits. */
void tty_wake(struct tty *tty, uint32_t events);
/* Signals the foreground process group, if there is one. */
void tty_signal(struct tty *tty, int signal_number);
/* The other end is gone: the session's leader gets SIGHUP, and open files only give EOF and EIO. */
void tty_hang_up(struct tty *tty);

/* Makes it the controlling terminal of the task's session, with the task's group in the foreground. */
void tty_attach(struct tty *tty, struct task *task);

/* Takes it away from the session that it controls, if any, with no signal. */
void tty_disown(struct tty *tty);

/* Called when the leader of a session that has a terminal exits. Clears `session->tty`. Does not block. */
void tty_session_leader_exit(struct session *session);

/* For /proc/PID/stat: the device number as stat encodes it, and the foreground group or NULL. */
uint32_t tty_device_number(const struct tty *tty);
struct process_group *tty_foreground_group(const struct tty *tty);

/* The terminal that a file is open on, or NULL. */
struct tty *tty_of_file(const struct file *file);
