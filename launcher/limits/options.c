/* --memory, --pids, --cpus and --timeout. */
#include "base/containers.h"
#include "base/math.h"
#include "launcher/limits/limits.h"
#include "launcher/options/draft.h"

/* Less cannot hold the kernel and a shell. */
#define LEAST_MEMORY_MIB 16

static int memory_apply(void *settings, const struct option_use *use)
{
	struct limits *limits = settings;
	TRY(option_size(use, &limits->memory_bytes));
	if (limits->memory_bytes < LEAST_MEMORY_MIB * MIB)
		return OPTION_REFUSE(use, "a sandbox needs at least %dm; a number with no unit is in bytes",
		                     LEAST_MEMORY_MIB);
	return 0;
}

static int pids_apply(void *settings, const struct option_use *use)
{
	struct limits *limits = settings;
	uint64_t count;
	TRY(option_number(use, 1, LIMITS_MAX_PIDS, &count));
	limits->pids = count;
	return 0;
}

static int cpus_apply(void *settings, const struct option_use *use)
{
	struct limits *limits = settings;
	uint64_t count;
	TRY(option_number(use, 1, HOST_MAX_CPUS, &count));
	limits->milli_cpus = count * MILLI_CPUS_PER_CPU;
	return 0;
}

static int timeout_apply(void *settings, const struct option_use *use)
{
	struct limits *limits = settings;
	TRY(option_duration(use, &limits->timeout_ns));
	return limits->timeout_ns
	               ? 0
	               : OPTION_REFUSE(use, "it must be more than zero; leave it out for no limit");
}

static int limits_finish(void *settings, struct draft *draft)
{
	draft->description->limits = *(const struct limits *)settings;
	limits_complete(&draft->description->limits);
	return 0;
}

static const struct option options[] = {
        {"memory", "SIZE", "limit memory, files in memory included (default: half of the host's)",
         .apply = memory_apply},
        {"pids", "COUNT", "limit processes and threads (default: 4096)", .apply = pids_apply},
        {"cpus", "COUNT", "run on at most this many processors", .apply = cpus_apply},
        {"timeout", "DURATION", "end the sandbox after this long, and exit with 124", .apply = timeout_apply},
};

const struct option_group limits_options = {
        .title = "Limits",
        .options = options,
        .option_count = ARRAY_SIZE(options),
        .settings_bytes = sizeof(struct limits),
        .finish = limits_finish,
};
