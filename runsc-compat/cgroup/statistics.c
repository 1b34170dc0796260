#include "runsc-compat/cgroup/statistics.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/host.h"
#include "base/timer.h"
#include "runsc-compat/cli/output.h"
#include "runsc-compat/host/files.h"

#define NAME_MAX_BYTES 64
#define NS_PER_TICK 10000000
#define EVENTS_MAX_BYTES 1024

/* A number in a control file: the whole of it, or the line that begins with `label`. */
struct counter {
	const char *group; /* where it goes in the output */
	const char *subgroup;
	const char *key;
	const char *file;
	const char *label;
	uint64_t scale;
};

static const struct counter legacy_counters[] = {
        {"cpu", "usage", "total", "cpuacct.usage", NULL, 1},
        {"cpu", "usage", "kernel", "cpuacct.stat", "system", NS_PER_TICK},
        {"cpu", "usage", "user", "cpuacct.stat", "user", NS_PER_TICK},
        {"cpu", "throttling", "periods", "cpu.stat", "nr_periods", 1},
        {"cpu", "throttling", "throttledPeriods", "cpu.stat", "nr_throttled", 1},
        {"cpu", "throttling", "throttledTime", "cpu.stat", "throttled_time", 1},
        {"memory", NULL, "cache", "memory.stat", "cache", 1},
        {"memory", "usage", "limit", "memory.limit_in_bytes", NULL, 1},
        {"memory", "usage", "usage", "memory.usage_in_bytes", NULL, 1},
        {"memory", "usage", "max", "memory.max_usage_in_bytes", NULL, 1},
        {"memory", "usage", "failcnt", "memory.failcnt", NULL, 1},
        {"memory", "swap", "limit", "memory.memsw.limit_in_bytes", NULL, 1},
        {"memory", "swap", "usage", "memory.memsw.usage_in_bytes", NULL, 1},
        {"memory", "swap", "max", "memory.memsw.max_usage_in_bytes", NULL, 1},
        {"memory", "swap", "failcnt", "memory.memsw.failcnt", NULL, 1},
        {"memory", "kernel", "usage", "memory.kmem.usage_in_bytes", NULL, 1},
        {0},
};

static const struct counter unified_counters[] = {
        {"cpu", "usage", "total", "cpu.stat", "usage_usec", NS_PER_US},
        {"cpu", "usage", "kernel", "cpu.stat", "system_usec", NS_PER_US},
        {"cpu", "usage", "user", "cpu.stat", "user_usec", NS_PER_US},
        {"cpu", "throttling", "periods", "cpu.stat", "nr_periods", 1},
        {"cpu", "throttling", "throttledPeriods", "cpu.stat", "nr_throttled", 1},
        {"cpu", "throttling", "throttledTime", "cpu.stat", "throttled_usec", NS_PER_US},
        {"memory", NULL, "cache", "memory.stat", "file", 1},
        {"memory", "usage", "limit", "memory.max", NULL, 1},
        {"memory", "usage", "usage", "memory.current", NULL, 1},
        {"memory", "usage", "max", "memory.peak", NULL, 1},
        {"memory", "usage", "failcnt", "memory.events", "max", 1},
        {"memory", "swap", "limit", "memory.swap.max", NULL, 1},
        {"memory", "swap", "usage", "memory.swap.current", NULL, 1},
        {"memory", "kernel", "usage", "memory.stat", "kernel", 1},
        {0},
};

static bool is_unified(const struct cgroup *cgroup)
{
	return cgroup_folder(cgroup, CGROUP_UNIFIED) != NULL;
}

static int control_file_read(const struct cgroup *cgroup, const char *file, struct text *contents)
{
	char controller[NAME_MAX_BYTES];
	snprintf(controller, sizeof controller, "%.*s", (int)strcspn(file, "."), file);
	return cgroup_read(cgroup, controller, file, contents);
}

static const char *line_next(const char *line)
{
	const char *end = strchrnul(line, '\n');
	return end + (*end != '\0');
}

static int number_read(const struct cgroup *cgroup, const char *file, const char *label, uint64_t *out)
{
	OWNED(text) contents = {0};
	TRY(control_file_read(cgroup, file, &contents));
	const size_t length = label ? strlen(label) : 0;
	for (const char *line = text_string(&contents); *line; line = line_next(line)) {
		if (!label || (strncmp(line, label, length) == 0 && line[length] == ' ')) {
			*out = strcmp(line, "max\n") == 0 ? UINT64_MAX : strtoull(line + length, NULL, 10);
			return 0;
		}
	}
	return -ENOENT;
}

static json_object *group_of(json_object *parent, const char *key)
{
	json_object *group = key ? json_object_object_get(parent, key) : parent;
	return group ? group : output_object(parent, key);
}

static void raw_memory_add(const struct cgroup *cgroup, json_object *memory)
{
	OWNED(text) contents = {0};
	IGNORE(control_file_read(cgroup, "memory.stat", &contents));
	json_object *raw = output_object(memory, "raw");
	for (const char *line = text_string(&contents); *line; line = line_next(line)) {
		char name[NAME_MAX_BYTES];
		const int length = strcspn(line, " \n");
		snprintf(name, sizeof name, "%.*s", length, line);
		output_unsigned(raw, name, strtoull(line + length, NULL, 10));
	}
}

/* From lines that begin with "MAJOR:MINOR", and have a count after each of the two labels. */
static void block_counts_add(const struct cgroup *cgroup, json_object *entries, const char *file,
                             const char *read_label, const char *write_label)
{
	const struct pair operations[] = {{"Read", read_label}, {"Write", write_label}};
	OWNED(text) contents = {0};
	IGNORE(control_file_read(cgroup, file, &contents));
	for (const char *line = text_string(&contents); *line; line = line_next(line)) {
		char *colon;
		const uint64_t major = strtoull(line, &colon, 10);
		for (size_t i = 0; *colon == ':' && i < ARRAY_SIZE(operations); i++) {
			const char *label = operations[i].value;
			const char *found = memmem(line, line_next(line) - line, label, strlen(label));
			if (!found)
				continue;
			json_object *entry = output_object(entries, NULL);
			output_unsigned(entry, "major", major);
			output_unsigned(entry, "minor", strtoull(colon + 1, NULL, 10));
			output_string(entry, "op", operations[i].key);
			output_unsigned(entry, "value", strtoull(found + strlen(label), NULL, 10));
		}
	}
}

static void block_add(const struct cgroup *cgroup, json_object *block)
{
	json_object *bytes = output_array(block, "ioServiceBytesRecursive");
	json_object *operations = output_array(block, "ioServicedRecursive");
	if (is_unified(cgroup)) {
		block_counts_add(cgroup, bytes, "io.stat", " rbytes=", " wbytes=");
		block_counts_add(cgroup, operations, "io.stat", " rios=", " wios=");
	} else {
		block_counts_add(cgroup, bytes, "blkio.throttle.io_service_bytes_recursive", " Read ",
		                 " Write ");
		block_counts_add(cgroup, operations, "blkio.throttle.io_serviced_recursive", " Read ",
		                 " Write ");
	}
}

void cgroup_statistics(const struct cgroup *cgroup, json_object *data)
{
	const struct counter *counter = is_unified(cgroup) ? unified_counters : legacy_counters;
	for (; counter->group; counter++) {
		uint64_t number;
		json_object *group = group_of(group_of(data, counter->group), counter->subgroup);
		if (number_read(cgroup, counter->file, counter->label, &number) == 0)
			output_unsigned(group, counter->key, number * counter->scale);
	}
	raw_memory_add(cgroup, group_of(data, "memory"));
	block_add(cgroup, group_of(data, "blkio"));
}

static const char *oom_file(const struct cgroup *cgroup)
{
	return is_unified(cgroup) ? "memory.events" : "memory.oom_control";
}

uint64_t cgroup_oom_kills(const struct cgroup *cgroup)
{
	uint64_t count = 0;
	IGNORE(number_read(cgroup, oom_file(cgroup), "oom_kill", &count));
	return count;
}

struct oom_watch oom_watch_open(const struct cgroup *cgroup)
{
	OWNED(host_fd) file = {cgroup_open(cgroup, "memory", oom_file(cgroup))};
	if (file.number < 0 || is_unified(cgroup))
		return (struct oom_watch){host_fd_take(&file), POLLPRI};

	OWNED(host_fd) event = {eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
	OWNED(string_pool) pool = {0};
	const int error = file_set(
	        AT_FDCWD,
	        string_pool_printf(&pool, "%s/cgroup.event_control", cgroup_folder(cgroup, "memory")),
	        string_pool_printf(&pool, "%d %d", event.number, file.number));
	return (struct oom_watch){error < 0 ? -1 : host_fd_take(&event), POLLIN};
}

void oom_watch_clear(const struct oom_watch *watch)
{
	char discarded[EVENTS_MAX_BYTES];
	if (watch->poll_events == POLLPRI)
		lseek(watch->fd, 0, SEEK_SET);
	IGNORE(read(watch->fd, discarded, sizeof discarded));
}

void oom_watch_cleanup(struct oom_watch *watch)
{
	host_close(watch->fd);
}
