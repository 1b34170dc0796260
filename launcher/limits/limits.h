/* The launcher's side of a sandbox's limits: their options, their defaults, and those that it enforces. */
#pragma once

#include "launcher/options/option.h"
#include "sentry/boot/limits.h"

/* As timeout(1). */
#define EXIT_TIMED_OUT 124

extern const struct option_group limits_options;

/* Gives memory and pids their defaults where they are zero. */
void limits_complete(struct limits *limits);

/*
 * Holds this process, and all that it starts afterwards, to as many cores as the limit needs. Comes before
 * the host is probed. Explains a failure on stderr.
 */
MUST_CHECK int limits_confine_cores(const struct limits *limits);

/*
 * For a limit with a timeout. Returns a descriptor that becomes readable when the time is up, by when this
 * process is continued too, in case the workload has had it stopped. Explains a failure on stderr.
 */
MUST_CHECK int limits_deadline_start(const struct limits *limits);
