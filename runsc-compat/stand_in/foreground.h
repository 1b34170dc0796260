/* `run` and `exec` without --detach: the command stays, and stands in for the stand-in. */
#pragma once

#include "runsc-compat/stand_in/stand_in.h"

/* Holds back signals from now on. Returns the descriptor for foreground_wait. Explains a failure. */
MUST_CHECK int foreground_capture(void);

/* Passes on signals, and relays the terminal if there is one. Reaps the stand-in, and returns its status. */
int foreground_wait(struct stand_in_child *stand_in, int signal_fd);
