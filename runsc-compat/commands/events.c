#include <ctype.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "base/math.h"
#include "base/timer.h"
#include "launcher/refuse.h"
#include "runsc-compat/cgroup/statistics.h"
#include "runsc-compat/cli/output.h"
#include "runsc-compat/commands/commands.h"

#define MS_PER_S 1000

enum {
	WATCH_END,
	WATCH_OOM,
	WATCH_COUNT,
};

/* As Go writes a duration: "1m30s", "0.5s". */
static int interval_parse_ms(const char *text)
{
	static const struct {
		const char *name;
		double ms;
	} units[] = {{"ns", 1e-6}, {"us", 1e-3}, {"ms", 1}, {"s", 1e3}, {"m", 6e4}, {"h", 3.6e6}};
	const size_t unit_count = ARRAY_SIZE(units);
	double total_ms = 0;
	const char *rest = text;
	while (isdigit((unsigned char)*rest)) {
		char *unit_name;
		const double number = strtod(rest, &unit_name);
		size_t unit = 0;
		while (unit < unit_count &&
		       strncmp(unit_name, units[unit].name, strlen(units[unit].name)) != 0)
			unit++;
		if (unit == unit_count)
			break;
		total_ms += number * units[unit].ms;
		rest = unit_name + strlen(units[unit].name);
	}
	if (*rest || !(total_ms > 0))
		return REFUSE("--interval \"%s\" is not a duration greater than 0, such as 5s", text);
	return MIN(MAX(total_ms, 1), INT32_MAX);
}

static json_object *event_new(const struct container *container, const char *type)
{
	json_object *event = output_new_object();
	output_string(event, "type", type);
	output_string(event, "id", container->id);
	return event;
}

/* The Sentry knows the workload's own tasks, and its memory where no cgroup counts that. */
static int statistics_print(const struct container *container, const struct container_reply *usage)
{
	OWNED(json_object) *event = event_new(container, "stats");
	json_object *data = output_object(event, "data");
	cgroup_statistics(&container->record.cgroup, data);
	output_unsigned(output_object(data, "pids"), "current", usage->task_count);
	json_object *memory = json_object_object_get(json_object_object_get(data, "memory"), "usage");
	if (!json_object_object_get(memory, "usage"))
		output_unsigned(memory, "usage", usage->memory_bytes);
	return output_print(event, false);
}

static int64_t now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * MS_PER_S + now.tv_nsec / NS_PER_MS;
}

static int usage_request(struct container *container, struct container_reply *usage)
{
	return container_request(container, (struct container_request){.kind = REQUEST_USAGE}, usage);
}

static int events_follow(struct container *container, int interval_ms, uint64_t kills)
{
	const struct cgroup *cgroup = &container->record.cgroup;
	OWNED(host_fd) end = {process_open(container->record.stand_in)};
	OWNED(oom_watch) oom = oom_watch_open(cgroup);
	uint64_t inner_kills = 0;
	int64_t due_ms = now_ms() + interval_ms;
	for (bool has_ended = end.number < 0; !has_ended;) {
		struct pollfd watches[WATCH_COUNT] = {
		        [WATCH_END] = {.fd = end.number, .events = POLLIN},
		        [WATCH_OOM] = {.fd = oom.fd, .events = oom.poll_events}};
		const int64_t left_ms = due_ms - now_ms();
		poll(watches, WATCH_COUNT, MAX(left_ms, 0));
		has_ended = watches[WATCH_END].revents;
		if (watches[WATCH_OOM].revents)
			oom_watch_clear(&oom);

		OWNED(container_reply) usage = {0};
		if (usage_request(container, &usage) == 0) {
			inner_kills = usage.oom_kill_count;
			if (now_ms() >= due_ms)
				TRY(statistics_print(container, &usage));
		}
		if (now_ms() >= due_ms)
			due_ms = now_ms() + interval_ms;
		const uint64_t all_kills = cgroup_oom_kills(cgroup) + inner_kills;
		if (all_kills > kills) {
			OWNED(json_object) *event = event_new(container, "oom");
			TRY(output_print(event, false));
			kills = all_kills;
		}
	}
	return EXIT_SUCCESS;
}

int events_command(struct invocation *invocation)
{
	const char *interval = "5s";
	bool only_once = false;
	const struct flag flags[] = {
	        {"interval", FLAG_TEXT, &interval, "the time between statistics (default: 5s)", 0},
	        {"stats", FLAG_SWITCH, &only_once, "print statistics once, and return", 0},
	        {0},
	};
	OWNED(container) container = container_named(invocation->runtime, NULL);
	TRY(invocation_open(invocation, flags, &container));
	const int interval_ms = TRY(interval_parse_ms(interval));

	OWNED(container_reply) usage = {0};
	const int error = usage_request(&container, &usage);
	if (error < 0)
		return error == -ESRCH ? REFUSE("container with id %s is not running", container.id)
		                       : request_refuse(error);
	if (only_once)
		return statistics_print(&container, &usage);
	return events_follow(&container, interval_ms,
	                     cgroup_oom_kills(&container.record.cgroup) + usage.oom_kill_count);
}
