#include "platform/seccomp/placement.h"

#include <sched.h>

#include "base/fiber.h"
#include "base/math.h"
#include "base/timer.h"

/* Threads that sleep more often than this are taking turns. */
#define TURN_NS (120 * NS_PER_US)

static LIST_HEAD(, whereabouts) running;
static unsigned running_count;
static unsigned cores;

void placement_init(unsigned core_count)
{
	cores = core_count;
}

static bool core_is_crowded(int core, const struct whereabouts *newcomer, int64_t now_ns)
{
	if (running_count >= cores)
		return false;
	struct whereabouts *other;
	LIST_FOREACH (other, &running, link) {
		if (other->core == core && now_ns - MIN(other->awake_ns, newcomer->awake_ns) > TURN_NS) {
			other->core = -1; /* the host may have moved it, so it counts only once */
			return true;
		}
	}
	return false;
}

bool placement_begin_run(struct whereabouts *thread, int64_t now_ns)
{
	if (!thread->awake_ns || thread->park_count != fiber_park_count())
		thread->awake_ns = now_ns;
	const int core = sched_getcpu();
	const bool here = !core_is_crowded(core, thread, now_ns);
	thread->core = here ? core : -1;
	LIST_INSERT_HEAD(&running, thread, link);
	running_count++;
	thread->is_running = true;
	return here;
}

void placement_end_run(struct whereabouts *thread)
{
	LIST_REMOVE(thread, link);
	running_count--;
	thread->is_running = false;
	thread->park_count = fiber_park_count();
}

unsigned placement_running_count(void)
{
	return running_count;
}

const struct whereabouts *placement_first_running(void)
{
	return LIST_FIRST(&running);
}

bool placement_core_is_taken(int core)
{
	const struct whereabouts *thread;
	LIST_FOREACH (thread, &running, link)
		if (thread->core == core)
			return true;
	return false;
}

unsigned placement_core_count(void)
{
	return cores;
}
