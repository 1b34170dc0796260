/* How the launcher fails: whoever finds the fault explains it, and callers only pass the error up. */
#pragma once

#include "base/error.h"
#include "base/log.h"

/* `return REFUSE("cause; fix");` prints one line and yields a negative errno. */
#define REFUSE(...) (log_line(__VA_ARGS__), -EINVAL)
