/* --audit: opens the log out of the workload's reach, and writes the records that begin a run. */
#pragma once

#include "launcher/options/option.h"

extern const struct option_group audit_options;
