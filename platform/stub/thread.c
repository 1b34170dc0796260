/* platform.h's threads, on stubs. */
#include "base/math.h"
#include "platform/host/process.h"
#include "platform/stub/nursery.h"
#include "platform/stub/operations.h"
#include "platform/stub/spare.h"
#include "platform/x86_64/fpu.h"

#define FIRST_REMINDER_NS (200 * NS_PER_US)

int stubs_thread_new(struct platform_nursery *nursery, struct platform_thread **out)
{
	OWNED(platform_thread) *thread = NULL;
	TRY(nursery_fork(nursery, &thread));
	TRY(platform_fpu_reset(thread));
	*out = TAKE(thread);
	return 0;
}

int stubs_thread_clone(struct platform_thread *parent, bool share_memory, struct platform_thread **out)
{
	OWNED(platform_thread) *spare = share_memory ? spare_take(parent->space) : NULL;
	if (spare) {
		uint8_t image[PLATFORM_FPU_MAX_BYTES];
		TRY(platform_fpu_get(parent, image));
		TRY(stub_backend->fpu_set(spare, image));
		*out = TAKE(spare);
		return 0;
	}
	TRY(stub_backend->thread_clone(parent, share_memory, out));
	(*out)->space->uses_direct_entry = parent->space->uses_direct_entry;
	return 0;
}

uint64_t stubs_direct_entry(void)
{
	return stub_backend->direct_entry ? stub_backend->direct_entry() : 0;
}

void stubs_space_use_direct_entry(struct platform_space *space)
{
	space->uses_direct_entry = true;
}

/* A stub drops an interrupt that lands in its direct entry, so there it is repeated until the run ends. */
static void interrupt_send(struct timer *reminder)
{
	struct platform_thread *thread = CONTAINER_OF(reminder, struct platform_thread, reminder);
	if (thread->reaped)
		return;
	host_process_interrupt(thread->pid);
	if (!thread->space->uses_direct_entry)
		return;
	reminder->expired = interrupt_send;
	timer_arm(reminder, monotonic_now_ns() + thread->reminder_interval_ns);
	thread->reminder_interval_ns = MIN(2 * thread->reminder_interval_ns, NS_PER_SECOND);
}

void stub_nudge(struct platform_thread *thread)
{
	thread->reminder_interval_ns = FIRST_REMINDER_NS;
	interrupt_send(&thread->reminder);
}

void stubs_thread_interrupt(struct platform_thread *thread)
{
	if (!thread->in_workload || thread->interrupted)
		return;
	thread->interrupted = true;
	stub_nudge(thread);
}

bool stubs_space_hold(struct platform_space *space)
{
	hold_take(&space->hold);
	struct platform_thread *thread;
	LIST_FOREACH (thread, &space->threads, space_link)
		platform_thread_interrupt(thread);
	return hold_await_stop(&space->hold);
}

void stubs_space_release(struct platform_space *space)
{
	hold_release(&space->hold);
}

int stubs_thread_run(struct platform_thread *thread, struct registers *registers, struct trap *trap)
{
	struct platform_space *space = thread->space;
	if (!hold_begin_run(&space->hold)) {
		*trap = (struct trap){.kind = TRAP_INTERRUPT};
		return 0;
	}

	thread->in_workload = true;
	thread->interrupted = false;
	const int result = stub_backend->run(thread, registers, trap);
	hold_end_run(&space->hold);
	thread->in_workload = false;
	timer_cancel(&thread->reminder);
	return result;
}

/* Divides the exact time as the samples do, such that neither part ever falls. */
static void cpu_time_update(struct platform_thread *thread)
{
	struct cpu_time *time = &thread->cpu_time;
	uint64_t clocks_ns[CPU_CLOCK_COUNT];
	if (thread->reaped || host_process_cpu_clocks(thread->pid, clocks_ns) < 0)
		return;

	const int64_t exact_ns = MAX((int64_t)clocks_ns[CPU_CLOCK_EXACT], time->user_ns + time->system_ns);
	const uint64_t sampled_ns = MAX(clocks_ns[CPU_CLOCK_TOTAL], clocks_ns[CPU_CLOCK_USER]);
	const int64_t user_ns =
	        sampled_ns ? (int64_t)((unsigned __int128)exact_ns * clocks_ns[CPU_CLOCK_USER] / sampled_ns)
	                   : exact_ns;
	time->user_ns = MIN(MAX(user_ns, time->user_ns), exact_ns - time->system_ns);
	time->system_ns = exact_ns - time->user_ns;
}

struct cpu_time stubs_thread_cpu_time(struct platform_thread *thread)
{
	cpu_time_update(thread);
	return (struct cpu_time){thread->cpu_time.user_ns - thread->cpu_time_before.user_ns,
	                         thread->cpu_time.system_ns - thread->cpu_time_before.system_ns};
}

int stubs_thread_memory_usage(struct platform_thread *thread, struct memory_usage *out)
{
	return thread->reaped ? -ESRCH : host_process_memory_usage(thread->pid, out);
}

int stubs_thread_footprint(struct platform_thread *thread, bool proportional, uint64_t *bytes)
{
	return thread->reaped ? -ESRCH : host_process_footprint(thread->pid, proportional, bytes);
}
