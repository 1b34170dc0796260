/*
 * Finding a secret's value on the host, and keeping it out of the sandbox. No message ever has a value in it.
 */
#pragma once

#include "gofer/rpc/secrets.h"
#include "launcher/options/draft.h"

/*
 * Fills in the value and the placeholder of a secret that has its name and path, and gives the command the
 * placeholder. Hides the secret's file, and may replace its path. Explains a failure as one of `use`.
 */
MUST_CHECK int secret_value_take(struct draft *draft, const struct option_use *use, struct secret *secret);

/*
 * For a further command in a running sandbox, whose secret `name` has that placeholder. If the caller's
 * variable of that name is set, keeps its value out of the command's environment and arguments. Explains a
 * failure on stderr.
 */
MUST_CHECK int secret_keep_out(struct string_pool *pool, struct process_description *process,
                               const char *name, const char *placeholder);
