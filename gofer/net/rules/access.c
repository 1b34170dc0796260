#include "gofer/net/rules/access.h"

#include "base/memory.h"
#include "gofer/net/rules/address_class.h"

/* Docker's resolver listens there, on port 53 and on one more, and forwards any query. */
#define DOCKER_RESOLVER 0x7f00000bU

static int list_init(struct rule_list *list, const struct network_list *texts)
{
	list->applies = texts->applies;
	for (uint32_t i = 0; i < texts->count; i++) {
		struct rule_group group;
		const char *problem;
		TRY(rule_parse(bytes_of_string(texts->rules[i]), &group, &problem));
		struct rule *grown = memory_resize(list->rules, (list->count + group.count) * sizeof *grown);
		if (!grown)
			return -ENOMEM;
		memcpy(grown + list->count, group.rules, group.count * sizeof *grown);
		list->rules = grown;
		list->count += group.count;
	}
	return 0;
}

int access_init(struct access *access, const struct network_settings *settings)
{
	const bool is_container = settings->mode == NETWORK_CONTAINER;
	*access = (struct access){.mode = settings->mode,
	                          .loopback_is_own = is_container && !settings->loopback_is_hosts};
	/* With nothing to narrow, the second list is the only one. */
	const bool has_only_narrowing = is_container && !settings->allowed.applies;
	TRY(list_init(&access->allowed, has_only_narrowing ? &settings->narrowing : &settings->allowed));
	if (!has_only_narrowing)
		TRY(list_init(&access->narrowing, &settings->narrowing));
	access->allowed.applies |= !is_container;

	for (; access->pin_count < settings->pin_count; access->pin_count++) {
		const char *problem;
		TRY(pin_parse(bytes_of_string(settings->pins[access->pin_count]),
		              &access->pins[access->pin_count], &problem));
	}
	return 0;
}

void access_cleanup(struct access *access)
{
	memory_free(access->allowed.rules);
	memory_free(access->narrowing.rules);
}

bool access_filters(const struct access *access)
{
	return access->allowed.applies;
}

bool access_limits_names(const struct access *access)
{
	return access->narrowing.applies || (access->allowed.applies && access->mode != NETWORK_OPEN);
}

const struct ip_address *access_find_pin(const struct access *access, const char *name)
{
	for (size_t i = access->pin_count; i > 0; i--)
		if (strcmp(access->pins[i - 1].name.text, name) == 0)
			return &access->pins[i - 1].address;
	return NULL;
}

static bool is_beyond_host(const struct ip_address *address)
{
	const enum address_class class = address_classify(address);
	return class == ADDRESS_PUBLIC || class == ADDRESS_PRIVATE;
}

/* A range that merely includes loopback or link-local addresses, as 0.0.0.0/0 does, does not allow them. */
static bool prefix_allows(const struct ip_prefix *prefix, const struct ip_address *address)
{
	if (!ip_prefix_holds(prefix, address))
		return false;
	if (is_beyond_host(address) || prefix->length == ip_bits(address))
		return true;
	return !ip_is_any(&prefix->address) &&
	       address_classify(&prefix->address) == address_classify(address);
}

static bool rule_names_address(const struct rule *rule, const struct ip_address *address)
{
	const struct ip_address loopback = ip_loopback(ip_is_v4(address));
	if (rule->kind == RULE_LOCALHOST)
		return ip_equal(address, &loopback);
	return rule->kind == RULE_PREFIX && prefix_allows(&rule->prefix, address);
}

/* A pinned name is another way to write its address. */
static bool rule_names(const struct rule *rule, const char *name, const struct ip_address *address)
{
	if (name && rule->kind == RULE_NAME)
		return strcmp(name, rule->name.text) == 0;
	if (name && rule->kind == RULE_SUBDOMAINS)
		return network_name_is_beneath(name, rule->name.text);
	return address && rule_names_address(rule, address);
}

static bool rule_has_port(const struct rule *rule, const struct destination *destination)
{
	return rule->transport == destination->transport &&
	       (rule->port ? rule->port == destination->port : port_is_web(destination->port));
}

/* With a NULL `ports`, a rule for any port will do. */
static bool list_allows(const struct rule_list *list, const char *name, const struct ip_address *address,
                        const struct destination *ports)
{
	for (size_t i = 0; i < list->count; i++)
		if ((!ports || rule_has_port(&list->rules[i], ports)) &&
		    rule_names(&list->rules[i], name, address))
			return true;
	return !list->applies;
}

static bool is_own_loopback(const struct access *access, const struct host *host)
{
	const struct ip_address resolver = ip_from_v4(big_endian_32(DOCKER_RESOLVER));
	return access->loopback_is_own && host->is_address && ip_is_loopback(&host->address) &&
	       !ip_equal(&host->address, &resolver);
}

bool access_allows_lookup(const struct access *access, const char *name)
{
	const struct ip_address *pin = access_find_pin(access, name);
	return (access->mode == NETWORK_OPEN || list_allows(&access->allowed, name, pin, NULL)) &&
	       list_allows(&access->narrowing, name, pin, NULL);
}

bool access_lists_allow(const struct access *access, const struct destination *destination)
{
	const struct host *host = &destination->host;
	const char *name = host->is_address ? NULL : host->name.text;
	const struct ip_address *address = name ? access_find_pin(access, name) : &host->address;
	const bool is_open = access->mode == NETWORK_OPEN && (name || is_beyond_host(address));
	return (is_open || list_allows(&access->allowed, name, address, destination)) &&
	       list_allows(&access->narrowing, name, address, destination);
}

bool access_allows(const struct access *access, const struct destination *destination)
{
	return is_own_loopback(access, &destination->host) || access_lists_allow(access, destination);
}

bool access_allows_resolved(const struct access *access, const struct destination *destination,
                            const struct ip_address *address)
{
	if (address_classify(address) == ADDRESS_PUBLIC)
		return true;
	const bool is_open = access->mode == NETWORK_OPEN && is_beyond_host(address);
	return (is_open || list_allows(&access->allowed, NULL, address, destination)) &&
	       list_allows(&access->narrowing, NULL, address, destination);
}

bool access_checks_names(const struct access *access, const struct destination *destination)
{
	return access_limits_names(access) && port_is_web(destination->port) &&
	       !is_own_loopback(access, &destination->host);
}
