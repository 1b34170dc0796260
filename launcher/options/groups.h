/* Every group of options that a sandbox has. */
#pragma once

#include "launcher/options/option.h"
#include "launcher/options/spelling.h"

/* In the order in which they finish a description. Ends with a NULL. */
extern const struct option_group *const option_groups[];

/* The option with this name, or NULL. */
const struct option *option_find(const char *name);
/* The position in option_groups of an option's group. */
size_t option_group_position(const struct option *option);
/* Considers every flag, or every policy key. */
void option_names_consider(struct spelling *spelling, bool only_keys);
