#include "sentry/limits/cgroup.h"

#include <inttypes.h>
#include <string.h>

#include "base/math.h"
#include "sentry/fs/synthetic/synthetic.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/limits/memory_watch.h"

#define CGROUP2_MAGIC 0x63677270
#define CPU_PERIOD_US 100000ULL

static void limit_print(uint64_t limit, struct text *out)
{
	if (limit)
		text_printf(out, "%" PRIu64, limit);
	else
		text_printf(out, "max");
}

static int show_memory_max(const struct synthetic_access *access, struct text *out)
{
	limit_print(align_down(limit_group_effective(access->caller->limits).memory_bytes, LX_PAGE_SIZE),
	            out);
	text_printf(out, "\n");
	return 0;
}

static int show_memory_current(const struct synthetic_access *access, struct text *out)
{
	text_printf(out, "%" PRIu64 "\n", memory_watch_used_bytes(access->caller->limits));
	return 0;
}

static int show_memory_peak(const struct synthetic_access *access, struct text *out)
{
	const struct limit_group *group = access->caller->limits;
	const uint64_t used_bytes = memory_watch_used_bytes(group);
	text_printf(out, "%" PRIu64 "\n", MAX(used_bytes, group->peak_bytes));
	return 0;
}

/* The page cache is the host's, and is not counted. */
static int show_memory_stat(const struct synthetic_access *access, struct text *out)
{
	text_printf(out, "anon %" PRIu64 "\nfile 0\ninactive_file 0\nactive_file 0\n",
	            memory_watch_used_bytes(access->caller->limits));
	return 0;
}

static int show_memory_events(const struct synthetic_access *access, struct text *out)
{
	const uint64_t kills = access->caller->limits->oom_kill_count;
	text_printf(out, "low 0\nhigh 0\nmax %" PRIu64 "\noom %" PRIu64 "\noom_kill %" PRIu64 "\n", kills,
	            kills, kills);
	return 0;
}

static int show_pids_max(const struct synthetic_access *access, struct text *out)
{
	limit_print(limit_group_effective(access->caller->limits).pids, out);
	text_printf(out, "\n");
	return 0;
}

static int show_pids_current(const struct synthetic_access *access, struct text *out)
{
	text_printf(out, "%u\n", access->caller->limits->task_count);
	return 0;
}

static int show_pids_events(const struct synthetic_access *access, struct text *out)
{
	text_printf(out, "max %" PRIu64 "\n", access->caller->limits->refused_task_count);
	return 0;
}

static int show_cpu_max(const struct synthetic_access *access, struct text *out)
{
	limit_print(limit_group_effective(access->caller->limits).milli_cpus * CPU_PERIOD_US /
	                    MILLI_CPUS_PER_CPU,
	            out);
	text_printf(out, " %llu\n", CPU_PERIOD_US);
	return 0;
}

static int show_cpus(const struct synthetic_access *access UNUSED, struct text *out)
{
	struct cpu_mask all;
	memset(&all, 0xff, sizeof all);
	synthetic_print_cpu_list(all.words, out);
	return 0;
}

static const struct synthetic_entry entries[] = {
        SYNTHETIC_CONSTANT("cgroup.controllers", "cpuset cpu memory pids\n"),
        SYNTHETIC_CONSTANT("cgroup.subtree_control", "\n"),
        SYNTHETIC_FILE("cpu.max", show_cpu_max),
        SYNTHETIC_FILE("cpuset.cpus.effective", show_cpus),
        SYNTHETIC_CONSTANT("cpuset.mems.effective", "0\n"),
        SYNTHETIC_FILE("memory.current", show_memory_current),
        SYNTHETIC_FILE("memory.events", show_memory_events),
        SYNTHETIC_CONSTANT("memory.high", "max\n"),
        SYNTHETIC_FILE("memory.max", show_memory_max),
        SYNTHETIC_FILE("memory.peak", show_memory_peak),
        SYNTHETIC_FILE("memory.stat", show_memory_stat),
        SYNTHETIC_CONSTANT("memory.swap.max", "0\n"),
        SYNTHETIC_FILE("pids.current", show_pids_current),
        SYNTHETIC_FILE("pids.events", show_pids_events),
        SYNTHETIC_FILE("pids.max", show_pids_max),
        {0},
};

static const struct synthetic_entry root = SYNTHETIC_DIRECTORY("", entries);

static const struct filesystem_operations operations = {
        .name = "cgroup2",
        .magic = CGROUP2_MAGIC,
        .release = synthetic_release,
};

static int cgroup_mount(UNUSED struct task *task, UNUSED const char *options, struct filesystem **out)
{
	return synthetic_new(&operations, &root, NULL, out);
}

const struct filesystem_type cgroup_filesystem_type = {.name = "cgroup2", .mount = cgroup_mount};
