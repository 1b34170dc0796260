/* `kernel.limits`. */
#pragma once

#include "base/timer.h"
#include "sentry/limits/group.h"
#include "sentry/limits/report.h"

struct limit_state {
	LIST_HEAD(, limit_group) groups; /* the sandbox's is the first */
	struct limit_group sandbox;
	struct limit_reports reports;

	struct timer next_poll; /* armed while memory may be growing */
	int64_t poll_interval_ns;
	int64_t last_poll_ns;
	uint64_t survey_serial;
	uint64_t copied_bytes; /* since the clock was last looked at */
	LIST_HEAD(, mapped_file) mapped_files;
};
