/* platform.h's threads, on stubs. */
#include "base/math.h"
#include "platform/host/process.h"
#include "platform/stub/stub.h"
#include "platform/x86_64/fpu.h"

int platform_thread_new(struct platform_thread **out)
{
	OWNED(platform_thread) *thread = NULL;
	TRY(stub_backend->thread_new(&thread));
	TRY(platform_fpu_reset(thread));
	*out = TAKE(thread);
	return 0;
}

int platform_thread_clone(struct platform_thread *parent, bool share_memory, struct platform_thread **out)
{
	return stub_backend->thread_clone(parent, share_memory, out);
}

int platform_thread_run(struct platform_thread *thread, struct registers *registers, struct trap *trap)
{
	thread->in_workload = true;
	thread->interrupted = false;
	const int result = stub_backend->run(thread, registers, trap);
	thread->in_workload = false;
	return result;
}

int platform_fpu_get(struct platform_thread *thread, void *image)
{
	TRY(stub_backend->fpu_get(thread, image));
	fpu_image_mark(image);
	return 0;
}

int platform_fpu_set(struct platform_thread *thread, struct bytes image)
{
	uint8_t checked[PLATFORM_FPU_MAX_BYTES];
	TRY(fpu_image_import(checked, image));
	return stub_backend->fpu_set(thread, checked);
}

int platform_fpu_reset(struct platform_thread *thread)
{
	uint8_t image[PLATFORM_FPU_MAX_BYTES];
	fpu_image_reset(image);
	return stub_backend->fpu_set(thread, image);
}

/* Divides the exact time as the samples do, such that neither part ever falls. */
struct cpu_time platform_thread_cpu_time(struct platform_thread *thread)
{
	struct cpu_time *time = &thread->cpu_time;
	uint64_t clocks_ns[CPU_CLOCK_COUNT];
	if (thread->reaped || host_process_cpu_clocks(thread->pid, clocks_ns) < 0)
		return *time;

	const int64_t exact_ns = MAX((int64_t)clocks_ns[CPU_CLOCK_EXACT], time->user_ns + time->system_ns);
	const uint64_t sampled_ns = MAX(clocks_ns[CPU_CLOCK_TOTAL], clocks_ns[CPU_CLOCK_USER]);
	const int64_t user_ns =
	        sampled_ns ? (int64_t)((unsigned __int128)exact_ns * clocks_ns[CPU_CLOCK_USER] / sampled_ns)
	                   : exact_ns;
	time->user_ns = MIN(MAX(user_ns, time->user_ns), exact_ns - time->system_ns);
	time->system_ns = exact_ns - time->user_ns;
	return *time;
}

int platform_thread_memory_usage(struct platform_thread *thread, struct memory_usage *out)
{
	return thread->reaped ? -ESRCH : host_process_memory_usage(thread->pid, out);
}
