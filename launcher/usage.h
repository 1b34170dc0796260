/* The text of --help. */
#pragma once

#include <stdbool.h>

bool usage_is_asked_for(const char *argument);
/* Returns the exit status. */
int usage_print(void);
