/* The messages between a command and the stand-in that it has forked: one byte, and for a line, its text. */
#pragma once

#include "runsc-compat/cli/report.h"
#include "runsc-compat/stand_in/stand_in.h"

#define CHANNEL_MAX_BYTES 4096

enum channel_kind {
	/* From the stand-in. Lower values are a line of the log, at that level. */
	CHANNEL_WANTS_ID_MAPS = LEVEL_ERROR + 1,
	CHANNEL_NURSERY, /* with the ids of nursery_place, which needs the command's rights */
	CHANNEL_READY,
	/* To it: at first, and in answer to the first and the last of those. */
	CHANNEL_PROCEED,
};

/* The stand-in's whole life. Returns its exit status. */
int stand_in_main(const struct stand_in_plan *plan, int channel, struct console *console);
