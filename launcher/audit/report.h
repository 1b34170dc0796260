/*
 * The two things that `sentry log` prints. The digest's strings are distrusted, and come out as plain text.
 */
#pragma once

#include <stdio.h>

#include "base/text.h"
#include "launcher/audit/digest.h"

/* Unless `shows_all`, a long list is cut short, and says so. It may be of any size: the workload chooses. */
MUST_CHECK int summary_print(const struct digest *digest, bool shows_all, FILE *out);

/* The smallest policy that covers the runs, with what was denied in comments. */
MUST_CHECK int smallest_policy_write(const struct digest *digest, struct text *out);
