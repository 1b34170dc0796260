/* The report of `sentry check` for a program. */
#include <json-c/json.h>
#include <stdio.h>
#include <string.h>

#include "launcher/check/report.h"
#include "launcher/escape.h"

#define REPORT_VERSION 1

/* A failure to allocate is remembered, and reported once. */
struct builder {
	bool failed;
};

/* Gives `value` to an object, under `key`, or to an array, if that is NULL. Returns it, borrowed. */
static struct json_object *put(struct builder *builder, struct json_object *parent, const char *key,
                               struct json_object *value)
{
	if (parent && value &&
	    (key ? json_object_object_add(parent, key, value) : json_object_array_add(parent, value)) == 0)
		return value;
	builder->failed = true;
	json_object_put(value);
	return NULL;
}

/* Bytes that are no printable UTF-8 become \xNN. */
static struct json_object *string_new(const char *string)
{
	OWNED(text) escaped = {0};
	escape_append(&escaped, bytes_of_string(string));
	return escaped.failed ? NULL : json_object_new_string(text_string(&escaped));
}

static struct json_object *offer_put(struct builder *builder, struct json_object *parent, const char *key,
                                     bool is_available)
{
	struct json_object *offer = put(builder, parent, key, json_object_new_object());
	put(builder, offer, "available", json_object_new_boolean(is_available));
	return offer;
}

static void offers_put(struct builder *builder, struct json_object *top, const struct offers *offers)
{
	put(builder, top, "kernel", string_new(offers->kernel_release));
	struct json_object *platforms = put(builder, top, "platforms", json_object_new_object());
	for (int i = 0; i < OFFERED_PLATFORM_COUNT; i++) {
		const struct platform_offer *platform = &offers->platforms[i];
		struct json_object *offer =
		        offer_put(builder, platforms, platform->name, !platform->obstacle);
		put(builder, offer, "default",
		    json_object_new_boolean(platform->name == offers->default_platform));
		if (platform->obstacle)
			put(builder, offer, "reason", string_new(platform->obstacle));
	}

	struct json_object *landlock = offer_put(builder, top, "landlock", offers->landlock_abi);
	put(builder, landlock, "abi", json_object_new_int(offers->landlock_abi));
	struct json_object *namespaces = offer_put(builder, top, "namespaces", offers->has_empty_root);
	put(builder, namespaces, "pid", json_object_new_boolean(offers->has_pid_namespace));
	struct json_object *cgroups = offer_put(builder, top, "cgroups", offers->cgroup_version);
	put(builder, cgroups, "version", json_object_new_int(offers->cgroup_version));
	put(builder, cgroups, "writable", json_object_new_boolean(offers->cgroup_is_writable));
}

static void files_put(struct builder *builder, struct json_object *sandbox, const struct request *request)
{
	const struct container_description *container = &request->description.container;
	struct json_object *mounts = put(builder, sandbox, "mounts", json_object_new_array());
	for (uint32_t i = 0; i < container->mount_count; i++) {
		const struct mount_description *mount = &container->mounts[i];
		if (!report_mount_access(request, mount))
			continue;
		struct json_object *entry = put(builder, mounts, NULL, json_object_new_object());
		put(builder, entry, "path", string_new(mount->destination));
		put(builder, entry, "access", string_new(report_mount_access(request, mount)));
		if (mount_is_from_host(mount))
			put(builder, entry, "host_path", string_new(mount->host_path));
	}
	struct json_object *hidden = put(builder, sandbox, "hidden", json_object_new_array());
	for (uint32_t i = 0; i < request->draft.hidden_path_count; i++)
		put(builder, hidden, NULL, string_new(request->draft.hidden_paths[i]));
}

static void command_put(struct builder *builder, struct json_object *sandbox, struct request *request)
{
	const struct process_description *process = &request->description.process;
	put(builder, sandbox, "uid", json_object_new_int64(process->user_id));
	put(builder, sandbox, "gid", json_object_new_int64(process->group_id));
	put(builder, sandbox, "workdir", string_new(process->working_folder));
	struct json_object *names = put(builder, sandbox, "env", json_object_new_array());
	for (const char **variable = process->environment.strings; *variable; variable++)
		put(builder, names, NULL,
		    string_new(string_pool_printf(&request->pool, "%.*s", (int)strcspn(*variable, "="),
		                                  *variable)));
}

static void reach_put(struct builder *builder, struct json_object *sandbox,
                      const struct description *description)
{
	put(builder, sandbox, "memory_bytes", json_object_new_uint64(description->limits.memory_bytes));
	put(builder, sandbox, "pids", json_object_new_int64(description->limits.pids));
	put(builder, sandbox, "network", string_new(report_network_mode(&description->network)));
	struct json_object *allowed = put(builder, sandbox, "allow", json_object_new_array());
	for (uint32_t i = 0; i < description->network.allowed.count; i++)
		put(builder, allowed, NULL, string_new(description->network.allowed.rules[i]));
}

static void options_put(struct builder *builder, struct json_object *sandbox, const struct option_uses *uses)
{
	struct json_object *options = put(builder, sandbox, "options", json_object_new_object());
	for (uint32_t i = 0; i < uses->count; i++) {
		const struct option_use *use = &uses->each[i];
		const char *name = use->option->name;
		if (report_shows_effect(use->option))
			continue;
		struct json_object *value =
		        use->value ? string_new(use->value) : json_object_new_boolean(true);
		struct json_object *list = json_object_object_get(options, name);
		if (use->option->repeats)
			put(builder, list ? list : put(builder, options, name, json_object_new_array()), NULL,
			    value);
		else
			put(builder, options, name, value);
	}
}

int report_print_json(const struct report *report)
{
	struct builder builder = {0};
	struct json_object *top = json_object_new_object();
	put(&builder, top, "version", json_object_new_int(REPORT_VERSION));
	put(&builder, top, "usable", json_object_new_boolean(report->is_usable));
	offers_put(&builder, top, report->offers);
	if (report->request) {
		struct json_object *sandbox = put(&builder, top, "sandbox", json_object_new_object());
		files_put(&builder, sandbox, report->request);
		command_put(&builder, sandbox, report->request);
		reach_put(&builder, sandbox, &report->request->description);
		options_put(&builder, sandbox, &report->request->uses);
	}

	const int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
	const char *text = builder.failed ? NULL : json_object_to_json_string_ext(top, style);
	const int error = text ? 0 : -ENOMEM;
	if (text)
		puts(text);
	json_object_put(top);
	return error;
}
