#include "runsc-compat/cgroup/settings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/math.h"
#include "launcher/refuse.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/host/files.h"
#include "sentry/boot/limits.h"

#define SHARES_FEWEST 2
#define SHARES_MOST 262144
#define BLOCK_WEIGHT_LEAST 10
#define BLOCK_WEIGHT_MOST 1000
#define WEIGHT_MOST 10000
/* Each address space keeps up to two spare stubs, and a sandbox has processes and threads of its own. */
#define STUBS_PER_TASK 3
#define SANDBOX_OWN_TASKS 96

/*
 * A limit is written again if it fails at first, since the host checks it against others that may change too.
 */
enum pass {
	PASS_COUNT_ONLY,
	PASS_FIRST,
	PASS_LAST,
};

struct writing {
	const struct cgroup *cgroup;
	const struct resources *resources;
	struct string_pool pool;
	enum pass pass;
	uint32_t count;
	bool has_failed;
};

static void writing_cleanup(struct writing *writing)
{
	string_pool_cleanup(&writing->pool);
}

uint64_t cpu_weight_of_shares(uint64_t shares)
{
	const uint64_t bounded = MIN(MAX(shares, SHARES_FEWEST), SHARES_MOST);
	return 1 + (bounded - SHARES_FEWEST) * (WEIGHT_MOST - 1) / (SHARES_MOST - SHARES_FEWEST);
}

uint64_t io_weight_of_block_weight(uint64_t weight)
{
	const uint64_t bounded = MIN(MAX(weight, BLOCK_WEIGHT_LEAST), BLOCK_WEIGHT_MOST);
	return 1 +
	       (bounded - BLOCK_WEIGHT_LEAST) * (WEIGHT_MOST - 1) / (BLOCK_WEIGHT_MOST - BLOCK_WEIGHT_LEAST);
}

int64_t host_task_limit(int64_t task_limit)
{
	if (task_limit < 0 || task_limit > (LIMITS_MAX_PIDS - SANDBOX_OWN_TASKS) / STUBS_PER_TASK)
		return RESOURCE_UNLIMITED;
	return task_limit * STUBS_PER_TASK + SANDBOX_OWN_TASKS;
}

static const char *file_path(struct writing *writing, const char *file)
{
	const char *controller = string_pool_printf(&writing->pool, "%.*s", (int)strcspn(file, "."), file);
	const char *folder = cgroup_folder(writing->cgroup, controller);
	return folder ? string_pool_printf(&writing->pool, "%s/%s", folder, file) : "";
}

static bool file_exists(struct writing *writing, const char *file)
{
	return faccessat(AT_FDCWD, file_path(writing, file), F_OK, 0) == 0;
}

static void put(struct writing *writing, const char *field, const char *file, const char *value)
{
	writing->count++;
	if (writing->pass == PASS_COUNT_ONLY || (writing->pass == PASS_LAST && writing->has_failed))
		return;
	const int error =
	        writing->pool.failed ? -ENOMEM : file_set(AT_FDCWD, file_path(writing, file), value);
	writing->has_failed |= error < 0;
	if (error == -ENOENT && writing->pass == PASS_LAST)
		log_line("linux.resources.%s cannot be set: the container's cgroup has no %s", field, file);
	else if (error < 0 && writing->pass == PASS_LAST)
		log_line("linux.resources.%s cannot be set: writing \"%s\" to %s: %s", field, value, file,
		         error_text(error));
}

static const char *unsigned_text(struct writing *writing, uint64_t number)
{
	return string_pool_printf(&writing->pool, "%" PRIu64, number);
}

static void put_number(struct writing *writing, const char *field, const char *file, uint64_t number)
{
	if (number)
		put(writing, field, file, unsigned_text(writing, number));
}

static void put_limit(struct writing *writing, const char *field, const char *file, int64_t limit,
                      const char *unlimited)
{
	if (limit)
		put(writing, field, file, limit < 0 ? unlimited : unsigned_text(writing, limit));
}

static void put_devices(struct writing *writing, const char *field, const char *file, const char *key,
                        const struct block_setting_list *list)
{
	for (uint32_t i = 0; i < list->count; i++) {
		const struct block_setting *setting = &list->items[i];
		const char *value =
		        key[0] && !setting->value ? "max" : unsigned_text(writing, setting->value);
		put(writing, field, file,
		    string_pool_printf(&writing->pool, "%u:%u %s%s", setting->major, setting->minor, key,
		                       value));
	}
}

/* A host that does not count swap can honour a limit on it only by having none. */
static bool swap_needs_limit(struct writing *writing, const char *file, int64_t limit)
{
	struct sysinfo host;
	return limit && (file_exists(writing, file) || (limit > 0 && (sysinfo(&host) < 0 || host.totalswap)));
}

static void common_put(struct writing *writing)
{
	const struct resources *resources = writing->resources;
	if (resources->cpus)
		put(writing, "cpu.cpus", "cpuset.cpus", resources->cpus);
	if (resources->memory_nodes)
		put(writing, "cpu.mems", "cpuset.mems", resources->memory_nodes);
	if (resources->task_limit > 0 || (resources->task_limit && file_exists(writing, "pids.max")))
		put_limit(writing, "pids.limit", "pids.max", host_task_limit(resources->task_limit), "max");
	if (resources->idle_is_given)
		put(writing, "cpu.idle", "cpu.idle", unsigned_text(writing, resources->idle));
	put_limit(writing, "cpu.realtimeRuntime", "cpu.rt_runtime_us", resources->realtime_runtime_us, "-1");
	put_number(writing, "cpu.realtimePeriod", "cpu.rt_period_us", resources->realtime_period_us);

	put_number(writing, "network.classID", "net_cls.classid", resources->network_class);
	for (uint32_t i = 0; i < resources->network_priorities.count; i++) {
		const struct pair *priority = &resources->network_priorities.items[i];
		put(writing, "network.priorities", "net_prio.ifpriomap",
		    string_pool_printf(&writing->pool, "%s %s", priority->key, priority->value));
	}
}

static void legacy_memory_put(struct writing *writing)
{
	const struct resources *resources = writing->resources;
	const int64_t both = resources->memory_bytes < 0 && !resources->memory_and_swap_bytes
	                             ? RESOURCE_UNLIMITED
	                             : resources->memory_and_swap_bytes;
	put_limit(writing, "memory.limit", "memory.limit_in_bytes", resources->memory_bytes, "-1");
	if (swap_needs_limit(writing, "memory.memsw.limit_in_bytes", both))
		put_limit(writing, "memory.swap", "memory.memsw.limit_in_bytes", both, "-1");
	put_limit(writing, "memory.reservation", "memory.soft_limit_in_bytes",
	          resources->memory_reservation_bytes, "-1");
	if (resources->swappiness_is_given)
		put(writing, "memory.swappiness", "memory.swappiness",
		    unsigned_text(writing, resources->swappiness));
	if (resources->disables_oom_killer)
		put(writing, "memory.disableOOMKiller", "memory.oom_control", "1");
}

static void legacy_put(struct writing *writing)
{
	static const char *const throttle_files[THROTTLE_KIND_COUNT] = {
	        "blkio.throttle.read_bps_device", "blkio.throttle.write_bps_device",
	        "blkio.throttle.read_iops_device", "blkio.throttle.write_iops_device"};
	const struct resources *resources = writing->resources;
	legacy_memory_put(writing);
	put_number(writing, "cpu.shares", "cpu.shares", resources->cpu_shares);
	put_number(writing, "cpu.period", "cpu.cfs_period_us", resources->cpu_period_us);
	put_limit(writing, "cpu.quota", "cpu.cfs_quota_us", resources->cpu_quota_us, "-1");
	put_number(writing, "cpu.burst", "cpu.cfs_burst_us", resources->cpu_burst_us);

	const bool has_own_weight = resources->block_weight && file_exists(writing, "blkio.weight");
	put_number(writing, "blockIO.weight", has_own_weight ? "blkio.weight" : "blkio.bfq.weight",
	           resources->block_weight);
	put_devices(writing, "blockIO.weightDevice", "blkio.bfq.weight_device", "",
	            &resources->block_weights);
	for (int kind = 0; kind < THROTTLE_KIND_COUNT; kind++)
		put_devices(writing, "blockIO", throttle_files[kind], "", &resources->throttles[kind]);
}

static int64_t current_number(struct writing *writing, const char *file)
{
	OWNED(text) contents = {0};
	IGNORE(cgroup_read(writing->cgroup, CGROUP_UNIFIED, file, &contents));
	const int64_t number = strtoll(text_string(&contents), NULL, 10);
	return number > 0 ? number : RESOURCE_UNLIMITED;
}

static void unified_memory_put(struct writing *writing)
{
	const struct resources *resources = writing->resources;
	const int64_t both = resources->memory_and_swap_bytes;
	put_limit(writing, "memory.limit", "memory.max", resources->memory_bytes, "max");
	put_limit(writing, "memory.reservation", "memory.low", resources->memory_reservation_bytes, "max");
	if (!swap_needs_limit(writing, "memory.swap.max", both))
		return;
	const int64_t memory =
	        resources->memory_bytes ? resources->memory_bytes : current_number(writing, "memory.max");
	put(writing, "memory.swap", "memory.swap.max",
	    both < 0 ? "max" : unsigned_text(writing, MAX(both - MAX(memory, 0), 0)));
}

static void unified_cpu_put(struct writing *writing)
{
	const struct resources *resources = writing->resources;
	if (resources->cpu_shares)
		put_number(writing, "cpu.shares", "cpu.weight", cpu_weight_of_shares(resources->cpu_shares));
	if (resources->cpu_quota_us || resources->cpu_period_us) {
		const int64_t quota = resources->cpu_quota_us ? resources->cpu_quota_us
		                                              : current_number(writing, "cpu.max");
		const char *period =
		        resources->cpu_period_us ? unsigned_text(writing, resources->cpu_period_us) : "";
		put(writing, "cpu.quota", "cpu.max",
		    string_pool_printf(&writing->pool, "%s %s",
		                       quota < 0 ? "max" : unsigned_text(writing, quota), period));
	}
	put_number(writing, "cpu.burst", "cpu.max.burst", resources->cpu_burst_us);
}

static void unified_put(struct writing *writing)
{
	static const char *const throttle_keys[THROTTLE_KIND_COUNT] = {"rbps=", "wbps=", "riops=", "wiops="};
	const struct resources *resources = writing->resources;
	unified_memory_put(writing);
	unified_cpu_put(writing);
	if (resources->block_weight && file_exists(writing, "io.bfq.weight"))
		put_number(writing, "blockIO.weight", "io.bfq.weight", resources->block_weight);
	else if (resources->block_weight)
		put_number(writing, "blockIO.weight", "io.weight",
		           io_weight_of_block_weight(resources->block_weight));
	put_devices(writing, "blockIO.weightDevice", "io.bfq.weight", "", &resources->block_weights);
	for (int kind = 0; kind < THROTTLE_KIND_COUNT; kind++)
		put_devices(writing, "blockIO", "io.max", throttle_keys[kind], &resources->throttles[kind]);
	for (uint32_t i = 0; i < resources->unified.count; i++)
		put(writing, "unified", resources->unified.items[i].key, resources->unified.items[i].value);
}

static void settings_put(struct writing *writing, enum pass pass, bool is_unified)
{
	writing->pass = pass;
	writing->has_failed = false;
	common_put(writing);
	(is_unified ? unified_put : legacy_put)(writing);
}

bool resources_are_set(const struct resources *resources)
{
	OWNED(writing) writing = {.cgroup = &(struct cgroup){.folder_count = 0}, .resources = resources};
	settings_put(&writing, PASS_COUNT_ONLY, true);
	return writing.count > 0;
}

static int usage_check(const struct cgroup *cgroup, const struct resources *resources, bool is_unified)
{
	OWNED(text) usage = {0};
	if (!resources->checks_usage || resources->memory_bytes <= 0 ||
	    cgroup_read(cgroup, "memory", is_unified ? "memory.current" : "memory.usage_in_bytes", &usage) <
	            0)
		return 0;
	if (strtoll(text_string(&usage), NULL, 10) > resources->memory_bytes)
		return REFUSE("linux.resources.memory.limit is below what the container already uses");
	return 0;
}

int cgroup_apply(const struct cgroup *cgroup, const struct resources *resources)
{
	if (cgroup->folder_count == 0)
		return 0;
	const bool is_unified = cgroup_folder(cgroup, CGROUP_UNIFIED);
	if (!is_unified && resources->unified.count)
		return REFUSE("linux.resources.unified needs cgroup v2, and this host has v1");
	if (is_unified && (resources->swappiness_is_given || resources->disables_oom_killer))
		report(LEVEL_WARNING, "cgroup v2 has no memory.swappiness and no memory.disableOOMKiller");
	TRY(usage_check(cgroup, resources, is_unified));

	OWNED(writing) writing = {.cgroup = cgroup, .resources = resources};
	settings_put(&writing, PASS_FIRST, is_unified);
	if (writing.has_failed)
		settings_put(&writing, PASS_LAST, is_unified);
	return writing.has_failed ? -EINVAL : 0;
}
