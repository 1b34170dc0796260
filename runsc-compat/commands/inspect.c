#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "base/timer.h"
#include "launcher/refuse.h"
#include "runsc-compat/cli/output.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/commands/commands.h"

#define SECONDS_PER_MINUTE 60
#define MINUTES_PER_HOUR 60

static int state_fill(struct container *container, const char *owner, json_object *state)
{
	TRY(container_describe(container, container_status(container), state));
	output_string(state, "rootfs", container->record.root_path);
	output_string(state, "created", container->record.created);
	output_string(state, "owner", owner);
	return 0;
}

int state_command(struct invocation *invocation)
{
	OWNED(container) container = container_named(invocation->runtime, NULL);
	TRY(invocation_open(invocation, NULL, &container));
	OWNED(json_object) *state = output_new_object();
	TRY(state_fill(&container, "", state));
	return output_print(state, true);
}

/* One that is deleted meanwhile is left out. */
static int state_collect(struct container *container, void *states)
{
	struct stat status = {0};
	fstat(container->folder.number, &status);
	const char *owner =
	        status.st_uid ? string_pool_printf(&container->pool, "#%u", status.st_uid) : "root";
	const bool was_lenient = report_set_lenient(true);
	if (state_fill(container, owner, output_object(states, NULL)) < 0)
		json_object_array_del_idx(states, json_object_array_length(states) - 1, 1);
	report_set_lenient(was_lenient);
	return 0;
}

static int states_print(json_object *states, bool only_ids)
{
	static const char *const keys[] = {"id", "pid", "status", "bundle", "created", "owner"};
	const size_t key_count = only_ids ? 1 : ARRAY_SIZE(keys);
	OWNED(text) rows = {0};
	if (!only_ids)
		text_printf(&rows, "ID\tPID\tSTATUS\tBUNDLE\tCREATED\tOWNER\n");
	for (size_t i = 0; i < json_object_array_length(states); i++) {
		json_object *state = json_object_array_get_idx(states, i);
		for (size_t key = 0; key < key_count; key++)
			output_cell(&rows, json_object_get_string(json_object_object_get(state, keys[key])),
			            key + 1 < key_count ? '\t' : '\n');
	}
	return output_table(&rows);
}

int list_command(struct invocation *invocation)
{
	const char *format = "table";
	bool only_ids = false;
	const struct flag flags[] = {
	        {"format", FLAG_TEXT, &format, "table or json", 'f'},
	        {"quiet", FLAG_SWITCH, &only_ids, "print only the ids", 'q'},
	        {0},
	};
	TRY(invocation_parse(invocation, flags));
	const bool as_json = TRY(format_parse(format));
	OWNED(json_object) *states = output_new_array();
	TRY(containers_visit(invocation->runtime, state_collect, states));
	if (only_ids || !as_json)
		return states_print(states, only_ids);
	/* As Go prints an empty list. */
	return output_print(json_object_array_length(states) ? states : NULL, false);
}

/* Engines look these up in the host's /proc. */
static int host_ids_print(const struct container *container)
{
	OWNED(pid_list) members = {0};
	const int error = cgroup_processes(&container->record.cgroup, &members);
	if (error < 0)
		return REFUSE("cannot list the container's cgroup: %s", error_text(error));
	OWNED(json_object) *ids = output_new_array();
	for (size_t i = 0; i < members.count; i++)
		output_signed(ids, NULL, members.items[i]);
	if (members.count == 0 && process_is_alive(container->record.stand_in))
		output_signed(ids, NULL, container->record.stand_in.id);
	return output_print(json_object_array_length(ids) ? ids : NULL, false);
}

static int processes_print(struct container *container)
{
	OWNED(container_reply) reply = {0};
	const int error =
	        container_request(container, (struct container_request){.kind = REQUEST_PROCESSES}, &reply);
	if (error < 0 && error != -ESRCH)
		return request_refuse(error);

	OWNED(text) rows = {0};
	text_printf(&rows, "UID\tPID\tPPID\tTIME\tCMD\n");
	for (uint32_t i = 0; i < reply.process_count; i++) {
		const struct process_summary *process = &reply.processes[i];
		const uint64_t seconds = process->cpu_ns / NS_PER_SECOND;
		const uint64_t minutes = seconds / SECONDS_PER_MINUTE;
		text_printf(&rows, "%u\t%d\t%d\t%02" PRIu64 ":%02" PRIu64 ":%02" PRIu64 "\t",
		            process->user_id, process->id, process->parent_id, minutes / MINUTES_PER_HOUR,
		            minutes % MINUTES_PER_HOUR, seconds % SECONDS_PER_MINUTE);
		output_cell(&rows, process->command, '\n');
	}
	return output_table(&rows);
}

int ps_command(struct invocation *invocation)
{
	const char *format = "table";
	const struct flag flags[] = {
	        {"format", FLAG_TEXT, &format, "table, of the workload's processes, or json, of the host's",
	         'f'},
	        {0},
	};
	OWNED(container) container = container_named(invocation->runtime, NULL);
	TRY(invocation_open(invocation, flags, &container));
	if (invocation->words[1])
		report(LEVEL_INFO, "options for ps(1) are ignored: the host's cannot see into a sandbox");
	return TRY(format_parse(format)) ? host_ids_print(&container) : processes_print(&container);
}
