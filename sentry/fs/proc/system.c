/*
 * The files of /proc that sum up the machine. They count what the sandbox uses, and nothing else of the host.
 */
#include "sentry/attributes/system.h"

#include <inttypes.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/boot/host_facts.h"
#include "sentry/fs/proc/files.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/pid.h"
#include "sentry/time/clock.h"

#define NS_PER_HUNDREDTH (NS_PER_SECOND / 100)

int proc_show_meminfo(const struct synthetic_access *access, struct text *out)
{
	const struct memory_totals memory = system_memory(access->caller);
	const uint64_t used_bytes = memory.total_bytes - memory.free_bytes;
	const uint64_t kernel_bytes = MIN(memory_used_bytes(), used_bytes);
	/* Caches and swap are the host's. The Sentry's own memory, which holds tmpfs files, shows as slab. */
	const struct {
		const char *label;
		uint64_t bytes;
	} lines[] = {
	        {"MemTotal:", memory.total_bytes},
	        {"MemFree:", memory.free_bytes},
	        {"MemAvailable:", memory.free_bytes},
	        {"Buffers:", 0},
	        {"Cached:", 0},
	        {"SwapCached:", 0},
	        {"Active:", used_bytes - kernel_bytes},
	        {"Inactive:", 0},
	        {"Active(anon):", used_bytes - kernel_bytes},
	        {"Inactive(anon):", 0},
	        {"Active(file):", 0},
	        {"Inactive(file):", 0},
	        {"SwapTotal:", 0},
	        {"SwapFree:", 0},
	        {"Dirty:", 0},
	        {"Writeback:", 0},
	        {"AnonPages:", used_bytes - kernel_bytes},
	        {"Shmem:", 0},
	        {"Slab:", kernel_bytes},
	        {"SReclaimable:", 0},
	        {"SUnreclaim:", kernel_bytes},
	        {"CommitLimit:", memory.total_bytes},
	        {"Committed_AS:", used_bytes},
	};
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		text_printf(out, "%-16s%8llu kB\n", lines[i].label, lines[i].bytes / KIB);
	return 0;
}

int proc_show_vmstat(const struct synthetic_access *access, struct text *out)
{
	text_printf(out, "nr_free_pages %llu\npgpgin 0\npgpgout 0\npswpin 0\npswpout 0\n",
	            system_memory(access->caller).free_bytes / LX_PAGE_SIZE);
	return 0;
}

/* The processors were idle, as far as the sandbox can tell, whenever it did not use them. */
static __int128 idle_ns(struct cpu_time busy, int64_t uptime_ns)
{
	const __int128 idle = (__int128)uptime_ns * kernel.host->cpu_count - busy.user_ns - busy.system_ns;
	return MAX(idle, 0);
}

static void times_print(struct cpu_time busy, __int128 idle, uint32_t shares, struct text *out)
{
	text_printf(out, " %lld 0 %lld %lld 0 0 0 0 0 0\n", busy.user_ns / shares / NS_PER_TICK,
	            busy.system_ns / shares / NS_PER_TICK, (long long)(idle / shares / NS_PER_TICK));
}

int proc_show_system_stat(const struct synthetic_access *access UNUSED, struct text *out)
{
	const struct cpu_time busy = kernel_cpu_time();
	const __int128 idle = idle_ns(busy, boottime_now_ns());
	const int64_t booted_ns = realtime_now_ns() - boottime_now_ns();
	text_printf(out, "cpu ");
	times_print(busy, idle, 1, out);
	/* Which processor ran what is the host's business, so each gets an even share. */
	for (uint32_t cpu = 0; cpu < kernel.host->cpu_count; cpu++) {
		text_printf(out, "cpu%u", cpu);
		times_print(busy, idle, kernel.host->cpu_count, out);
	}
	text_printf(out, "intr 0\nctxt %" PRIu64 "\nbtime %lld\nprocesses %" PRIu64 "\n", kernel.switch_count,
	            booted_ns / NS_PER_SECOND, kernel.fork_count);
	text_printf(out, "procs_running %u\nprocs_blocked 0\nsoftirq 0 0 0 0 0 0 0 0 0 0 0\n",
	            kernel.running_count);
	return 0;
}

static void hundredths_print(uint64_t hundredths, const char *suffix, struct text *out)
{
	text_printf(out, "%" PRIu64 ".%02" PRIu64 "%s", hundredths / 100, hundredths % 100, suffix);
}

int proc_show_loadavg(const struct synthetic_access *access, struct text *out)
{
	uint64_t loads[LOAD_AVERAGE_COUNT];
	load_averages(loads);
	for (size_t i = 0; i < LOAD_AVERAGE_COUNT; i++)
		hundredths_print((loads[i] * 100 + (1 << (LOAD_FRACTION_BITS - 1))) >> LOAD_FRACTION_BITS,
		                 " ", out);
	text_printf(out, "%u/%u %d\n", kernel.running_count, kernel.task_count, access->pids->last_number);
	return 0;
}

int proc_show_uptime(const struct synthetic_access *access UNUSED, struct text *out)
{
	const int64_t uptime_ns = boottime_now_ns();
	hundredths_print(uptime_ns / NS_PER_HUNDREDTH, " ", out);
	hundredths_print(idle_ns(kernel_cpu_time(), uptime_ns) / NS_PER_HUNDREDTH, "\n", out);
	return 0;
}
