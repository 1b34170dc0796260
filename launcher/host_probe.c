#include "launcher/host_probe.h"

#include <sched.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/math.h"
#include "launcher/processor.h"

/* Linux's default for fs.nr_open. */
#define DESCRIPTORS_WANTED (1U << 20)

static uint32_t usable_cpu_count(void)
{
	cpu_set_t allowed;
	_Static_assert(CPU_SETSIZE == HOST_MAX_CPUS, "a set that is too small means more than HOST_MAX_CPUS");
	return sched_getaffinity(0, sizeof allowed, &allowed) < 0 ? HOST_MAX_CPUS : CPU_COUNT(&allowed);
}

int host_limits_raise(void)
{
	/* The Sentry applies these to each process inside. On the host they would also cap its own needs. */
	static const int applied_inside[] = {RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU};
	for (size_t i = 0; i < ARRAY_SIZE(applied_inside); i++) {
		struct rlimit limit;
		if (getrlimit(applied_inside[i], &limit) < 0 ||
		    setrlimit(applied_inside[i], &(struct rlimit){limit.rlim_max, limit.rlim_max}) < 0)
			return -errno;
	}
	return 0;
}

static int resource_limits_probe(struct host_facts *facts)
{
	for (unsigned i = 0; i < HOST_RESOURCE_LIMIT_COUNT; i++) {
		struct rlimit limit;
		if (getrlimit(i, &limit) < 0)
			return -errno;
		facts->resource_limits[i] = (struct host_resource_limit){limit.rlim_cur, limit.rlim_max};
	}

	const struct host_resource_limit descriptors = facts->resource_limits[RLIMIT_NOFILE];
	const struct rlimit raised = {MIN(descriptors.hard, DESCRIPTORS_WANTED), descriptors.hard};
	facts->descriptor_limit = setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : descriptors.soft;

	return host_limits_raise();
}

int host_probe(struct host_facts *facts, struct text *cpuinfo)
{
	struct sysinfo system;
	if (sysinfo(&system) < 0)
		return -errno;
	facts->memory_bytes = (uint64_t)system.totalram * system.mem_unit;
	facts->cpu_count = usable_cpu_count();
	facts->hwcap2 = getauxval(AT_HWCAP2);
	facts->min_signal_stack_bytes = getauxval(AT_MINSIGSTKSZ);
	facts->user_id = geteuid();
	facts->group_id = getegid();
	facts->umask = umask(0);
	umask(facts->umask);

	TRY(resource_limits_probe(facts));
	return processor_probe(facts, cpuinfo);
}
