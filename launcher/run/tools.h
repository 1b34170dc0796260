/* --tool: a language's toolchain and caches from the caller's home, as overlays, without their credentials.
 */
#pragma once

#include "launcher/options/option.h"

extern const struct option_group tool_options;
