#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "launcher/paths.h"
#include "launcher/refuse.h"
#include "runsc-compat/cli/output.h"
#include "runsc-compat/commands/commands.h"
#include "runsc-compat/commands/launch.h"
#include "runsc-compat/commands/template.h"

#define RANGE_NUMBERS 3

struct do_flags {
	const char *root;
	const char *folder;
	bool forces_overlay;
	struct flag_list user_ranges;
	struct flag_list group_ranges;
};

/* Each is "CONTAINER HOST SIZE". */
static int ranges_add(json_object *spec, const char *key, const struct flag_list *ranges,
                      struct string_pool *pool)
{
	for (uint32_t i = 0; i < ranges->count; i++) {
		int64_t numbers[RANGE_NUMBERS];
		const char *rest = ranges->values[i];
		for (int n = 0; n < RANGE_NUMBERS; n++) {
			const int length = n + 1 < RANGE_NUMBERS ? strcspn(rest, " ") : strlen(rest);
			if (number_parse(string_pool_printf(pool, "%.*s", length, rest), 0, UINT32_MAX,
			                 &numbers[n]) < 0)
				return REFUSE("\"%s\" is not of the form \"CONTAINER HOST SIZE\"",
				              ranges->values[i]);
			rest += length + strspn(rest + length, " ");
		}
		template_map_ids(spec, key, numbers[0], numbers[1], numbers[2]);
	}
	return 0;
}

static void process_fill(json_object *process, char **command, const char *folder)
{
	json_object *arguments = output_array(process, "args");
	for (; *command; command++)
		output_string(arguments, NULL, *command);
	json_object *environment = output_array(process, "env");
	for (char **variable = environ; *variable; variable++)
		if (variable_is_valid(*variable))
			output_string(environment, NULL, *variable);
	output_string(process, "cwd", folder);
	output_bool(process, "terminal",
	            isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && isatty(STDERR_FILENO));
	output_bool(process, "noNewPrivileges", false);
	json_object_object_del(process, "rlimits");

	json_object *sets = output_object(process, "capabilities");
	output_names(sets, "bounding", capability_names, CAPABILITY_NAME_COUNT);
	output_names(sets, "effective", capability_names, CAPABILITY_NAME_COUNT);
	output_names(sets, "permitted", capability_names, CAPABILITY_NAME_COUNT);
}

static int spec_fill(json_object *spec, struct invocation *invocation, const struct do_flags *given)
{
	struct runtime *runtime = invocation->runtime;
	const char *folder = given->folder ? given->folder : strcmp(given->root, "/") == 0 ? "." : "/";
	process_fill(json_object_object_get(spec, "process"), invocation->words,
	             path_normalise(&runtime->pool, "/", runtime_absolute(runtime, folder)));
	output_string(output_object(spec, "root"), "path", runtime_absolute(runtime, given->root));
	json_object_object_del(spec, "hostname");
	template_share_network(spec);
	TRY(ranges_add(spec, "uidMappings", &given->user_ranges, &runtime->pool));
	return ranges_add(spec, "gidMappings", &given->group_ranges, &runtime->pool);
}

int do_command(struct invocation *invocation)
{
	struct do_flags given = {.root = "/", .forces_overlay = true};
	const struct flag flags[] = {
	        {"root", FLAG_TEXT, &given.root, "the folder that is its root (default: /)", 0},
	        {"cwd", FLAG_TEXT, &given.folder, "its working folder (default: this one)", 0},
	        {"force-overlay", FLAG_SWITCH, &given.forces_overlay,
	         "with =false, its writes reach the host", 0},
	        {"uid-map", FLAG_LIST, &given.user_ranges, "map user ids: \"CONTAINER HOST SIZE\"", 0},
	        {"gid-map", FLAG_LIST, &given.group_ranges, "the same for groups", 0},
	        {.name = "ip", .kind = FLAG_IGNORED_TEXT},
	        {.name = "quiet", .kind = FLAG_IGNORED_SWITCH},
	        {0},
	};
	TRY(invocation_parse(invocation, flags));
	OWNED(json_object) *spec = template_new();
	TRY(spec_fill(spec, invocation, &given));

	struct runtime *runtime = invocation->runtime;
	runtime->ignores_cgroups = true;
	if (given.forces_overlay && runtime->overlay == OVERLAY_NONE)
		runtime->overlay = OVERLAY_ROOT;
	uint64_t number;
	host_random(&number, sizeof number);
	OWNED(container) container =
	        container_named(runtime, string_pool_printf(&runtime->pool, "do-%016" PRIx64, number));
	return container_launch(&container,
	                        &(struct create_request){.bundle = "/", .own_spec = output_text(spec, false)},
	                        false);
}
