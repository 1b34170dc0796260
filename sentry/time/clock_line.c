#include "base/math.h"
#include "base/timer.h"
#include "sentry/time/timekeeper.h"

#define LINE_MIN_NS (100 * NS_PER_US)
#define LINE_MAX_NS (100 * NS_PER_MS)
/* The line ends this far above the host's clock: for the samples' error, and for a rate that drifts. */
#define LEAD_NS NS_PER_US
#define LEAD_DRIFT_DIVISOR 65536

struct clock_line clock_line_draw(struct clock_sample earlier, struct clock_sample now, int64_t floor_ns)
{
	struct clock_line line = {.start_ticks = now.ticks, .start_ns = MAX(now.ns, floor_ns)};
	const int64_t measured_ns = now.ns - earlier.ns;
	if (measured_ns < LINE_MIN_NS || now.ticks <= earlier.ticks)
		return line;

	/* A line no longer than the measurement does not magnify the samples' error. */
	const int64_t length_ns = MIN(measured_ns, LINE_MAX_NS);
	line.length_ticks = (unsigned __int128)(now.ticks - earlier.ticks) * length_ns / measured_ns;
	if (line.length_ticks == 0)
		return line;

	/* A line that starts too high runs slow, but never at less than half speed. */
	const int64_t end_ns = now.ns + length_ns + LEAD_NS + length_ns / LEAD_DRIFT_DIVISOR;
	const uint64_t rise_ns = MAX(end_ns - line.start_ns, length_ns / 2);
	line.slope = (rise_ns << SLOPE_FRACTION_BITS) / line.length_ticks;
	return line;
}
