#include "platform/kvm/thread.h"

#include <sys/mman.h>

#include "base/math.h"
#include "base/memory.h"
#include "platform/kvm/copy.h"
#include "platform/kvm/scheduler.h"
#include "platform/kvm/x86_64/run.h"

int thread_new(struct space *space, struct thread **out)
{
	SCOPED struct thread *thread = memory_new(struct thread);
	if (!thread)
		return -ENOMEM;
	TRY(thread_context_init(&thread->context));
	thread->space = space_ref(space);
	LIST_INSERT_HEAD(&space->threads, thread, space_link);
	*out = TAKE(thread);
	return 0;
}

void thread_free(struct thread *thread)
{
	CHECK(!thread->waiter);
	scheduler_evict(thread, false);
	timer_cancel(&thread->death_notice);
	LIST_REMOVE(thread, space_link);
	if (LIST_EMPTY(&thread->space->threads))
		space_empty(thread->space);
	space_unref(thread->space);
	memory_free(thread->context.fpu);
	memory_free(thread);
}

void thread_interrupt(struct thread *thread)
{
	if (!thread->in_workload || thread->interrupted)
		return;
	thread->interrupted = true;
	if (thread->vcpu)
		vcpu_kick(thread->vcpu);
	else if (thread->waiter)
		fiber_wake(thread->waiter);
}

static void death_announce(struct timer *notice)
{
	const struct thread *thread = CONTAINER_OF(notice, struct thread, death_notice);
	if (thread->died)
		thread->died(thread->died_argument);
}

void thread_kill(struct thread *thread)
{
	if (thread->dead)
		return;
	thread->dead = true;
	thread_interrupt(thread);
	thread->death_notice.expired = death_announce;
	timer_arm(&thread->death_notice, monotonic_now_ns());
}

bool threads_hold(struct space *space)
{
	hold_take(&space->hold);
	struct thread *thread;
	LIST_FOREACH (thread, &space->threads, space_link)
		thread_interrupt(thread);
	return hold_await_stop(&space->hold);
}

int thread_run(struct thread *thread, struct registers *registers, struct trap *trap)
{
	struct space *space = thread->space;
	if (!hold_begin_run(&space->hold)) {
		*trap = (struct trap){.kind = TRAP_INTERRUPT};
		return 0;
	}

	thread->in_workload = true;
	const int result = guest_run(thread, registers, trap);
	hold_end_run(&space->hold);
	thread->in_workload = thread->interrupted = false;
	return result;
}

int thread_compare_and_swap(struct thread *thread, uint64_t address, uint32_t expected, uint32_t desired,
                            uint32_t *found)
{
	const struct area *area = area_at(&thread->space->areas, address);
	if (!area || !(area->protection & PROT_WRITE) || !is_aligned(address, sizeof *found))
		return -EFAULT;
	if (area->shared)
		return guest_compare_and_swap(thread, address, expected, desired, found);
	const uint64_t *entry = tables_find(&thread->space->tables, address);
	thread->fault_count += !entry || !entry_allows(*entry, PROT_WRITE);
	void *word;
	TRY(space_writable_pointer(thread->space, area, address, &word));
	*found = __sync_val_compare_and_swap((uint32_t *)word, expected, desired);
	return 0;
}
