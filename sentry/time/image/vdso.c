/* The vDSO's functions. They run in the workload, and make the real syscall if the page cannot answer. */
#include <asm/unistd.h>

#include "base/x86_64/syscall.h"
#include "sentry/time/page.h"
#include "sentry/time/x86_64/counter.h"

#define NS_PER_SECOND 1000000000
#define NS_PER_US 1000

/* Defines the name that C libraries look for, and the plain one beside it. */
#define EXPORT(name, parameters)                                                                             \
	long __vdso_##name parameters;                                                                       \
	long plain_##name parameters __asm__(#name) __attribute__((weak, alias("__vdso_" #name)));           \
	long __vdso_##name parameters

/* The linker script puts it just below the image. */
extern const struct time_page time_page __attribute__((visibility("hidden")));

static long enter_kernel(long number, long first, long second)
{
	return host_call6(number, first, second, 0, 0, 0, 0);
}

static inline __attribute__((always_inline)) bool page_read(int32_t id, struct lx_timespec *out)
{
	const uint32_t sequence = __atomic_load_n(&time_page.sequence, __ATOMIC_ACQUIRE);
	const struct clock_line line = time_page.line;
	if (sequence % 2 != 0 || line.length_ticks == 0)
		return false;

	const uint64_t ticks = counter_read() - line.start_ticks;
	int64_t ns;
	if (ticks >= line.length_ticks ||
	    !clock_derive(&time_page.offsets, id, clock_line_at(&line, ticks), &ns))
		return false;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (__atomic_load_n(&time_page.sequence, __ATOMIC_RELAXED) != sequence)
		return false;

	*out = (struct lx_timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
	return true;
}

EXPORT(clock_gettime, (int32_t id, struct lx_timespec *now))
{
	return page_read(id, now) ? 0 : enter_kernel(__NR_clock_gettime, id, (long)now);
}

EXPORT(clock_getres, (int32_t id, struct lx_timespec *resolution))
{
	int64_t unused_ns;
	if (!clock_derive(&time_page.offsets, id, 0, &unused_ns))
		return enter_kernel(__NR_clock_getres, id, (long)resolution);
	if (resolution)
		*resolution = (struct lx_timespec){0, clock_is_coarse(id) ? COARSE_RESOLUTION_NS : 1};
	return 0;
}

EXPORT(gettimeofday, (struct lx_timeval * now, struct lx_timezone *zone))
{
	struct lx_timespec precise;
	if (!page_read(LX_CLOCK_REALTIME, &precise))
		return enter_kernel(__NR_gettimeofday, (long)now, (long)zone);
	if (now)
		*now = (struct lx_timeval){precise.seconds, precise.nanoseconds / NS_PER_US};
	if (zone)
		*zone = (struct lx_timezone){0};
	return 0;
}

EXPORT(time, (int64_t * seconds))
{
	struct lx_timespec now;
	if (!page_read(LX_CLOCK_REALTIME, &now))
		return enter_kernel(__NR_time, (long)seconds, 0);
	if (seconds)
		*seconds = now.seconds;
	return now.seconds;
}

EXPORT(getcpu, (uint32_t * cpu, uint32_t *node))
{
	const uint32_t count = __atomic_load_n(&time_page.cpu_count, __ATOMIC_RELAXED);
	uint32_t number;
	if (count == 0 || !processor_number_read(&number))
		return enter_kernel(__NR_getcpu, (long)cpu, (long)node);
	if (cpu)
		*cpu = number % count;
	if (node)
		*node = 0;
	return 0;
}
