/* Filling in a sandbox's network settings. Rules are the caller's, and may be malformed. */
#pragma once

#include "gofer/rpc/network_settings.h"
#include "launcher/options/option.h"

/*
 * Checks a rule and adds it. The text must last as long as the list. Fails with -EINVAL, and points `problem`
 * at constant text with the cause and the fix.
 */
MUST_CHECK int network_list_add(struct network_list *list, const char *rule, const char **problem);

/* --allow, --add-host, --network, --socket and --publish. */
extern const struct option_group network_options;

/*
 * For a later group's `finish`: allows one more destination, as --allow would, and explains a failure as one
 * of `use`. authority_parse and authority_format, in gofer/net/rules/host.h, read and write HOST[:PORT].
 */
MUST_CHECK int network_allow(struct draft *draft, const struct option_use *use, const char *rule);
