#include "gofer/net/rules/rule.h"
#include "launcher/network/settings.h"

int network_list_add(struct network_list *list, const char *rule, const char **problem)
{
	struct rule_group group;
	TRY(rule_parse(bytes_of_string(rule), &group, problem));
	if (list->count == NETWORK_MAX_RULES) {
		*problem = "there are too many rules; merge some with a wildcard or a CIDR range";
		return -EINVAL;
	}
	list->rules[list->count++] = rule;
	list->applies = true;
	return 0;
}
