#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "base/math.h"
#include "launcher/refuse.h"
#include "runsc-compat/cgroup/settings.h"
#include "runsc-compat/cgroup/systemd.h"
#include "runsc-compat/cli/output.h"
#include "runsc-compat/commands/commands.h"
#include "runsc-compat/lifecycle/lifecycle.h"
#include "runsc-compat/lifecycle/translate.h"

#define BITS_PER_UNIT 10

enum value_form {
	FORM_NUMBER,
	FORM_SIZE,
	FORM_TEXT,
};

/* Each flag stands for a field of the file, so that one reader checks both. */
static const struct setting {
	const char *flag;
	const char *group;
	const char *key;
	enum value_form form;
	const char *help;
} settings[] = {
        {"memory", "memory", "limit", FORM_SIZE, "the limit on memory, such as 512m"},
        {"memory-reservation", "memory", "reservation", FORM_SIZE, "the soft limit"},
        {"memory-swap", "memory", "swap", FORM_SIZE, "the limit on memory and swap together, or -1"},
        {"cpu-share", "cpu", "shares", FORM_NUMBER, "its weight beside other containers"},
        {"cpu-quota", "cpu", "quota", FORM_NUMBER, "microseconds of processor time in each period"},
        {"cpu-period", "cpu", "period", FORM_NUMBER, "the period, in microseconds"},
        {"cpu-burst", "cpu", "burst", FORM_NUMBER, "how much unused quota it may save up"},
        {"cpu-idle", "cpu", "idle", FORM_NUMBER, "1, to run only when nothing else does"},
        {"cpu-rt-runtime", "cpu", "realtimeRuntime", FORM_NUMBER, "the quota of real-time tasks"},
        {"cpu-rt-period", "cpu", "realtimePeriod", FORM_NUMBER, "their period"},
        {"cpuset-cpus", "cpu", "cpus", FORM_TEXT, "the processors that it may use"},
        {"cpuset-mems", "cpu", "mems", FORM_TEXT, "the memory nodes"},
        {"pids-limit", "pids", "limit", FORM_NUMBER, "the most tasks, or -1"},
        {"blkio-weight", "blockIO", "weight", FORM_NUMBER, "its weight for disks, from 10 to 1000"},
};

#define SETTING_COUNT ARRAY_SIZE(settings)

/* "512m", "1.5GiB" or "-1". */
static int size_parse(const char *text, int64_t *out)
{
	static const char units[] = "kmgtp";
	if (number_parse(text, RESOURCE_UNLIMITED, INT64_MAX, out) == 0)
		return 0;
	char *rest;
	double bytes = strtod(text, &rest);
	const char *unit = *rest ? strchr(units, tolower((unsigned char)*rest)) : NULL;
	if (unit) {
		bytes *= (double)(1ULL << BITS_PER_UNIT * (unit - units + 1));
		rest += 1 + (tolower((unsigned char)rest[1]) == 'i');
	}
	if (!isdigit((unsigned char)text[0]) || (*rest && strcasecmp(rest, "b") != 0) ||
	    !(bytes < (double)INT64_MAX))
		return -EINVAL;
	*out = (int64_t)bytes;
	return 0;
}

static int setting_add(json_object *root, const struct setting *setting, const char *value)
{
	json_object *group = json_object_object_get(root, setting->group);
	group = group ? group : output_object(root, setting->group);
	if (setting->form == FORM_TEXT) {
		output_string(group, setting->key, value);
		return 0;
	}
	int64_t number;
	if ((setting->form == FORM_SIZE ? size_parse(value, &number)
	                                : number_parse(value, INT64_MIN, INT64_MAX, &number)) < 0)
		return REFUSE("invalid value for %s: \"%s\"", setting->flag, value);
	output_signed(group, setting->key, number);
	return 0;
}

static int document_take(struct invocation *invocation, struct container *container,
                         struct document *document)
{
	const char *file = NULL;
	const char *values[SETTING_COUNT] = {0};
	struct flag flags[1 + SETTING_COUNT + 1] = {
	        {"resources", FLAG_TEXT, &file, "a file as in linux.resources, or - for stdin", 'r'}};
	for (size_t i = 0; i < SETTING_COUNT; i++)
		flags[1 + i] = (struct flag){settings[i].flag, FLAG_TEXT, &values[i], settings[i].help, 0};
	TRY(invocation_open(invocation, flags, container));
	if (file)
		return document_load(document, file);

	*document = (struct document){.name = "the command line", .root = output_new_object()};
	for (size_t i = 0; i < SETTING_COUNT; i++)
		if (values[i])
			TRY(setting_add(document->root, &settings[i], values[i]));
	return 0;
}

static int resources_update(struct container *container, const struct resources *wanted)
{
	const struct cgroup *cgroup = &container->record.cgroup;
	const struct resources resources = lifecycle_resources(&container->record, wanted);
	if (cgroup->folder_count == 0 && !container->runtime->ignores_cgroups &&
	    resources_are_set(&resources))
		return REFUSE("the container has no cgroup, so its resources cannot be set");
	TRY(cgroup_apply(cgroup, &resources));
	if (cgroup->unit)
		TRY(systemd_update(cgroup, &resources));

	const struct container_request request = {.kind = REQUEST_SET_LIMITS,
	                                          .limits = translate_limits(wanted)};
	const int error = container_request(container, request, NULL);
	return error < 0 ? request_refuse(error) : EXIT_SUCCESS;
}

int update_command(struct invocation *invocation)
{
	OWNED(container) container = container_named(invocation->runtime, NULL);
	OWNED(document) document = {0};
	TRY(document_take(invocation, &container, &document));
	const struct field top = field_top(&document);
	struct resources resources;
	TRY(resources_read(&top, &resources));

	if (container_lock(&container, true) < 0)
		return REFUSE("container does not exist");
	if (container_status(&container) == STATUS_STOPPED)
		return request_refuse(-ESRCH);
	return resources_update(&container, &resources);
}
