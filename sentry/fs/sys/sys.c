#include "sentry/fs/sys/sys.h"

#include <string.h>

#include "base/math.h"
#include "sentry/attributes/attributes.h"
#include "sentry/attributes/system.h"
#include "sentry/boot/host_facts.h"
#include "sentry/fs/synthetic/synthetic.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/net/sys_files.h"

/* The host's topology is not shown: each processor is a core of its own, in one package and one node. */
enum cpu_set {
	ALL_CPUS,
	THIS_CPU,
};

static struct cpu_mask mask_of(const struct synthetic_access *access)
{
	struct cpu_mask mask = {0};
	if (access->argument == ALL_CPUS)
		memset(&mask, 0xff, sizeof mask);
	else
		mask.words[access->node->index / 64] = 1ULL << (access->node->index % 64);
	return mask;
}

static int show_cpu_mask(const struct synthetic_access *access, struct text *out)
{
	const struct cpu_mask mask = mask_of(access);
	synthetic_print_cpu_mask(mask.words, out);
	return 0;
}

static int show_cpu_list(const struct synthetic_access *access, struct text *out)
{
	const struct cpu_mask mask = mask_of(access);
	synthetic_print_cpu_list(mask.words, out);
	return 0;
}

static int show_index(const struct synthetic_access *access, struct text *out)
{
	text_printf(out, "%u\n", access->node->index);
	return 0;
}

static int show_node_memory(const struct synthetic_access *access, struct text *out)
{
	const struct memory_totals memory = system_memory(access->caller);
	text_printf(out, "Node 0 MemTotal:       %8llu kB\n", memory.total_bytes / KIB);
	text_printf(out, "Node 0 MemFree:        %8llu kB\n", memory.free_bytes / KIB);
	text_printf(out, "Node 0 MemUsed:        %8llu kB\n", (memory.total_bytes - memory.free_bytes) / KIB);
	return 0;
}

static int show_cpu_link(const struct synthetic_access *access, struct text *out)
{
	text_printf(out, "../../cpu/cpu%u", access->node->index);
	return 0;
}

static int64_t cpu_next(const struct synthetic_access *directory UNUSED, uint32_t index)
{
	return index < kernel.host->cpu_count ? (int64_t)index : -1;
}

// clang-format off
#define CPU_MASK(name, set) {name, S_IFREG | 0444, .argument = (set), .show = show_cpu_mask}
#define CPU_LIST(name, set) {name, S_IFREG | 0444, .argument = (set), .show = show_cpu_list}
#define EMPTY_DIRECTORY(name) SYNTHETIC_DIRECTORY(name, NULL)
/* A directory with these few entries. */
#define DIRECTORY(name, ...) SYNTHETIC_DIRECTORY(name, ((const struct synthetic_entry[]){__VA_ARGS__, {0}}))
// clang-format on

static const struct synthetic_entry topology_entries[] = {
        CPU_MASK("core_cpus", THIS_CPU),
        CPU_LIST("core_cpus_list", THIS_CPU),
        SYNTHETIC_FILE("core_id", show_index),
        CPU_MASK("core_siblings", ALL_CPUS),
        CPU_LIST("core_siblings_list", ALL_CPUS),
        CPU_MASK("package_cpus", ALL_CPUS),
        CPU_LIST("package_cpus_list", ALL_CPUS),
        SYNTHETIC_CONSTANT("physical_package_id", "0\n"),
        CPU_MASK("thread_siblings", THIS_CPU),
        CPU_LIST("thread_siblings_list", THIS_CPU),
        {0},
};

static const struct synthetic_entry cpu_entries[] = {
        SYNTHETIC_LINK("node0", "../../node/node0"),
        SYNTHETIC_CONSTANT("online", "1\n"),
        SYNTHETIC_DIRECTORY("topology", topology_entries),
        {0},
};

static const struct synthetic_family cpus = {
        .member = &(const struct synthetic_entry)SYNTHETIC_DIRECTORY("cpu", cpu_entries),
        .next = cpu_next,
};

static const struct synthetic_entry all_cpus_entries[] = {
        SYNTHETIC_NUMBER("kernel_max", MAX_CPUS - 1),
        SYNTHETIC_CONSTANT("offline", "\n"),
        CPU_LIST("online", ALL_CPUS),
        CPU_LIST("possible", ALL_CPUS),
        CPU_LIST("present", ALL_CPUS),
        {0},
};

static const struct synthetic_family cpu_links = {
        .member = &(const struct synthetic_entry){"cpu", SYNTHETIC_LINK_MODE, .show = show_cpu_link},
        .next = cpu_next,
};

static const struct synthetic_entry node_entries[] = {
        CPU_LIST("cpulist", ALL_CPUS),
        CPU_MASK("cpumap", ALL_CPUS),
        SYNTHETIC_CONSTANT("distance", "10\n"),
        SYNTHETIC_FILE("meminfo", show_node_memory),
        {0},
};

static const struct synthetic_entry all_nodes_entries[] = {
        SYNTHETIC_CONSTANT("has_cpu", "0\n"),
        SYNTHETIC_CONSTANT("has_memory", "0\n"),
        {"node0", SYNTHETIC_DIRECTORY_MODE, .children = node_entries, .family = &cpu_links},
        SYNTHETIC_CONSTANT("online", "0\n"),
        SYNTHETIC_CONSTANT("possible", "0\n"),
        {0},
};

static const struct synthetic_entry system_entries[] = {
        {"cpu", SYNTHETIC_DIRECTORY_MODE, .children = all_cpus_entries, .family = &cpus},
        SYNTHETIC_DIRECTORY("node", all_nodes_entries),
        {0},
};

static const struct synthetic_entry root_entries[] = {
        EMPTY_DIRECTORY("block"),
        EMPTY_DIRECTORY("bus"),
        DIRECTORY("class", {"net", SYNTHETIC_DIRECTORY_MODE, .family = &net_class_links}),
        DIRECTORY("dev", EMPTY_DIRECTORY("block"), EMPTY_DIRECTORY("char")),
        DIRECTORY("devices", SYNTHETIC_DIRECTORY("system", system_entries),
                  DIRECTORY("virtual", {"net", SYNTHETIC_DIRECTORY_MODE, .family = &net_devices})),
        EMPTY_DIRECTORY("firmware"),
        DIRECTORY("fs", EMPTY_DIRECTORY("cgroup")),
        DIRECTORY("kernel", EMPTY_DIRECTORY("mm")),
        EMPTY_DIRECTORY("module"),
        {0},
};

static const struct synthetic_entry root = SYNTHETIC_DIRECTORY("", root_entries);

static const struct filesystem_operations sys_operations = {
        .name = "sysfs",
        .magic = LX_SYSFS_MAGIC,
        .traits = FILESYSTEM_UNCACHED_MISSES,
        .release = synthetic_release,
};

int sys_new(struct filesystem **out)
{
	return synthetic_new(&sys_operations, &root, NULL, out);
}

static int sys_mount(struct task *task, const char *options UNUSED, struct filesystem **out)
{
	if (!cred_capable_in(task->cred, task_namespace(task, NAMESPACE_NET)->owner, LX_CAP_SYS_ADMIN))
		return -EPERM;
	return sys_new(out);
}

const struct filesystem_type sys_filesystem_type = {.name = "sysfs", .mount = sys_mount};
