/* The flags and policy keys of the network. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "gofer/net/rules/proxy.h"
#include "gofer/net/rules/rule.h"
#include "launcher/network/settings.h"
#include "launcher/options/draft.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"

/* In the order of --network's values. */
static const enum network_mode modes[] = {NETWORK_NONE, NETWORK_ALLOWLIST, NETWORK_OPEN};

struct choices {
	struct network_settings network;
	const struct option_use *mode_use;
	const struct option_use *last_opening; /* of any other option: a flag, if one was given */
	const struct option_use *socket_uses[NETWORK_MAX_SOCKETS];
};

static struct network_settings *opened_by(struct choices *choices, const struct option_use *use)
{
	if (!choices->last_opening || !use->is_from_policy)
		choices->last_opening = use;
	return &choices->network;
}

static int mode_apply(void *settings, const struct option_use *use)
{
	struct choices *choices = settings;
	choices->network.mode = modes[TRY(option_choice(use))];
	choices->mode_use = use;
	return 0;
}

static int rule_add(struct network_settings *network, const struct option_use *use, const char *rule)
{
	const char *problem;
	return network_list_add(&network->allowed, rule, &problem) < 0 ? OPTION_REFUSE(use, "%s", problem)
	                                                               : 0;
}

static int allow_apply(void *settings, const struct option_use *use)
{
	return rule_add(opened_by(settings, use), use, use->value);
}

static int pin_apply(void *settings, const struct option_use *use)
{
	struct network_settings *network = opened_by(settings, use);
	struct pin pin;
	const char *problem;
	if (pin_parse(bytes_of_string(use->value), &pin, &problem) < 0)
		return OPTION_REFUSE(use, "%s", problem);
	if (network->pin_count == NETWORK_MAX_PINS)
		return OPTION_REFUSE(use, "at most %d names can be pinned", NETWORK_MAX_PINS);
	network->pins[network->pin_count++] = use->value;
	return 0;
}

static int publish_apply(void *settings, const struct option_use *use)
{
	struct network_settings *network = opened_by(settings, use);
	struct publication publication;
	const char *problem;
	if (publication_parse(bytes_of_string(use->value), &publication, &problem) < 0)
		return OPTION_REFUSE(use, "%s", problem);
	for (uint32_t i = 0; i < network->publication_count; i++)
		if (strcmp(network->publications[i], use->value) == 0)
			return 0;
	if (network->publication_count == NETWORK_MAX_PUBLICATIONS)
		return OPTION_REFUSE(use, "at most %d ports can be published", NETWORK_MAX_PUBLICATIONS);
	network->publications[network->publication_count++] = use->value;
	return 0;
}

static int socket_apply(void *settings, const struct option_use *use)
{
	struct choices *choices = settings;
	struct network_settings *network = opened_by(choices, use);
	if (network->socket_count == NETWORK_MAX_SOCKETS)
		return OPTION_REFUSE(use, "at most %d sockets can be named", NETWORK_MAX_SOCKETS);
	choices->socket_uses[network->socket_count++] = use;
	return 0;
}

static int socket_resolve(const struct draft *draft, const struct option_use *use, struct network_socket *out)
{
	out->path =
	        path_normalise(draft->pool, draft->current_folder ? draft->current_folder : "/", use->value);
	const int error = path_resolve_on_host(draft->pool, use->value, &out->host_path);
	if (error < 0)
		return OPTION_REFUSE(use, "%s; start its server, or correct the path", error_text(error));
	struct stat status;
	if (stat(out->host_path, &status) < 0 || !S_ISSOCK(status.st_mode))
		return OPTION_REFUSE(use, "not a Unix socket; to share a file or a folder, use --ro or --rw");
	return 0;
}

static const char *variable(const char *name, const char *other_name)
{
	const char *value = getenv(name);
	if (!value || !value[0])
		value = getenv(other_name);
	return value && value[0] ? value : NULL;
}

/* The value may hold a password, so it is never printed. */
static int proxy_adopt(struct network_settings *network)
{
	struct proxy proxy;
	const char *problem;
	network->proxy = variable("HTTPS_PROXY", "https_proxy");
	network->no_proxy = variable("NO_PROXY", "no_proxy");
	if (network->proxy && proxy_parse(bytes_of_string(network->proxy), &proxy, &problem) < 0)
		return REFUSE("HTTPS_PROXY: %s", problem);
	return 0;
}

static int refuse_without_network(const struct option_use *use)
{
	return OPTION_REFUSE(
	        use, "it needs the network, which --network none turns off; leave out one of the two");
}

static int network_finish(void *settings, struct draft *draft)
{
	struct choices *choices = settings;
	struct network_settings *network = &choices->network;
	const struct option_use *opening = choices->last_opening;
	if (!choices->mode_use)
		network->mode = opening ? NETWORK_ALLOWLIST : NETWORK_CLOSED;
	if (network->mode == NETWORK_NONE) {
		/* As a flag, it sets aside what a policy opens. */
		const bool overrides =
		        !opening || (opening->is_from_policy && !choices->mode_use->is_from_policy);
		return overrides ? 0 : refuse_without_network(opening);
	}
	for (uint32_t i = 0; i < network->socket_count; i++)
		TRY(socket_resolve(draft, choices->socket_uses[i], &network->sockets[i]));
	if (network->mode == NETWORK_OPEN || network->allowed.count > 0)
		TRY(proxy_adopt(network));
	if (network_has_gofer(network))
		draft->description->network = *network;
	draft->description->network.mode = network->mode;
	return 0;
}

int network_allow(struct draft *draft, const struct option_use *use, const char *rule)
{
	struct network_settings *network = &draft->description->network;
	if (network->mode == NETWORK_NONE)
		return refuse_without_network(use);
	if (network->mode == NETWORK_CLOSED)
		network->mode = NETWORK_ALLOWLIST;
	TRY(rule_add(network, use, string_pool_printf(draft->pool, "%s", rule)));
	return proxy_adopt(network);
}

static const struct option options[] = {
        {"allow", "HOST[:PORT]",
         "let the command connect to a name, *.name, address, CIDR range or localhost, on ports 80 and 443 "
         "unless one is given; or to a preset: @pypi, @npm, @crates, @go, @maven, @debian, @github",
         .apply = allow_apply, .repeats = true},
        {"add-host", "NAME:ADDR", "pin a name to an address", .apply = pin_apply, .repeats = true},
        {"network", "none|allowlist|open",
         "open allows TCP and UDP to all but the host's loopback and link-local addresses; none allows "
         "nothing, and prints no denial",
         .apply = mode_apply},
        {"publish", "[ADDR:]HOSTPORT:PORT",
         "make a server inside reachable, by default on the host's 127.0.0.1", .apply = publish_apply,
         .repeats = true},
        {"socket", "PATH", "let the command connect to this Unix socket of the host", .apply = socket_apply,
         .repeats = true, .is_path = true},
};

const struct option_group network_options = {
        .title = "Network",
        .options = options,
        .option_count = ARRAY_SIZE(options),
        .settings_bytes = sizeof(struct choices),
        .finish = network_finish,
};
