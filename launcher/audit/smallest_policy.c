/* The runs' own options, narrowed to the shares, destinations and secrets that were used. */
#include <string.h>

#include "base/containers.h"
#include "gofer/net/rules/address_class.h"
#include "gofer/net/rules/host.h"
#include "gofer/net/rules/rule.h"
#include "launcher/audit/report.h"
#include "launcher/json.h"
#include "launcher/options/groups.h"
#include "launcher/paths.h"
#include "launcher/policy/policy.h"

/* For each key, so that no flood of denials makes the policy too large to be read. */
#define MAX_COMMENT_BYTES (POLICY_MAX_BYTES / 8)

struct drafting {
	const struct digest *digest;
	struct string_pool pool;
	struct tally settings; /* key, value */
	struct tally comments; /* key, value, why; the key is "" for what no option would allow */
	struct tally changed_shares;
	struct tally reached_names;
};

static void drafting_cleanup(struct drafting *drafting)
{
	string_pool_cleanup(&drafting->pool);
	tally_cleanup(&drafting->settings);
	tally_cleanup(&drafting->comments);
	tally_cleanup(&drafting->changed_shares);
	tally_cleanup(&drafting->reached_names);
}

static const struct tally *topic_of(const struct drafting *drafting, enum topic topic)
{
	return &drafting->digest->topics[topic];
}

static int setting_add(struct drafting *drafting, const char *key, const char *value)
{
	return tally_add(&drafting->settings, (const char *[TALLY_MAX_PARTS]){key, value});
}

static int comment_add(struct drafting *drafting, const char *key, const char *value, const char *why)
{
	return tally_add(&drafting->comments, (const char *[TALLY_MAX_PARTS]){key, value, why});
}

static const char *longer_holder(const char *path, const char *share, const char *best)
{
	return share[0] == '/' && path_is_within(path, share) && strlen(share) > strlen(best) ? share : best;
}

/* A change belongs to the innermost writable share. */
static int changed_shares_find(struct drafting *drafting)
{
	for (const struct tally_entry *file = topic_of(drafting, TOPIC_FILES)->first; file;
	     file = file->next) {
		const char *best = "";
		for (const struct tally_entry *option = topic_of(drafting, TOPIC_OPTIONS)->first; option;
		     option = option->next) {
			if (strcmp(option->parts[0], "rw") == 0)
				best = longer_holder(file->parts[0], option->parts[2], best);
		}
		for (const struct tally_entry *folder = topic_of(drafting, TOPIC_FOLDERS)->first; folder;
		     folder = folder->next)
			best = longer_holder(file->parts[0], folder->parts[0], best);
		TRY(tally_add(&drafting->changed_shares, (const char *[TALLY_MAX_PARTS]){best}));
	}
	return 0;
}

/* A read-only share within a writable one takes rights away, and the command may start in a share. */
static bool share_is_needed(const struct drafting *drafting, const char *path)
{
	for (const struct tally_entry *changed = drafting->changed_shares.first; changed;
	     changed = changed->next) {
		if (changed->parts[0][0] && path_is_within(path, changed->parts[0]))
			return true;
	}
	return tally_has(topic_of(drafting, TOPIC_USES), 0, path) ||
	       tally_has(topic_of(drafting, TOPIC_RUNS), 2, path) ||
	       tally_has(topic_of(drafting, TOPIC_OPTIONS), 0, "workdir");
}

static int share_add(struct drafting *drafting, const char *key, const char *value, const char *path)
{
	if (!share_is_needed(drafting, path))
		return 0;
	const bool is_unchanged = strcmp(key, "rw") == 0 && !tally_has(&drafting->changed_shares, 0, path);
	return setting_add(drafting, is_unchanged ? "ro" : key, value);
}

static bool key_is_among(const char *key, const char *const *keys)
{
	while (*keys && strcmp(key, *keys) != 0)
		keys++;
	return *keys != NULL;
}

static bool socket_was_used(struct drafting *drafting, const char *value)
{
	for (const struct tally_entry *run = topic_of(drafting, TOPIC_RUNS)->first; run; run = run->next) {
		if (tally_has(topic_of(drafting, TOPIC_SOCKETS), 0,
		              path_normalise(&drafting->pool, run->parts[2], value)))
			return true;
	}
	return false;
}

/* As a flag, --network none has set aside the keys of the run's own policy. */
static bool network_was_off(const struct drafting *drafting)
{
	return tally_has_entry(topic_of(drafting, TOPIC_OPTIONS),
	                       (const char *[TALLY_MAX_PARTS]){"network", "none"}) &&
	       !topic_of(drafting, TOPIC_LISTENERS)->count && !topic_of(drafting, TOPIC_CONNECTIONS)->count;
}

static int option_add(struct drafting *drafting, const struct tally_entry *entry)
{
	static const char *const left_out[] = {"allow", "audit", "stage", "strace", "verbose", NULL};
	const char *key = entry->parts[0];
	const char *value = entry->parts[1];
	const struct option *option = option_find(key);
	if (!option || option->is_flag_only || key_is_among(key, left_out))
		return 0;
	if (entry->parts[2][0])
		return share_add(drafting, key, value, entry->parts[2]);
	if (strcmp(key, "env") == 0 && strchr(value, '='))
		return comment_add(drafting, key, value, "the log does not keep its value");

	bool is_needed = true;
	if (strcmp(key, "secret") == 0)
		is_needed = tally_has(
		        topic_of(drafting, TOPIC_SECRETS), 0,
		        string_pool_printf(&drafting->pool, "%.*s", (int)strcspn(value, "@"), value));
	if (strcmp(key, "socket") == 0)
		is_needed = socket_was_used(drafting, value);
	if (strcmp(key, "publish") == 0)
		is_needed = !network_was_off(drafting);
	/* The peers of UDP tend to differ from run to run. */
	if (strcmp(key, "network") == 0)
		is_needed = strcmp(value, "open") == 0 &&
		            tally_has(topic_of(drafting, TOPIC_CONNECTIONS), 3, "udp");
	return is_needed ? setting_add(drafting, key, value) : 0;
}

/* The current folder is writable unless an option says otherwise. */
static int current_folder_add(struct drafting *drafting)
{
	const struct tally *folders = topic_of(drafting, TOPIC_FOLDERS);
	for (const struct tally_entry *folder = folders->first; folder; folder = folder->next) {
		if (tally_has(&drafting->changed_shares, 0, folder->parts[0]) ||
		    tally_has(topic_of(drafting, TOPIC_OPTIONS), 2, folder->parts[0]))
			return 0;
	}
	return folders->count ? setting_add(drafting, "ro", ".") : 0;
}

/* A name that the workload chose must not pass for a wildcard, a network or a preset. */
static int destination_add(struct drafting *drafting, const char *host_text, const char *port_text,
                           enum transport transport)
{
	struct host host;
	uint16_t port = 0;
	if (host_parse(bytes_of_string(host_text), &host) < 0 ||
	    (port_text && port_parse(bytes_of_string(port_text), &port) < 0))
		return comment_add(drafting, "", host_text, "reached, but no rule can name it");
	return setting_add(drafting, "allow",
	                   string_pool_printf(&drafting->pool, "%s%s", authority_format(&host, port).text,
	                                      transport == TRANSPORT_UDP ? "/udp" : ""));
}

static bool name_is_pinned(const struct drafting *drafting, const char *name)
{
	for (const struct tally_entry *option = topic_of(drafting, TOPIC_OPTIONS)->first; option;
	     option = option->next) {
		const char *value = option->parts[1];
		if (strcmp(option->parts[0], "add-host") == 0 &&
		    strncasecmp(value, name, strlen(name)) == 0 && value[strlen(name)] == ':')
			return true;
	}
	return strcmp(name, "localhost") == 0;
}

static int connection_add(struct drafting *drafting, const struct tally_entry *connection)
{
	const char *name = connection->parts[0];
	const char *address_text = connection->parts[1];
	const char *port = connection->parts[2];
	const enum transport transport =
	        strcmp(connection->parts[3], "udp") == 0 ? TRANSPORT_UDP : TRANSPORT_TCP;
	if (!name[0])
		return destination_add(drafting, address_text, port, transport);
	TRY(tally_add(&drafting->reached_names, (const char *[TALLY_MAX_PARTS]){name}));
	TRY(destination_add(drafting, name, port, transport));

	/* A name reaches a private address only if that is allowed too. */
	struct ip_address address;
	const bool is_private = address_parse(bytes_of_string(address_text), &address) == 0 &&
	                        address_classify(&address) != ADDRESS_PUBLIC;
	return is_private && !name_is_pinned(drafting, name)
	               ? destination_add(drafting, address_text, port, transport)
	               : 0;
}

static int network_add(struct drafting *drafting)
{
	for (const struct tally_entry *connection = topic_of(drafting, TOPIC_CONNECTIONS)->first; connection;
	     connection = connection->next)
		TRY(connection_add(drafting, connection));
	for (const struct tally_entry *lookup = topic_of(drafting, TOPIC_LOOKUPS)->first; lookup;
	     lookup = lookup->next) {
		if (!tally_has_entry(&drafting->reached_names, lookup->parts))
			TRY(destination_add(drafting, lookup->parts[0], NULL, TRANSPORT_TCP));
	}
	return 0;
}

static int denial_add(struct drafting *drafting, const struct tally_entry *denial)
{
	const char *action = denial->parts[0];
	const char *why = string_pool_printf(&drafting->pool, "%s denied: %s", action, denial->parts[2]);
	const char *key = "";
	if (strcmp(action, "connect") == 0 || strcmp(action, "lookup") == 0)
		key = "allow";
	else if (strcmp(action, "write") == 0 && strcmp(denial->parts[2], "read-only mount") == 0)
		key = "rw";
	return comment_add(drafting, key, denial->parts[1], why);
}

static void comments_write(const struct drafting *drafting, const char *key, struct text *out)
{
	const size_t start = out->length;
	for (const struct tally_entry *comment = drafting->comments.first; comment; comment = comment->next) {
		if (strcmp(comment->parts[0], key) != 0)
			continue;
		if (out->length - start > MAX_COMMENT_BYTES) {
			text_printf(out, "# and more; 'sentry log' lists them all\n");
			return;
		}
		text_printf(out, "%s", key[0] ? "  # - " : "# ");
		json_append_string(out, comment->parts[1]);
		text_printf(out, "  # ");
		json_append_string(out, comment->parts[2]);
		text_printf(out, "\n");
	}
}

static void key_write(const struct drafting *drafting, const struct option *option, struct text *out)
{
	const bool is_set = tally_has(&drafting->settings, 0, option->name);
	if (!is_set && !tally_has(&drafting->comments, 0, option->name))
		return;
	text_printf(out, "%s%s:%s", is_set ? "" : "# ", option->name, option->repeats ? "\n" : " ");
	const char *last = "";
	for (const struct tally_entry *setting = drafting->settings.first; setting; setting = setting->next) {
		if (strcmp(setting->parts[0], option->name) != 0)
			continue;
		last = setting->parts[1];
		if (!option->repeats)
			continue;
		text_printf(out, "  - ");
		json_append_string(out, last);
		text_printf(out, "\n");
	}
	if (!option->repeats && option->value_form)
		json_append_string(out, last);
	if (!option->repeats)
		text_printf(out, "%s\n", option->value_form ? "" : "true");
	comments_write(drafting, option->name, out);
}

int smallest_policy_write(const struct digest *digest, struct text *out)
{
	OWNED(drafting) drafting = {.digest = digest};
	TRY(changed_shares_find(&drafting));
	TRY(current_folder_add(&drafting));
	for (const struct tally_entry *option = digest->topics[TOPIC_OPTIONS].first; option;
	     option = option->next)
		TRY(option_add(&drafting, option));
	TRY(network_add(&drafting));
	for (const struct tally_entry *denial = digest->topics[TOPIC_DENIALS].first; denial;
	     denial = denial->next)
		TRY(denial_add(&drafting, denial));

	text_printf(out,
	            "# What the recorded runs used. What they were denied is commented out, for review.\n");
	text_printf(out, "version: %d\n", POLICY_VERSION);
	for (const struct option_group *const *group = option_groups; *group; group++)
		for (size_t i = 0; i < (*group)->option_count; i++)
			key_write(&drafting, &(*group)->options[i], out);
	comments_write(&drafting, "", out);
	return drafting.pool.failed ? -ENOMEM : text_status(out);
}
