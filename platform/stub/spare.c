#include "platform/stub/spare.h"

#define MAX_SPARES 2

bool spare_keep(struct platform_thread *thread)
{
	struct platform_space *space = thread->space;
	const bool is_alive = thread->pid && !thread->killed && !thread->reaped;
	if (!is_alive || thread->may_have_stray ||
	    (LIST_FIRST(&space->threads) == thread && !LIST_NEXT(thread, space_link)))
		return false;

	unsigned count = 0;
	const struct platform_thread *spare;
	LIST_FOREACH (spare, &space->spares, space_link)
		count++;
	if (count == MAX_SPARES)
		return false;
	LIST_REMOVE(thread, space_link);
	LIST_INSERT_HEAD(&space->spares, thread, space_link);
	return true;
}

struct platform_thread *spare_take(struct platform_space *space)
{
	struct platform_thread *thread = LIST_FIRST(&space->spares);
	if (!thread)
		return NULL;
	LIST_REMOVE(thread, space_link);
	LIST_INSERT_HEAD(&space->threads, thread, space_link);
	thread->freed = thread->doomed = false;
	thread->died = NULL;
	thread->cpu_time_before = thread->cpu_time;
	return thread;
}

void spares_review(struct platform_space *space)
{
	while (LIST_EMPTY(&space->threads) && !LIST_EMPTY(&space->spares))
		stub_kill(LIST_FIRST(&space->spares));
}
