/* Adding up what threads, processes and their children have used. */
#include "sentry/attributes/usage.h"
#include "base/math.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/kernel/process.h"
#include "sentry/time/clock.h"

void usage_add(struct usage *total, const struct usage *part)
{
	total->cpu.user_ns = add_saturating(total->cpu.user_ns, part->cpu.user_ns);
	total->cpu.system_ns = add_saturating(total->cpu.system_ns, part->cpu.system_ns);
	total->peak_resident_bytes = MAX(total->peak_resident_bytes, part->peak_resident_bytes);
	total->minor_faults += part->minor_faults;
	total->major_faults += part->major_faults;
	total->voluntary_switches += part->voluntary_switches;
}

static void usage_add_memory(struct usage *total, const struct memory_usage *memory)
{
	const struct usage part = {.peak_resident_bytes = memory->peak_resident_bytes,
	                           .minor_faults = memory->minor_faults,
	                           .major_faults = memory->major_faults};
	usage_add(total, &part);
}

void usage_add_thread(struct task *task, struct cpu_time cpu)
{
	usage_add(&task->attributes.usage, &(struct usage){.cpu = cpu});
	kernel.system.ended_threads.user_ns += cpu.user_ns;
	kernel.system.ended_threads.system_ns += cpu.system_ns;
}

void usage_defer(struct process *process)
{
	process->attributes.unsettled_count++;
}

static void settlement_book(struct process *process, struct usage *total, const struct memory_usage *memory)
{
	usage_add_memory(total, memory);
	process->attributes.unsettled_count--;
	wait_queue_wake(&process->attributes.settlements, WAIT_ANY_EVENT);
}

void usage_settle(struct process *process, struct platform_thread *last_thread)
{
	struct memory_usage memory;
	platform_thread_finish(last_thread, &memory);
	settlement_book(process, &process->attributes.exited_threads, &memory);
	OWNED(process) *creditor = TAKE(process->attributes.creditor);
	if (creditor)
		settlement_book(creditor, &creditor->attributes.children, &memory);
}

void usage_await(struct task *task, struct process *process)
{
	OWNED(waiter) waiter = {.events = WAIT_ANY_EVENT, .task = task};
	wait_queue_add(&process->attributes.settlements, &waiter);
	while (process->attributes.unsettled_count)
		task_suspend(task, TASK_BLOCKED_KILLABLE);
}

void usage_add_present_memory(struct usage *total, const struct task *task)
{
	struct memory_usage memory;
	if (task->thread && platform_thread_memory_usage(task->thread, &memory) == 0)
		usage_add_memory(total, &memory);
}

struct usage task_usage(const struct task *task)
{
	struct usage usage = task->attributes.usage;
	usage.voluntary_switches = task->switches;
	if (task->thread)
		usage_add(&usage, &(struct usage){.cpu = platform_thread_cpu_time(task->thread)});
	return usage;
}

struct usage process_usage(const struct process *process)
{
	struct usage total = process->attributes.exited_threads;
	const struct task *task;
	PROCESS_FOR_EACH_TASK (task, process) {
		if (task->attributes.is_accounted)
			continue;
		const struct usage part = task_usage(task);
		usage_add(&total, &part);
	}
	return total;
}

static struct usage usage_with_children(const struct process *process)
{
	struct usage total = process_usage(process);
	usage_add(&total, &process->attributes.children);
	return total;
}

void usage_add_child(struct process *parent, struct process *child)
{
	if (child->attributes.unsettled_count) {
		child->attributes.creditor = process_ref(parent);
		usage_defer(parent);
	}
	const struct usage usage = usage_with_children(child);
	usage_add(&parent->attributes.children, &usage);
}

struct lx_rusage usage_to_rusage(const struct usage *usage)
{
	return (struct lx_rusage){
	        .user_time = timeval_from_ns(usage->cpu.user_ns),
	        .system_time = timeval_from_ns(usage->cpu.system_ns),
	        .peak_resident_kib = usage->peak_resident_bytes / KIB,
	        .minor_faults = usage->minor_faults,
	        .major_faults = usage->major_faults,
	        .voluntary_switches = usage->voluntary_switches,
	};
}

struct lx_rusage process_rusage_with_children(const struct process *process)
{
	const struct usage usage = usage_with_children(process);
	return usage_to_rusage(&usage);
}
