/* A policy's text as a list of options, each with the file and line that gave it. The text is distrusted. */
#pragma once

#include "base/bytes.h"
#include "launcher/options/uses.h"

#define POLICY_VERSION 1
#define POLICY_MAX_BYTES (1 << 20)

/* Adds to `uses`, and leaves each value for its option to check. Explains a failure on stderr. */
MUST_CHECK int policy_parse(const char *file_name, struct bytes yaml, struct string_pool *pool,
                            struct option_uses *uses);
