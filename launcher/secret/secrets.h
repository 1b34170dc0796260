/*
 * The --secret option. Values stay in the launcher and the network Gofer: the description gets placeholders.
 */
#pragma once

#include "gofer/rpc/secrets.h"
#include "launcher/options/option.h"

struct secret_settings {
	struct secrets_offer offer;
	const struct option_use *rule_uses[SECRETS_MAX_RULES];
	const char *allow_rules[SECRETS_MAX_RULES]; /* the HOST[:PORT] of each rule */
	struct text server_roots;
	struct text workload_roots;
	struct text answer; /* the Gofer's, which the description's seed files point into */
};

extern const struct option_group secret_options;
