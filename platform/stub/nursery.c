#include "platform/stub/nursery.h"

#include "base/memory.h"
#include "platform/stub/operations.h"

struct template
{
	struct platform_thread *thread;
	struct fiber_mutex mutex;
};

struct platform_nursery {
	struct template templates[PLATFORM_NURSERY_MAX_PROCESSES];
	unsigned count;
};

static struct platform_nursery shared;

void nursery_add_template(struct platform_thread *template)
{
	CHECK(shared.count < ARRAY_SIZE(shared.templates));
	template->is_vital = true;
	shared.templates[shared.count++].thread = template;
}

static int template_clone(struct template *template, struct platform_thread **out)
{
	FIBER_MUTEX_HOLD(&template->mutex);
	const int error = stub_backend->thread_clone(template->thread, false, out);
	/* Only the host's OOM killer has a reason to end a template. */
	return error == -ESRCH || (error && template->thread->reaped) ? -ENOMEM : error;
}

int nursery_fork(struct platform_nursery *nursery, struct platform_thread **out)
{
	const unsigned position = stub_backend->template_choose ? stub_backend->template_choose() : 0;
	return template_clone(&(nursery ? nursery : &shared)->templates[position], out);
}

int stubs_nursery_new(struct platform_nursery **out)
{
	OWNED(platform_nursery) *nursery = memory_new(struct platform_nursery);
	if (!nursery)
		return -ENOMEM;
	for (; nursery->count < shared.count; nursery->count++)
		TRY(template_clone(&shared.templates[nursery->count],
		                   &nursery->templates[nursery->count].thread));
	*out = TAKE(nursery);
	return 0;
}

void stubs_nursery_free(struct platform_nursery *nursery)
{
	for (unsigned i = 0; i < nursery->count; i++)
		platform_thread_free(nursery->templates[i].thread);
	memory_free(nursery);
}

unsigned stubs_nursery_processes(const struct platform_nursery *nursery,
                                 int32_t ids[PLATFORM_NURSERY_MAX_PROCESSES])
{
	unsigned count = 0;
	for (unsigned i = 0; i < nursery->count; i++)
		if (!nursery->templates[i].thread->reaped)
			ids[count++] = nursery->templates[i].thread->pid;
	return count;
}
