#include "runsc-compat/spec/resources.h"

#include "base/containers.h"

#include <string.h>

#define SWAPPINESS_LARGEST 200

#define ANY_DEVICE (-1)
#define FUSE_MAJOR 10
#define FUSE_MINOR 229

static int limit_read(const struct field *object, const char *key, int64_t *out)
{
	const struct field field = field_member(object, key);
	TRY(member_i64(object, key, out));
	return *out < RESOURCE_UNLIMITED ? FIELD_REFUSE(&field, "expected a limit, or -1 for none") : 0;
}

static int memory_read(const struct field *parent, struct resources *resources)
{
	struct field memory;
	TRY(member_object(parent, "memory", &memory));
	TRY(limit_read(&memory, "limit", &resources->memory_bytes));
	TRY(limit_read(&memory, "reservation", &resources->memory_reservation_bytes));
	TRY(limit_read(&memory, "swap", &resources->memory_and_swap_bytes));
	TRY(member_bool(&memory, "disableOOMKiller", &resources->disables_oom_killer));
	TRY(member_bool(&memory, "checkBeforeUpdate", &resources->checks_usage));
	TRY(member_u64(&memory, "swappiness", &resources->swappiness));
	/* Docker asks for the default with -1, as an unsigned number. */
	resources->swappiness_is_given =
	        member_is_set(&memory, "swappiness") && resources->swappiness != UINT64_MAX;

	const struct field swappiness = field_member(&memory, "swappiness");
	if (resources->swappiness_is_given && resources->swappiness > SWAPPINESS_LARGEST)
		return FIELD_REFUSE(&swappiness, "expected a number from 0 to %d", SWAPPINESS_LARGEST);
	const struct field swap = field_member(&memory, "swap");
	if (resources->memory_and_swap_bytes > 0 &&
	    resources->memory_and_swap_bytes < resources->memory_bytes)
		return FIELD_REFUSE(&swap,
		                    "counts memory and swap together, so it cannot be below the limit");
	return 0;
}

static int id_list_read(const struct field *object, const char *key, const char **out)
{
	const struct field field = field_member(object, key);
	const char *list = "";
	TRY(field_string(&field, &list));
	if (list[strspn(list, "0123456789,- ")])
		return FIELD_REFUSE(&field, "expected a list such as 0-3,7");
	*out = list[0] ? list : NULL;
	return 0;
}

static int cpu_read(const struct field *parent, struct resources *resources)
{
	struct field cpu;
	TRY(member_object(parent, "cpu", &cpu));
	TRY(member_u64(&cpu, "shares", &resources->cpu_shares));
	TRY(limit_read(&cpu, "quota", &resources->cpu_quota_us));
	TRY(member_u64(&cpu, "period", &resources->cpu_period_us));
	TRY(member_u64(&cpu, "burst", &resources->cpu_burst_us));
	TRY(limit_read(&cpu, "realtimeRuntime", &resources->realtime_runtime_us));
	TRY(member_u64(&cpu, "realtimePeriod", &resources->realtime_period_us));
	TRY(member_i64(&cpu, "idle", &resources->idle));
	resources->idle_is_given = member_is_set(&cpu, "idle");
	TRY(id_list_read(&cpu, "cpus", &resources->cpus));
	return id_list_read(&cpu, "mems", &resources->memory_nodes);
}

static int block_setting_read(const struct field *field, const char *key, struct block_setting *setting)
{
	TRY(member_u32(field, "major", &setting->major));
	TRY(member_u32(field, "minor", &setting->minor));
	return member_u64(field, key, &setting->value);
}

static int block_weight_read(const struct field *field, void *item)
{
	return block_setting_read(field, "weight", item);
}

static int throttle_read(const struct field *field, void *item)
{
	return block_setting_read(field, "rate", item);
}

static int block_read(const struct field *parent, struct resources *resources)
{
	static const char *const keys[THROTTLE_KIND_COUNT] = {
	        "throttleReadBpsDevice", "throttleWriteBpsDevice", "throttleReadIOPSDevice",
	        "throttleWriteIOPSDevice"};
	struct field block;
	TRY(member_object(parent, "blockIO", &block));
	TRY(member_u32(&block, "weight", &resources->block_weight));
	TRY(MEMBER_LIST(&block, "weightDevice", block_weight_read, &resources->block_weights));
	for (int kind = 0; kind < THROTTLE_KIND_COUNT; kind++)
		TRY(MEMBER_LIST(&block, keys[kind], throttle_read, &resources->throttles[kind]));
	return 0;
}

static int priority_read(const struct field *field, void *item)
{
	struct pair *pair = item;
	uint32_t priority = 0;
	TRY(member_require(field, "name"));
	TRY(member_string(field, "name", &pair->key));
	TRY(member_u32(field, "priority", &priority));
	pair->value = string_pool_printf(&field->document->strings, "%u", priority);
	return 0;
}

static int network_read(const struct field *parent, struct resources *resources)
{
	struct field network;
	TRY(member_object(parent, "network", &network));
	TRY(member_u32(&network, "classID", &resources->network_class));
	return MEMBER_LIST(&network, "priorities", priority_read, &resources->network_priorities);
}

static int unified_read(const struct field *parent, struct resources *resources)
{
	/* The others would move processes, or stop the sandbox's own. */
	static const char *const core_files[] = {"cgroup.max.depth", "cgroup.max.descendants",
	                                         "cgroup.pressure"};
	const struct field field = field_member(parent, "unified");
	TRY(member_pairs(parent, "unified", &resources->unified));
	for (uint32_t i = 0; i < resources->unified.count; i++) {
		const char *file = resources->unified.items[i].key;
		bool is_allowed = file[0] != '.' && strchr(file, '.') && !strchr(file, '/') &&
		                  strncmp(file, "cgroup.", strlen("cgroup.")) != 0;
		for (size_t core = 0; core < ARRAY_SIZE(core_files); core++)
			is_allowed |= strcmp(file, core_files[core]) == 0;
		if (!is_allowed)
			return FIELD_REFUSE(&field, "\"%s\" is not a controller's setting", file);
	}
	return 0;
}

/* The Sentry's other devices are those that every container may use. The last rule that matches decides. */
static int device_rule_read(const struct field *rule, void *denies_fuse)
{
	bool allows = false;
	const char *type = "a";
	const char *access = "rwm";
	int64_t major = ANY_DEVICE;
	int64_t minor = ANY_DEVICE;
	TRY(member_bool(rule, "allow", &allows));
	TRY(member_string(rule, "type", &type));
	TRY(member_string(rule, "access", &access));
	TRY(member_i64(rule, "major", &major));
	TRY(member_i64(rule, "minor", &minor));
	if (type[0] == 'b' || (major != ANY_DEVICE && major != FUSE_MAJOR) ||
	    (minor != ANY_DEVICE && minor != FUSE_MINOR))
		return 0;
	if (allows ? strchr(access, 'r') && strchr(access, 'w') : strpbrk(access, "rw") || !access[0])
		*(bool *)denies_fuse = !allows;
	return 0;
}

/* `hugepageLimits` and `rdma` hold as they are: a workload can have neither. */
int resources_read(const struct field *field, struct resources *out)
{
	struct resources resources = {0};
	struct field tasks;
	TRY(memory_read(field, &resources));
	TRY(cpu_read(field, &resources));
	TRY(member_object(field, "pids", &tasks));
	TRY(member_i64(&tasks, "limit", &resources.task_limit));
	if (resources.task_limit < 0)
		resources.task_limit = RESOURCE_UNLIMITED;
	TRY(member_each_object(field, "devices", device_rule_read, &resources.denies_fuse));
	TRY(block_read(field, &resources));
	TRY(network_read(field, &resources));
	TRY(unified_read(field, &resources));
	*out = resources;
	return 0;
}
