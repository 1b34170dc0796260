/* A container's terminal on the host: a pseudo-terminal whose master goes to the engine, or is relayed. */
#pragma once

#include <termios.h>

#include "base/host.h"
#include "runsc-compat/spec/process.h"

struct console {
	struct host_fd master;
	struct host_fd slave;
	bool caller_is_raw; /* stdin is a terminal, which has left `caller_settings` */
	struct termios caller_settings;
};

struct console console_none(void);
/* Puts the caller's terminal back as it was. */
void console_cleanup(struct console *console);

/* These two explain a failure. */
MUST_CHECK int console_open(struct console *console, const struct process_spec *process);
/* Gives the master away, over the engine's socket. */
MUST_CHECK int console_send(struct console *console, const char *socket_path);

/* In a session's leader: makes the slave its controlling terminal and its stdio. */
MUST_CHECK int console_adopt(struct console *console);

/* For a relay. The first makes the caller's terminal, if it has one, pass every key on. */
void console_take_keys(struct console *console);
void console_copy_size(const struct console *console);
