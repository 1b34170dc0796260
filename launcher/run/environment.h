/* The command's environment: a few of the caller's variables, and those given with --env. */
#pragma once

#include "launcher/run/account.h"
#include "launcher/run/options.h"

/* Each explains a failure on stderr. */
MUST_CHECK int environment_option_check(const struct option_use *use);
MUST_CHECK int environment_build(const struct run_settings *settings, struct account user,
                                 struct draft *draft);
