#include "sentry/aio/context.h"

#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/map.h"

/* Linux's bound on one context, and the room that its smallest ring has. */
#define MAX_EVENTS (1U << 22)
#define MIN_SLOTS 126U

static int compare_ids(const struct aio_context *a, const struct aio_context *b)
{
	return COMPARE(a->id, b->id);
}

DEFINE_TREE(aio_contexts, aio_context, link, compare_ids)

static void requests_free(struct aio_requests *requests)
{
	struct aio_request *request, *next;
	TAILQ_FOREACH_SAFE (request, requests, link, next)
		aio_request_free(request);
}

void aio_context_unref(struct aio_context *context)
{
	if (--context->references > 0)
		return;
	requests_free(&context->polling);
	requests_free(&context->completed);
	kernel.mm.aio_event_count -= context->charged_events;
	memory_free(context);
}

static void context_remove(struct aio_contexts *contexts, struct aio_context *context)
{
	RB_REMOVE(aio_contexts, contexts, context);
	context->is_destroyed = true;
	wait_queue_close(&context->waiters);
	aio_context_unref(context);
}

void aio_contexts_clear(struct aio_contexts *contexts)
{
	while (!RB_EMPTY(contexts))
		context_remove(contexts, RB_ROOT(contexts));
}

static struct aio_context *context_find(struct mm *mm, uint64_t id)
{
	return RB_FIND(aio_contexts, &mm->aio_contexts, &(struct aio_context){.id = id});
}

/*
 * Libraries take the id for the address of a ring that they can read events from. They find a page of zeros,
 * which lacks the ring's magic number, and so they make the syscall.
 */
static long map_id_page(struct task *task)
{
	const struct mm_editor editor = mm_editor_of(task);
	FIBER_MUTEX_HOLD(&editor.mm->mutex);
	const struct region_attributes attributes = {
	        .protection = LX_PROT_READ | LX_PROT_WRITE,
	        .max_protection = LX_PROT_ALL,
	        .flags = REGION_FIXED_SIZE,
	        .name = "/[aio] (deleted)",
	};
	struct range range;
	TRY(mm_place(editor.mm, (struct placement){.length = LX_PAGE_SIZE}, &range));
	TRY(mm_map(&editor, range, &attributes));
	return (long)range.start;
}

long aio_context_create(struct task *task, uint32_t event_count)
{
	if (event_count == 0 || event_count > MAX_EVENTS)
		return -EINVAL;
	if (kernel.mm.aio_event_count + event_count > kernel.mm.aio_max_events)
		return -EAGAIN;
	OWNED(aio_context) *context = memory_new(struct aio_context);
	if (!context)
		return -ENOMEM;
	*context = (struct aio_context){
	        .references = 1,
	        .charged_events = event_count,
	        .free_slots = MAX(2 * event_count, MIN_SLOTS),
	};
	TAILQ_INIT(&context->polling);
	TAILQ_INIT(&context->completed);
	kernel.mm.aio_event_count += event_count;

	const long id = TRY(map_id_page(task));
	context->id = (uint64_t)id;
	/* The workload may have unmapped an older context's page, and so given up that context. */
	struct aio_context *older = context_find(task->mm, context->id);
	if (older)
		context_remove(&task->mm->aio_contexts, older);
	RB_INSERT(aio_contexts, &task->mm->aio_contexts, TAKE(context));
	return id;
}

int aio_context_destroy(struct task *task, uint64_t id)
{
	const struct mm_editor editor = mm_editor_of(task);
	FIBER_MUTEX_HOLD(&editor.mm->mutex);
	struct aio_context *context = context_find(editor.mm, id);
	if (!context)
		return -EINVAL;
	context_remove(&editor.mm->aio_contexts, context);
	IGNORE(mm_unmap(&editor, (struct range){id, id + LX_PAGE_SIZE}));
	return 0;
}

int aio_context_get(struct task *task, uint64_t id, struct aio_context **out)
{
	struct aio_context *context = context_find(task->mm, id);
	if (!context)
		return -EINVAL;
	context->references++;
	*out = context;
	return 0;
}

/* An event that cannot be stored stays queued. */
static int deliver_first(struct task *task, struct aio_context *context, guest_addr event_addr)
{
	struct aio_request *request = TAILQ_FIRST(&context->completed);
	TRY(copy_out(task, event_addr, &request->event, sizeof request->event));
	TAILQ_REMOVE(&context->completed, request, link);
	aio_request_free(request);
	return 0;
}

long aio_collect(struct task *task, struct aio_context *context, int64_t least, int64_t most,
                 guest_addr events_addr, int64_t deadline_ns)
{
	if (least < 0 || least > most)
		return -EINVAL;
	long count = 0;
	int result = 0;
	while (count < most && result == 0) {
		if (context->is_destroyed) {
			result = -EINVAL;
		} else if (!TAILQ_EMPTY(&context->completed)) {
			result = deliver_first(task, context,
			                       GUEST_OFFSET(events_addr, count * sizeof(struct lx_io_event)));
			count += result == 0;
		} else {
			result = count < least ? wait_on(task, &context->waiters, WAIT_ANY_EVENT, deadline_ns)
			                       : -ETIMEDOUT;
		}
	}
	if (count > 0 || result == -ETIMEDOUT)
		return count;
	return result == -ERESTARTSYS ? -EINTR : result;
}
