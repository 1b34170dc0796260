/*
 * Under GitHub Actions, puts a neutraliser between this process and its stdout and stderr. Everything that
 * the process or a sandbox writes passes through it, so there is no second way into the job's log. Each
 * neutraliser is a process, which outlives this one for as long as something can still write.
 */
#pragma once

#include "base/error.h"

/* What a subcommand prints on stdout. */
enum output_kind {
	OUTPUT_REPORT,   /* sentry's own, such as a patch: left as it is in a regular file */
	OUTPUT_WORKLOAD, /* always neutralised */
	OUTPUT_PROTOCOL, /* for a program, and never neutralised */
};

/* Each does nothing elsewhere than under GitHub Actions, and explains a failure on stderr. */

/* Called before any thread starts. */
MUST_CHECK int shield_raise(enum output_kind kind);
/* Waits until all that has been written so far is passed on, and says if any of it was changed. */
MUST_CHECK int shield_lower(void);
