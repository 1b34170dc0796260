#include "sentry/poll/poll.h"

#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/fd_table.h"

#define POLL_INLINE_WATCHES 16

struct poll_watch {
	struct file *file; /* counted: it keeps the queue alive */
	struct waiter waiter;
};

static long poll_scan(struct task *task, struct lx_pollfd *entries, size_t count)
{
	long ready = 0;
	for (struct lx_pollfd *entry = entries; entry < entries + count; entry++) {
		struct file *file = entry->fd < 0 ? NULL : fd_table_peek(task->fds, entry->fd);
		if (file && !(file->flags & LX_O_PATH))
			entry->returned_events = file_poll(file) & entry->events;
		else
			entry->returned_events = entry->fd < 0 ? 0 : LX_POLLNVAL;
		ready += entry->returned_events != 0;
	}
	return ready;
}

static void poll_watch_start(struct task *task, const struct lx_pollfd *entry, struct poll_watch *watch)
{
	struct file *file = entry->fd < 0 ? NULL : fd_table_peek(task->fds, entry->fd);
	*watch = (struct poll_watch){.waiter = {.events = entry->events, .task = task}};
	if (file && file->wait_queue) {
		watch->file = file_ref(file);
		wait_queue_add(file->wait_queue, &watch->waiter);
	}
}

static void poll_watch_stop(struct poll_watch *watch)
{
	wait_queue_remove(&watch->waiter);
	if (watch->file)
		file_unref(watch->file);
}

long poll_wait(struct task *task, struct lx_pollfd *entries, size_t count, int64_t deadline_ns)
{
	long ready = poll_scan(task, entries, count);
	if (ready > 0)
		return ready;
	if (deadline_ns <= monotonic_now_ns())
		return task_is_interrupted(task) ? -ERESTARTNOHAND : 0;

	struct poll_watch inline_watches[POLL_INLINE_WATCHES];
	SCOPED struct poll_watch *allocated =
	        count > POLL_INLINE_WATCHES ? memory_array(count, sizeof *allocated) : NULL;
	struct poll_watch *watches = count > POLL_INLINE_WATCHES ? allocated : inline_watches;
	if (!watches)
		return -ENOMEM;

	for (size_t i = 0; i < count; i++)
		poll_watch_start(task, &entries[i], &watches[i]);
	int woken = 0;
	while (ready == 0 && woken == 0) {
		woken = task_block(task, deadline_ns);
		ready = poll_scan(task, entries, count);
	}
	for (size_t i = 0; i < count; i++)
		poll_watch_stop(&watches[i]);
	return ready > 0 || woken == -ETIMEDOUT ? ready : -ERESTARTNOHAND;
}
