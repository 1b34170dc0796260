/* --hide, --no-protect and --disk. */
#pragma once

#include "launcher/options/option.h"

extern const struct option_group guard_options;
