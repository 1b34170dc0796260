#include "sentry/time/timekeeper.h"

#include <time.h>

#include "base/math.h"
#include "base/memory.h"
#include "base/owned.h"
#include "sentry/boot/host_facts.h"
#include "sentry/kernel/kernel.h"
#include "sentry/time/clock.h"
#include "sentry/time/x86_64/counter.h"

/* Each measurement is the tightest of a few, since the host may interrupt any one. */
#define MEASUREMENT_ATTEMPTS 4
#define RATE_BASELINE_NS NS_PER_SECOND
#define OFFSETS_LIFETIME_NS (100 * NS_PER_MS)
/* An offset that seems to have moved by less has not moved. */
#define OFFSET_TOLERANCE_NS (10 * NS_PER_US)

/* The C library answers from the host's vDSO, and cannot fail for these clocks. */
static int64_t host_clock_ns(clockid_t id)
{
	struct timespec now = {0};
	clock_gettime(id, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static struct clock_sample sample_take(void)
{
	struct clock_sample best = {0};
	uint64_t best_spread = UINT64_MAX;
	for (int i = 0; i < MEASUREMENT_ATTEMPTS; i++) {
		struct clock_sample sample = {.ticks = counter_read()};
		sample.ns = monotonic_now_ns();
		const uint64_t spread = counter_read() - sample.ticks;
		if (spread < best_spread) {
			best = sample;
			best_spread = spread;
		}
	}
	return best;
}

/* Keeps `old_ns` unless the host's clock was set, so that the error of measuring never moves a clock. */
static int64_t offset_measure(clockid_t id, int64_t old_ns)
{
	int64_t highest_ns = INT64_MAX;
	int64_t lowest_ns = INT64_MIN;
	for (int i = 0; i < MEASUREMENT_ATTEMPTS; i++) {
		const int64_t before_ns = monotonic_now_ns();
		const int64_t reading_ns = host_clock_ns(id);
		const int64_t after_ns = monotonic_now_ns();
		highest_ns = MIN(highest_ns, reading_ns - before_ns);
		lowest_ns = MAX(lowest_ns, reading_ns - after_ns);
	}
	const bool unmoved =
	        old_ns >= lowest_ns - OFFSET_TOLERANCE_NS && old_ns <= highest_ns + OFFSET_TOLERANCE_NS;
	return unmoved ? old_ns : highest_ns;
}

/* Returns whether the host was suspended, which leaves the counter's past useless. */
static bool offsets_update(struct timekeeper *keeper)
{
	const struct clock_offsets old = keeper->offsets;
	keeper->offsets.realtime_ns = offset_measure(CLOCK_REALTIME, old.realtime_ns);
	keeper->offsets.boottime_ns = offset_measure(CLOCK_BOOTTIME, old.boottime_ns);
	keeper->offsets.tai_ns = offset_measure(CLOCK_TAI, old.tai_ns);
	keeper->offsets_expiry_ns = monotonic_now_ns() + OFFSETS_LIFETIME_NS;
	return keeper->offsets.boottime_ns != old.boottime_ns;
}

static void line_redraw(struct timekeeper *keeper, bool forget_rate)
{
	const struct clock_sample now = sample_take();
	if (forget_rate || now.ticks < keeper->newer.ticks)
		keeper->older = keeper->newer = now;
	if (now.ns - keeper->newer.ns >= RATE_BASELINE_NS) {
		keeper->older = keeper->newer;
		keeper->newer = now;
	}

	const struct clock_line *old = &keeper->line;
	const uint64_t used_ticks = MIN(now.ticks - old->start_ticks, old->length_ticks);
	keeper->latest_ns = MAX(keeper->latest_ns, clock_line_at(old, used_ticks));
	keeper->line = clock_line_draw(keeper->older, now, keeper->latest_ns);
}

/* The vDSO stops using the old line before the counter is read to find where that line ends. */
static void page_refresh(struct timekeeper *keeper)
{
	__atomic_store_n(&keeper->page->sequence, ++keeper->sequence, __ATOMIC_SEQ_CST);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	const bool was_suspended = offsets_update(keeper);
	if (keeper->uses_counter)
		line_redraw(keeper, was_suspended);
	keeper->page->line = keeper->line;
	keeper->page->offsets = keeper->offsets;
	__atomic_store_n(&keeper->page->sequence, ++keeper->sequence, __ATOMIC_RELEASE);
}

static bool line_read(const struct clock_line *line, int64_t *ns)
{
	if (line->length_ticks == 0)
		return false;
	const uint64_t ticks = counter_read() - line->start_ticks;
	if (ticks >= line->length_ticks)
		return false;
	*ns = clock_line_at(line, ticks);
	return true;
}

int64_t workload_now_ns(void)
{
	struct timekeeper *keeper = kernel.timekeeper;
	const int64_t host_ns = monotonic_now_ns();
	int64_t now_ns;
	if (line_read(&keeper->line, &now_ns) && now_ns >= host_ns)
		return now_ns;

	if (keeper->uses_counter || host_ns >= keeper->offsets_expiry_ns)
		page_refresh(keeper);
	/* No line starts below the host's clock, nor below anything read before. */
	keeper->latest_ns = MAX(keeper->latest_ns, MAX(host_ns, keeper->line.start_ns));
	return keeper->latest_ns;
}

bool system_clock_read(int32_t id, int64_t *ns)
{
	const int64_t monotonic_ns = workload_now_ns();
	return clock_derive(&kernel.timekeeper->offsets, id, monotonic_ns, ns);
}

void vdso_stop_answering_getcpu(void)
{
	__atomic_store_n(&kernel.timekeeper->page->cpu_count, 0, __ATOMIC_RELAXED);
}

int time_init(bool tsc_is_host_clock)
{
	SCOPED struct timekeeper *keeper = memory_new(struct timekeeper);
	if (!keeper)
		return -ENOMEM;
	TRY(vdso_create(keeper));
	keeper->page->cpu_count = kernel.host->cpu_count;
	keeper->uses_counter = tsc_is_host_clock;
	if (keeper->uses_counter)
		keeper->older = keeper->newer = sample_take();
	page_refresh(keeper);
	kernel.timekeeper = TAKE(keeper);
	return 0;
}
