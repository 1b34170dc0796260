#include "sentry/kernel/container.h"

#include <string.h>

#include "base/fiber.h"
#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/lifecycle.h"

struct fiber_waiter {
	struct waiter waiter;
	struct fiber *fiber;
};

int container_new(const char *id, struct namespace_set *namespaces, struct limit_group *limits,
                  struct container **out)
{
	if (container_find(id))
		return -EEXIST;
	SCOPED struct container *container = memory_new(struct container);
	SCOPED char *own_id = memory_copy_string(id);
	if (!container || !own_id)
		return -ENOMEM;

	container->references = 1;
	container->id = TAKE(own_id);
	container->namespaces = namespace_set_ref(namespaces);
	container->limits = limit_group_ref(limits);
	LIST_INSERT_HEAD(&kernel.containers, container, link);
	*out = container_ref(TAKE(container));
	return 0;
}

struct container *container_ref(struct container *container)
{
	container->references++;
	return container;
}

void container_unref(struct container *container)
{
	if (--container->references > 0)
		return;
	limit_group_unref(container->limits);
	memory_free(container->id);
	memory_free(container);
}

struct container *container_find(const char *id)
{
	struct container *container;
	LIST_FOREACH (container, &kernel.containers, link) {
		if (strcmp(container->id, id) == 0)
			return container;
	}
	return NULL;
}

void container_join(struct container *container, struct process *process)
{
	process->container = container_ref(container);
	LIST_INSERT_HEAD(&container->processes, process, container_link);
}

void container_leave(struct process *process)
{
	LIST_REMOVE(process, container_link);
	container_announce_change(process->container);
}

static void fiber_waiter_wake(struct waiter *waiter, UNUSED uint32_t events)
{
	fiber_wake(CONTAINER_OF(waiter, struct fiber_waiter, waiter)->fiber);
}

static void fiber_wait_on(struct wait_queue *queue)
{
	struct fiber_waiter waiting = {{.events = WAIT_ANY_EVENT, .callback = fiber_waiter_wake},
	                               fiber_current()};
	wait_queue_add(queue, &waiting.waiter);
	fiber_park();
	wait_queue_remove(&waiting.waiter);
}

void container_await_change(struct container *container)
{
	fiber_wait_on(&container->changes);
}

void container_announce_change(struct container *container)
{
	wait_queue_wake(&container->changes, WAIT_ANY_EVENT);
}

/* Returns one of those that it interrupted, or NULL. */
static struct task *running_tasks_interrupt(const struct container *container)
{
	struct task *running = NULL;
	struct process *process;
	CONTAINER_FOR_EACH_PROCESS (process, container) {
		struct task *task;
		PROCESS_FOR_EACH_TASK (task, process) {
			if (task->activity != TASK_IN_WORKLOAD)
				continue;
			task_interrupt(task);
			running = task;
		}
	}
	return running;
}

void container_pause(struct container *container)
{
	container->is_paused = true;
	struct task *running;
	while (container->is_paused && (running = running_tasks_interrupt(container))) {
		OWNED(task) *held = task_ref(running);
		fiber_wait_on(&held->traps);
	}
}

void container_resume(struct container *container)
{
	container->is_paused = false;
	container_announce_change(container);
}

void container_end(struct container *container)
{
	UNUSED OWNED(container) *listed = container;
	LIST_REMOVE(container, link);
	namespace_set_unref(TAKE(container->namespaces));
	if (container->first)
		process_unref(TAKE(container->first));

	/* A task that is killed completes no fork. */
	struct process *process;
	CONTAINER_FOR_EACH_PROCESS (process, container)
		process_kill(process, LX_SIGKILL);
	container_announce_change(container);
	while (!LIST_EMPTY(&container->processes))
		container_await_change(container);
}
