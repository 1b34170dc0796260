/* The command's environment: a few of the caller's variables, and those given with --env. */
#pragma once

#include "launcher/run/options.h"
#include "launcher/string_pool.h"

/* `user_name` may be NULL. The array is on the heap. */
MUST_CHECK int environment_build(struct string_pool *pool, const struct run_options *options,
                                 const char *home, const char *user_name, struct string_list *out);
