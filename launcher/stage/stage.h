/*
 * Stages, for the rest of the launcher. What a workload has left in a stage is distrusted.
 *
 * The option group does all that a sandbox needs. It turns the writable mounts into staged ones and locks the
 * stage, and when the description is dropped it records what the changes were based on. `sentry start` stages
 * under the sandbox's name and `sentry mcp` under a new one, home folder included, unless --stage or
 * --no-stage is given. The lock is an open file: a process that forks to stay behind keeps it, and the other
 * must leave by _exit.
 */
#pragma once

#include "base/text.h"
#include "launcher/options/option.h"

extern const struct option_group stage_options;

/* The stage that this process has set up for its sandbox, or NULL. */
const char *stage_name_in_use(void);

/*
 * Appends what `sentry diff` prints, as plain UTF-8 text, while the stage may be in use. Stops short of
 * `max_bytes`, and then says so in a last line. Explains a failure on stderr.
 */
MUST_CHECK int stage_diff_append(const char *name, bool as_patch, size_t max_bytes, struct text *out);

/* Subcommands. Each takes the words after its name, and returns the exit status. */
int stage_diff_main(char **words);
int stage_apply_main(char **words);
int stage_discard_main(char **words);
int stage_undo_main(char **words);
int stage_mount_main(char **words);
