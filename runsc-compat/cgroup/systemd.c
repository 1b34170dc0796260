#include "runsc-compat/cgroup/systemd.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/math.h"
#include "launcher/refuse.h"
#include "launcher/spawn.h"
#include "runsc-compat/cgroup/settings.h"
#include "runsc-compat/host/program.h"

#define CALL_MAX_WORDS 32
#define CALL_TIMEOUT_S 60
#define US_PER_S 1000000ULL
/* systemd keeps a quota as a whole percentage. */
#define QUOTA_STEP_US (US_PER_S / 100)

struct call {
	const char *words[CALL_MAX_WORDS + 1];
	size_t count;
	struct string_pool pool;
};

static void call_cleanup(struct call *call)
{
	string_pool_cleanup(&call->pool);
}

static void word_add(struct call *call, const char *word)
{
	CHECK(call->count < CALL_MAX_WORDS);
	call->words[call->count++] = word;
}

static struct call call_of(const struct cgroup *cgroup, const char *verb)
{
	return (struct call){
	        .words = {SYSTEMD_PROGRAM, cgroup->unit_is_users ? "user" : "system", verb, cgroup->unit},
	        .count = 4};
}

static int call_make(const struct call *call)
{
	char path[PATH_MAX];
	TRY(helper_path(SYSTEMD_PROGRAM, path));
	if (call->pool.failed)
		return REFUSE("out of memory");
	return program_run(&(struct program){.title = "the systemd cgroup driver",
	                                     .path = path,
	                                     .arguments = call->words,
	                                     .environment = (const char *const *)environ,
	                                     .timeout_s = CALL_TIMEOUT_S});
}

int systemd_name(struct cgroup *cgroup, struct string_pool *pool, const char *path, const char *id,
                 const char **slice)
{
	const char *whole = path[0] ? path : string_pool_printf(pool, ":sentry:%s", id);
	const char *prefix = strchr(whole, ':');
	const char *name = prefix ? strchr(prefix + 1, ':') : NULL;
	if (!name || !name[1] || strchr(name + 1, ':') || strchr(whole, '/'))
		return REFUSE("expected linux.cgroupsPath to be of format \"slice:prefix:name\" for systemd "
		              "cgroups, got \"%s\" instead",
		              path);

	const char *usual_slice = cgroup->unit_is_users ? "user.slice" : "system.slice";
	*slice = prefix == whole ? usual_slice
	                         : string_pool_printf(pool, "%.*s", (int)(prefix - whole), whole);
	cgroup->unit =
	        string_pool_printf(pool, "%.*s-%s.scope", (int)(name - prefix - 1), prefix + 1, name + 1);
	return pool->failed ? REFUSE("out of memory") : 0;
}

/* -1 becomes systemd's "infinity". */
static void property_add(struct call *call, const char *name, uint64_t value)
{
	word_add(call, string_pool_printf(&call->pool, "%s=%" PRIu64, name, value));
}

static void property_add_if_set(struct call *call, const char *name, uint64_t value)
{
	if (value)
		property_add(call, name, value);
}

static void quota_add(struct call *call, const struct resources *resources)
{
	const uint64_t period_us =
	        resources->cpu_period_us ? resources->cpu_period_us : CPU_DEFAULT_PERIOD_US;
	uint64_t per_second_us;
	property_add_if_set(call, "CPUQuotaPeriodUSec", resources->cpu_period_us);
	if (resources->cpu_quota_us == 0)
		return;
	if (resources->cpu_quota_us < 0 ||
	    multiply_overflows(resources->cpu_quota_us, US_PER_S, &per_second_us))
		per_second_us = UINT64_MAX;
	else
		per_second_us =
		        (per_second_us / period_us + QUOTA_STEP_US - 1) / QUOTA_STEP_US * QUOTA_STEP_US;
	property_add(call, "CPUQuotaPerSecUSec", per_second_us);
}

static void unified_properties_add(struct call *call, const struct resources *resources)
{
	const int64_t both = resources->memory_and_swap_bytes;
	property_add_if_set(call, "MemoryMax", resources->memory_bytes);
	property_add_if_set(call, "MemoryLow", resources->memory_reservation_bytes);
	if (both < 0 || (both && resources->memory_bytes > 0))
		property_add(call, "MemorySwapMax", both < 0 ? both : both - resources->memory_bytes);
	if (resources->cpu_shares)
		property_add(call, "CPUWeight", cpu_weight_of_shares(resources->cpu_shares));
	if (resources->block_weight)
		property_add(call, "IOWeight", io_weight_of_block_weight(resources->block_weight));
	if (resources->cpus)
		word_add(call, string_pool_printf(&call->pool, "AllowedCPUs=%s", resources->cpus));
	if (resources->memory_nodes)
		word_add(call,
		         string_pool_printf(&call->pool, "AllowedMemoryNodes=%s", resources->memory_nodes));
}

static void properties_add(struct call *call, const struct resources *resources)
{
	quota_add(call, resources);
	if (resources->task_limit)
		property_add(call, "TasksMax", host_task_limit(resources->task_limit));
	if (cgroup_host_is_unified()) {
		unified_properties_add(call, resources);
		return;
	}
	property_add_if_set(call, "MemoryLimit", resources->memory_bytes);
	property_add_if_set(call, "CPUShares", resources->cpu_shares);
	property_add_if_set(call, "BlockIOWeight", resources->block_weight);
}

int systemd_start(const struct cgroup *cgroup, const char *slice, pid_t first_member,
                  const struct resources *resources)
{
	OWNED(call) call = call_of(cgroup, "start");
	word_add(&call, string_pool_printf(&call.pool, "%d", first_member));
	word_add(&call, slice);
	if (!resources->task_limit)
		property_add(&call, "TasksMax", UINT64_MAX);
	properties_add(&call, resources);
	return call_make(&call);
}

int systemd_update(const struct cgroup *cgroup, const struct resources *resources)
{
	OWNED(call) call = call_of(cgroup, "set");
	properties_add(&call, resources);
	return call_make(&call);
}

int systemd_stop(const struct cgroup *cgroup)
{
	OWNED(call) call = call_of(cgroup, "stop");
	return call_make(&call);
}
