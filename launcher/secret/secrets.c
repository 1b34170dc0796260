#include "launcher/secret/secrets.h"

#include <string.h>

#include "base/containers.h"
#include "launcher/network/settings.h"
#include "launcher/secret/specification.h"
#include "launcher/secret/trust.h"
#include "launcher/secret/value.h"

/* The count, if there is no such secret. */
static uint32_t secret_position(const struct secrets_offer *offer, const char *name)
{
	uint32_t position = 0;
	while (position < offer->secret_count && strcmp(offer->secrets[position].name, name) != 0)
		position++;
	return position;
}

/* Returns its position. A secret that is given for several hosts has one value and one placeholder. */
static int secret_add(struct secrets_offer *offer, const struct option_use *use,
                      const struct secret_specification *specification)
{
	const uint32_t position = secret_position(offer, specification->name);
	if (position == SECRETS_MAX)
		return OPTION_REFUSE(use, "there are more than %d secrets", SECRETS_MAX);
	struct secret *secret = &offer->secrets[position];
	if (position == offer->secret_count) {
		*secret = (struct secret){.name = specification->name, .path = ""};
		offer->secret_count++;
	}

	if (specification->file) {
		const char *path;
		TRY(option_path(use, specification->file, &path));
		if (secret->path[0] && strcmp(secret->path, path) != 0)
			return OPTION_REFUSE(use, "%s is given two different files; give each its own name",
			                     secret->name);
		secret->path = path;
	}
	return position;
}

static int secret_apply(void *argument, const struct option_use *use)
{
	struct secret_settings *settings = argument;
	struct secrets_offer *offer = &settings->offer;
	struct secret_specification specification;
	const char *problem;
	if (secret_specification_parse(use->pool, bytes_of_string(use->value), &specification, &problem) < 0)
		return OPTION_REFUSE(use, "%s", problem);
	if (offer->rule_count == SECRETS_MAX_RULES)
		return OPTION_REFUSE(use, "it is given more than %d times", SECRETS_MAX_RULES);

	specification.rule.secret_index = TRY(secret_add(offer, use, &specification));
	settings->rule_uses[offer->rule_count] = use;
	settings->allow_rules[offer->rule_count] = specification.allow_rule;
	offer->rules[offer->rule_count++] = specification.rule;
	return 0;
}

static int secrets_finish(void *argument, struct draft *draft)
{
	struct secret_settings *settings = argument;
	struct secrets_offer *offer = &settings->offer;
	if (!offer->rule_count)
		return 0;

	for (uint32_t i = 0; i < offer->rule_count; i++) {
		struct secret *secret = &offer->secrets[offer->rules[i].secret_index];
		if (!secret->placeholder)
			TRY(secret_value_take(draft, settings->rule_uses[i], secret));
		TRY(network_allow(draft, settings->rule_uses[i], settings->allow_rules[i]));
	}
	TRY(trust_prepare(draft, settings));
	draft->description->secrets = settings;
	return 0;
}

static void secrets_cleanup(void *argument)
{
	struct secret_settings *settings = argument;
	text_cleanup(&settings->server_roots);
	text_cleanup(&settings->workload_roots);
	text_cleanup(&settings->answer);
}

static const struct option options[] = {
        {"secret", SECRET_FORM,
         "allow HOST, and send it the value of your variable NAME, of which the command sees only a "
         "placeholder; the keys are header, method, path and file",
         secret_apply, .repeats = true, .hides_value = true},
};

const struct option_group secret_options = {
        .title = "Secrets",
        .options = options,
        .option_count = ARRAY_SIZE(options),
        .settings_bytes = sizeof(struct secret_settings),
        .finish = secrets_finish,
        .cleanup = secrets_cleanup,
};
