#include "platform/hold.h"

#include "base/containers.h"

#define TIMEOUT_NS NS_PER_SECOND

void hold_take(struct hold *hold)
{
	fiber_mutex_lock(&hold->mutex);
	hold->is_held = true;
}

static void holder_wake(struct timer *timeout)
{
	fiber_wake(CONTAINER_OF(timeout, struct hold, timeout)->mutex.owner);
}

bool hold_await_stop(struct hold *hold)
{
	if (!hold->running)
		return true;
	hold->timeout.expired = holder_wake;
	timer_arm(&hold->timeout, monotonic_now_ns() + TIMEOUT_NS);
	while (hold->running && hold->timeout.armed)
		fiber_park();
	timer_cancel(&hold->timeout);
	return !hold->running;
}

void hold_release(struct hold *hold)
{
	hold->is_held = false;
	fiber_mutex_unlock(&hold->mutex);
}

bool hold_begin_run(struct hold *hold)
{
	if (hold->is_held) {
		FIBER_MUTEX_HOLD(&hold->mutex);
		return false;
	}
	hold->running++;
	return true;
}

void hold_end_run(struct hold *hold)
{
	if (--hold->running == 0 && hold->is_held)
		fiber_wake(hold->mutex.owner);
}
