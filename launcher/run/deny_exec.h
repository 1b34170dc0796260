/* --deny-exec: turns its globs into those of sentry/security/denied_programs.h. */
#pragma once

#include "launcher/options/option.h"

extern const struct option_group deny_exec_options;
