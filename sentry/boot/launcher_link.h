/* The Sentry's end of the control socket. */
#pragma once

#include "sentry/boot/control.h"

struct process;
struct tty;

/* Starts to deliver the launcher's signals. Keeps references to both; `terminal` may be NULL. */
MUST_CHECK int launcher_link_start(struct process *command, struct tty *terminal);

/* Acts on the messages that have arrived. Does not block. */
void launcher_link_receive(void);

/* Tells the launcher of a wait status of the command. If the command has ended, so does the sandbox. */
void launcher_link_command_changed(int status);

/* Tells the launcher why the command cannot be started, and ends the sandbox. */
_Noreturn void launcher_link_fail(enum control_kind kind, uint32_t subject, int error);
