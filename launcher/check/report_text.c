/* The report of `sentry check` for a person. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/math.h"
#include "base/text.h"
#include "launcher/check/report.h"
#include "launcher/escape.h"

#define ROW_MAX_BYTES 8192

__attribute__((format(printf, 2, 3))) static void row_print(const char *label, const char *format, ...)
{
	char row[ROW_MAX_BYTES];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(row, sizeof row, format, arguments);
	va_end(arguments);

	escape_print_line(stdout, "  %-13s %s", label, row);
}

static void platforms_print(const struct offers *offers)
{
	puts("Platforms:");
	for (int i = 0; i < OFFERED_PLATFORM_COUNT; i++) {
		const struct platform_offer *platform = &offers->platforms[i];
		if (platform->obstacle)
			row_print(platform->name, "no: %s", platform->obstacle);
		else
			row_print(platform->name, "yes%s",
			          platform->name == offers->default_platform ? ", the default" : "");
	}
}

static void confinement_print(const struct offers *offers)
{
	printf("\nConfinement, on Linux %s:\n", offers->kernel_release);
	if (offers->landlock_abi)
		row_print("Landlock", "yes, ABI %d", offers->landlock_abi);
	else
		row_print("Landlock", "no%s",
		          offers->has_empty_root ? ", so seccomp and namespaces alone confine sentry" : "");

	const char *consequence =
	        offers->landlock_abi ? ", so seccomp and Landlock alone confine sentry's files" : "";
	if (offers->has_empty_root)
		row_print("namespaces", "yes, with an empty root");
	else
		row_print("namespaces", "%s%s", offers->has_pid_namespace ? "only for process ids" : "no",
		          consequence);

	if (offers->cgroup_version)
		row_print("cgroups", "v%d, %s", offers->cgroup_version,
		          offers->cgroup_is_writable ? "and yours is writable" : "but yours is not writable");
	else
		row_print("cgroups", "no");
}

static void files_print(const struct request *request)
{
	const struct container_description *container = &request->description.container;
	puts("\nFiles:");
	for (uint32_t i = 0; i < container->mount_count; i++) {
		const struct mount_description *mount = &container->mounts[i];
		const char *access = report_mount_access(request, mount);
		if (access && mount_is_from_host(mount) && strcmp(mount->host_path, mount->destination) != 0)
			row_print(access, "%s, from %s", mount->destination, mount->host_path);
		else if (access)
			row_print(access, "%s", mount->destination);
	}
	for (uint32_t i = 0; i < request->draft.hidden_path_count; i++)
		row_print("hidden", "%s", request->draft.hidden_paths[i]);
}

static int command_print(const struct process_description *process)
{
	OWNED(text) names = {0};
	for (const char **variable = process->environment.strings; *variable; variable++)
		text_printf(&names, "%s%.*s", names.length ? " " : "", (int)strcspn(*variable, "="),
		            *variable);
	puts("\nThe command:");
	row_print("user", "%u:%u", process->user_id, process->group_id);
	row_print("workdir", "%s", process->working_folder);
	row_print("env", "%s", text_string(&names));
	return text_status(&names);
}

static void reach_print(const struct description *description)
{
	row_print("memory", "%" PRIu64 " MiB", (uint64_t)(description->limits.memory_bytes / MIB));
	row_print("pids", "%u", description->limits.pids);
	row_print("network", "%s", report_network_mode(&description->network));
	for (uint32_t i = 0; i < description->network.allowed.count; i++)
		row_print("allow", "%s", description->network.allowed.rules[i]);
}

static void options_print(const struct request *request)
{
	const char *heading = "\nOther options:\n";
	for (uint32_t i = 0; i < request->uses.count; i++) {
		const struct option_use *use = &request->uses.each[i];
		if (report_shows_effect(use->option))
			continue;
		fputs(heading, stdout);
		heading = "";
		row_print(use->option->name, "%s", use->value ? use->value : "yes");
	}
}

int report_print_text(const struct report *report)
{
	platforms_print(report->offers);
	confinement_print(report->offers);
	if (report->request) {
		files_print(report->request);
		TRY(command_print(&report->request->description.process));
		reach_print(&report->request->description);
		options_print(report->request);
	}
	printf("\n%s sandbox %s run here.\n", report->request ? "This" : "A",
	       report->is_usable ? "can" : "cannot");
	return 0;
}
