#include "sentry/poll/epoll.h"

#include <inttypes.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/wait.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/filesystem.h"

#define EPOLL_MODE_BITS (LX_EPOLLEXCLUSIVE | LX_EPOLLWAKEUP | LX_EPOLLONESHOT | LX_EPOLLET)
#define EPOLL_ALWAYS (LX_POLLERR | LX_POLLHUP)
/* How many events are copied out at a time. */
#define EPOLL_BATCH 256

enum direction {
	INWARD,
	OUTWARD,
	DIRECTIONS
};

struct watch {
	struct epoll *epoll;
	struct file *file; /* not counted */
	int fd;
	uint32_t events;
	uint64_t data;
	bool is_listed;   /* in `epoll->candidates` */
	bool passed_over; /* an exclusive watch before it took the wake-up that is under way */
	struct waiter waiter;
	struct file_observer observer;
	RB_ENTRY(watch) tree_link;
	TAILQ_ENTRY(watch) candidate_link;
	LIST_ENTRY(watch) nesting_links[DIRECTIONS]; /* only if `file` is an instance too */
};

TAILQ_HEAD(watch_list, watch);

struct epoll {
	RB_HEAD(watch_tree, watch) watches;
	struct watch_list candidates; /* includes every watch that has something to report */
	struct wait_queue sleepers;   /* tasks in epoll_wait, woken one at a time */
	struct wait_queue pollers;
	bool pollers_know;                      /* they have been woken since it was last polled */
	LIST_HEAD(, watch) nesting[DIRECTIONS]; /* its watches on other instances, and theirs on it */

	/* For chain_length, which keeps two levels at a time. */
	struct epoll *next_in_level[2];
	bool is_in_level[2];
};

static int watch_compare(const struct watch *a, const struct watch *b)
{
	return a->fd != b->fd ? COMPARE(a->fd, b->fd) : COMPARE((uintptr_t)a->file, (uintptr_t)b->file);
}

DEFINE_TREE(watch_tree, watch, tree_link, watch_compare)

static struct watch *watch_find(struct epoll *epoll, struct file *file, int fd)
{
	struct watch key = {.file = file, .fd = fd};
	return RB_FIND(watch_tree, &epoll->watches, &key);
}

static uint32_t watch_poll(const struct watch *watch)
{
	const uint32_t wanted = watch->events & ~EPOLL_MODE_BITS;
	return wanted ? file_poll(watch->file) & wanted : 0;
}

static void watch_unlist(struct watch *watch)
{
	if (watch->is_listed)
		TAILQ_REMOVE(&watch->epoll->candidates, watch, candidate_link);
	watch->is_listed = false;
}

static void watch_free(struct watch *watch)
{
	watch_unlist(watch);
	wait_queue_remove(&watch->waiter);
	RB_REMOVE(watch_tree, &watch->epoll->watches, watch);
	if (epoll_of_file(watch->file)) {
		LIST_REMOVE(watch, nesting_links[INWARD]);
		LIST_REMOVE(watch, nesting_links[OUTWARD]);
	}
	memory_free(watch);
}

static void watch_file_closed(struct file_observer *observer)
{
	watch_free(CONTAINER_OF(observer, struct watch, observer));
}

static bool epoll_wake_one(struct epoll *epoll)
{
	struct waiter *sleeper = TAILQ_FIRST(&epoll->sleepers.waiters);
	if (sleeper) {
		wait_queue_remove(sleeper);
		task_wake(sleeper->task);
	}
	return sleeper;
}

/* One event may reach any number of watches. Each poller polls before it waits again, so once is enough. */
static void epoll_wake_pollers(struct epoll *epoll)
{
	if (epoll->pollers_know)
		return;
	epoll->pollers_know = true;
	wait_queue_wake(&epoll->pollers, LX_POLL_READABLE);
}

/* Returns whether that woke a task. */
static bool watch_nominate(struct watch *watch)
{
	/* Passing on only what is new keeps one event from multiplying through nested instances. */
	if (watch->is_listed && epoll_of_file(watch->file))
		return false;
	if (!watch->is_listed)
		TAILQ_INSERT_TAIL(&watch->epoll->candidates, watch, candidate_link);
	watch->is_listed = true;
	epoll_wake_pollers(watch->epoll);
	return epoll_wake_one(watch->epoll);
}

static void watch_woken(struct waiter *waiter, uint32_t events)
{
	struct watch *watch = CONTAINER_OF(waiter, struct watch, waiter);
	if (watch->passed_over) {
		watch->passed_over = false;
		return;
	}
	if (!watch_nominate(watch) || !(watch->events & LX_EPOLLEXCLUSIVE) || (events & EPOLL_ALWAYS))
		return;
	for (struct waiter *later = TAILQ_NEXT(waiter, link); later; later = TAILQ_NEXT(later, link)) {
		if (later->callback != waiter->callback || !(later->events & events))
			continue;
		struct watch *rival = CONTAINER_OF(later, struct watch, waiter);
		rival->passed_over = rival->events & LX_EPOLLEXCLUSIVE;
	}
}

static void watch_set(struct watch *watch, struct lx_epoll_event event)
{
	watch->events = (event.events | EPOLL_ALWAYS) & ~LX_EPOLLWAKEUP;
	watch->data = event.data;
	watch->waiter.events = watch->events & ~EPOLL_MODE_BITS;
	if (watch_poll(watch))
		watch_nominate(watch);
}

/* Lists, under index `level`, the instances that are one step from `epoll`. Returns the list's new head. */
static struct epoll *level_add_neighbours(struct epoll *head, unsigned level, struct epoll *epoll,
                                          enum direction direction)
{
	struct watch *watch;
	LIST_FOREACH (watch, &epoll->nesting[direction], nesting_links[direction]) {
		struct epoll *neighbour = direction == INWARD ? epoll_of_file(watch->file) : watch->epoll;
		if (neighbour->is_in_level[level])
			continue;
		neighbour->is_in_level[level] = true;
		neighbour->next_in_level[level] = head;
		head = neighbour;
	}
	return head;
}

/* The instances in the longest chain from `start`, itself included; -ELOOP if one of them is `forbidden`. */
static int chain_length(struct epoll *start, enum direction direction, const struct epoll *forbidden)
{
	bool loops = false;
	int length = 0;
	start->next_in_level[0] = NULL;
	for (struct epoll *head = start; head; length++) {
		const unsigned level = length % 2;
		struct epoll *next_head = NULL;
		for (struct epoll *epoll = head; epoll; epoll = epoll->next_in_level[level]) {
			epoll->is_in_level[level] = false;
			loops |= epoll == forbidden;
			next_head = level_add_neighbours(next_head, !level, epoll, direction);
		}
		head = next_head;
	}
	return loops ? -ELOOP : length;
}

int epoll_add(struct epoll *epoll, struct file *file, int fd, struct lx_epoll_event event)
{
	struct epoll *inner = epoll_of_file(file);
	if (inner) {
		const int inward = TRY(chain_length(inner, INWARD, epoll));
		if (inward + chain_length(epoll, OUTWARD, NULL) > EPOLL_MAX_CHAIN)
			return -ELOOP;
	}
	if (watch_find(epoll, file, fd))
		return -EEXIST;
	struct watch *watch = memory_new(struct watch);
	if (!watch)
		return -ENOMEM;

	*watch = (struct watch){.epoll = epoll, .file = file, .fd = fd};
	watch->waiter.callback = watch_woken;
	watch->observer.closed = watch_file_closed;
	RB_INSERT(watch_tree, &epoll->watches, watch);
	LIST_INSERT_HEAD(&file->observers, &watch->observer, link);
	if (file->wait_queue)
		wait_queue_add(file->wait_queue, &watch->waiter);
	if (inner) {
		LIST_INSERT_HEAD(&epoll->nesting[INWARD], watch, nesting_links[INWARD]);
		LIST_INSERT_HEAD(&inner->nesting[OUTWARD], watch, nesting_links[OUTWARD]);
	}
	watch_set(watch, event);
	return 0;
}

int epoll_modify(struct epoll *epoll, struct file *file, int fd, struct lx_epoll_event event)
{
	struct watch *watch = watch_find(epoll, file, fd);
	if (!watch)
		return -ENOENT;
	if (watch->events & LX_EPOLLEXCLUSIVE)
		return -EINVAL;
	watch_set(watch, event);
	return 0;
}

int epoll_remove(struct epoll *epoll, struct file *file, int fd)
{
	struct watch *watch = watch_find(epoll, file, fd);
	if (!watch)
		return -ENOENT;
	LIST_REMOVE(&watch->observer, link);
	watch_free(watch);
	return 0;
}

struct batch {
	uint32_t count;
	struct lx_epoll_event events[EPOLL_BATCH];
};

/* Leaves the watches that it reports at the front of the candidates, in order, and drops the idle ones. */
static void batch_gather(struct batch *batch, struct epoll *epoll, uint32_t capacity)
{
	batch->count = 0;
	struct watch *watch = TAILQ_FIRST(&epoll->candidates);
	while (watch && batch->count < MIN(capacity, EPOLL_BATCH)) {
		struct watch *next = TAILQ_NEXT(watch, candidate_link);
		const uint32_t events = watch_poll(watch);
		if (events)
			batch->events[batch->count++] = (struct lx_epoll_event){events, watch->data};
		else
			watch_unlist(watch);
		watch = next;
	}
}

/* A level-triggered watch stays a candidate, behind all the others. */
static void watch_reported(struct watch *watch, struct watch_list *still_ready)
{
	watch_unlist(watch);
	if (watch->events & LX_EPOLLONESHOT) {
		watch->events &= EPOLL_MODE_BITS;
		watch->waiter.events = 0;
	} else if (!(watch->events & LX_EPOLLET)) {
		TAILQ_INSERT_TAIL(still_ready, watch, candidate_link);
		watch->is_listed = true;
	}
}

static long epoll_report(struct task *task, struct epoll *epoll, guest_addr events_addr, uint32_t capacity)
{
	struct watch_list still_ready = TAILQ_HEAD_INITIALIZER(still_ready);
	struct batch batch;
	uint32_t total = 0;
	int copied = 0;
	while (total < capacity && !TAILQ_EMPTY(&epoll->candidates)) {
		batch_gather(&batch, epoll, capacity - total);
		copied = copy_out(task, GUEST_OFFSET(events_addr, total * sizeof *batch.events), batch.events,
		                  batch.count * sizeof *batch.events);
		if (copied < 0)
			break;
		for (uint32_t i = 0; i < batch.count; i++)
			watch_reported(TAILQ_FIRST(&epoll->candidates), &still_ready);
		total += batch.count;
	}
	TAILQ_CONCAT(&epoll->candidates, &still_ready, candidate_link);
	if (!TAILQ_EMPTY(&epoll->candidates))
		epoll_wake_one(epoll);
	return total > 0 ? (long)total : copied;
}

long epoll_wait_until(struct task *task, struct epoll *epoll, guest_addr events_addr, uint32_t capacity,
                      int64_t deadline_ns)
{
	for (int woken = 0;; woken = wait_on(task, &epoll->sleepers, WAIT_ANY_EVENT, deadline_ns)) {
		const long count = epoll_report(task, epoll, events_addr, capacity);
		if (count != 0 || deadline_ns <= monotonic_now_ns())
			return count;
		if (woken == -ERESTARTSYS)
			return -EINTR;
	}
}

static uint32_t epoll_poll(struct file *file)
{
	struct epoll *epoll = file->data;
	epoll->pollers_know = false;
	while (!TAILQ_EMPTY(&epoll->candidates)) {
		if (watch_poll(TAILQ_FIRST(&epoll->candidates)))
			return LX_POLL_READABLE;
		watch_unlist(TAILQ_FIRST(&epoll->candidates));
	}
	return 0;
}

static void epoll_describe(struct file *file, struct text *out)
{
	struct epoll *epoll = file->data;
	struct watch *watch;
	RB_FOREACH (watch, watch_tree, &epoll->watches) {
		const struct inode *inode = watch->file->inode;
		text_printf(out,
		            "tfd: %8d events: %8x data: %16" PRIx64 "  pos:%" PRId64 " ino:%" PRIx64
		            " sdev:%x\n",
		            watch->fd, watch->events, watch->data, watch->file->offset,
		            inode->attributes.number, inode->filesystem->device);
	}
}

static void epoll_release(struct file *file)
{
	struct epoll *epoll = file->data;
	while (!RB_EMPTY(&epoll->watches)) {
		struct watch *watch = RB_ROOT(&epoll->watches);
		LIST_REMOVE(&watch->observer, link);
		watch_free(watch);
	}
	memory_free(epoll);
}

static const struct file_operations epoll_operations = {
        .traits = FILE_IGNORES_SEEK,
        .release = epoll_release,
        .poll = epoll_poll,
        .describe = epoll_describe,
};

struct epoll *epoll_of_file(const struct file *file)
{
	return file->operations == &epoll_operations ? file->data : NULL;
}

int epoll_new(struct task *task, struct file **out)
{
	SCOPED struct epoll *epoll = memory_new(struct epoll);
	if (!epoll)
		return -ENOMEM;
	TAILQ_INIT(&epoll->candidates);
	TRY(file_new_anonymous(task, "[eventpoll]", &epoll_operations, LX_O_RDWR, epoll, out));
	(*out)->wait_queue = &TAKE(epoll)->pollers;
	return 0;
}
