/* The text of --help. */
#pragma once

#include <stdbool.h>

#include "launcher/options/option.h"

bool usage_is_asked_for(const char *argument);
/* Returns the exit status. */
int usage_print(void);

/* Visits every option of a sandbox, heading by heading. `heading` is NULL but for the first under each. */
void usage_visit_options(void (*visit)(const char *heading, const struct option *option));
