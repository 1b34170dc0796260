#include "sentry/fs/inotify/inotify.h"

#include <inttypes.h>
#include <string.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/security/user_account.h"
#include "sentry/vfs/filesystem.h"
#include "sentry/vfs/notify_mark.h"

#define DEFAULT_MAX_QUEUED_EVENTS 16384
#define DEFAULT_MAX_USER_INSTANCES 128
#define DEFAULT_MAX_USER_WATCHES 131072

#define STORED_MASK (LX_IN_ALL_EVENTS | LX_IN_ONESHOT | LX_IN_EXCL_UNLINK)
/* How fdinfo writes a device number. */
#define KERNEL_MINOR_BITS 20

struct event {
	TAILQ_ENTRY(event) link;
	struct lx_inotify_event header; /* the padded name follows it */
};

struct watch {
	struct notify_mark mark;
	struct inotify *inotify;
	int32_t number;
	uint32_t mask;
	RB_ENTRY(watch) link;
};

struct inotify {
	struct user_account *account;
	RB_HEAD(inotify_watch_tree, watch) watches;
	int32_t last_number;
	struct wait_queue readers;
	TAILQ_HEAD(event_queue, event) events;
	int64_t queued_count;
	int64_t queued_bytes;
	int32_t max_queued;
	/* Kept at hand, so that a lost event can be reported when memory is short. */
	struct event overflow;
	bool overflow_queued;
};

static int watch_compare(const struct watch *a, const struct watch *b)
{
	return COMPARE(a->number, b->number);
}

DEFINE_TREE(inotify_watch_tree, watch, link, watch_compare)

struct inotify_limits *inotify_limits(void)
{
	struct notify_state *state = &kernel.notify;
	if (!state->has_inotify_limits)
		state->inotify_limits = (struct inotify_limits){
		        DEFAULT_MAX_QUEUED_EVENTS, DEFAULT_MAX_USER_INSTANCES, DEFAULT_MAX_USER_WATCHES};
	state->has_inotify_limits = true;
	return &state->inotify_limits;
}

static int account_add_instance(user_id user, struct user_account **out)
{
	struct user_account *account = user_account_find(user);
	if ((account ? account->inotify_instances : 0) >= inotify_limits()->max_user_instances)
		return -EMFILE;
	account = user_account_get(user);
	if (!account)
		return -ENOMEM;
	account->inotify_instances++;
	*out = account;
	return 0;
}

static void account_remove_instance(struct user_account *account)
{
	account->inotify_instances--;
	user_account_unref(account);
}

static size_t event_size(const struct event *event)
{
	return sizeof event->header + event->header.length;
}

static char *event_name(struct event *event)
{
	return (char *)(event + 1);
}

static void queue_append(struct inotify *inotify, struct event *event)
{
	TAILQ_INSERT_TAIL(&inotify->events, event, link);
	inotify->queued_count++;
	inotify->queued_bytes += event_size(event);
	wait_queue_wake(&inotify->readers, LX_POLL_READABLE);
}

static void queue_remove(struct inotify *inotify, struct event *event)
{
	TAILQ_REMOVE(&inotify->events, event, link);
	inotify->queued_count--;
	inotify->queued_bytes -= event_size(event);
	if (event == &inotify->overflow)
		inotify->overflow_queued = false;
	else
		memory_free(event);
}

static void queue_overflow(struct inotify *inotify)
{
	if (!inotify->overflow_queued)
		queue_append(inotify, &inotify->overflow);
	inotify->overflow_queued = true;
}

static bool queue_ends_with(struct inotify *inotify, struct lx_inotify_event header, const char *name)
{
	struct event *last = TAILQ_LAST(&inotify->events, event_queue);
	return last && last->header.watch == header.watch && last->header.mask == header.mask &&
	       last->header.length == header.length && (!name || strcmp(event_name(last), name) == 0);
}

static void event_post(const struct watch *watch, const struct notification *notification)
{
	struct inotify *inotify = watch->inotify;
	const char *name = notification->name;
	const struct lx_inotify_event header = {
	        .watch = watch->number,
	        .mask = notification->mask,
	        .cookie = notification->cookie,
	        .length = name ? align_up(strlen(name) + 1, sizeof header) : 0,
	};
	const bool full = inotify->queued_count >= inotify->max_queued;
	if (!full && queue_ends_with(inotify, header, name))
		return;

	struct event *event = full ? NULL : memory_alloc(sizeof *event + header.length);
	if (!event) {
		queue_overflow(inotify);
		return;
	}
	event->header = header;
	if (name)
		memcpy(event_name(event), name, strlen(name) + 1);
	queue_append(inotify, event);
}

static void watch_free(struct watch *watch)
{
	RB_REMOVE(inotify_watch_tree, &watch->inotify->watches, watch);
	watch->inotify->account->inotify_watches--;
	notify_mark_remove(&watch->mark);
	memory_free(watch);
}

static void watch_expire(struct notify_mark *mark)
{
	struct watch *watch = CONTAINER_OF(mark, struct watch, mark);
	event_post(watch, &(struct notification){.mask = LX_IN_IGNORED});
	watch_free(watch);
}

static void watch_deliver(struct notify_mark *mark, const struct notification *notification)
{
	struct watch *watch = CONTAINER_OF(mark, struct watch, mark);
	if (notification->mask & LX_IN_Q_OVERFLOW) {
		queue_overflow(watch->inotify);
		return;
	}
	if (!(notification->mask & ((watch->mask & LX_IN_ALL_EVENTS) | LX_IN_UNMOUNT)) ||
	    (notification->unlinked && watch->mask & LX_IN_EXCL_UNLINK))
		return;
	event_post(watch, notification);
	if (watch->mask & LX_IN_ONESHOT)
		watch_expire(mark);
}

static struct watch *watch_by_number(struct inotify *inotify, int32_t number)
{
	return RB_FIND(inotify_watch_tree, &inotify->watches, &(struct watch){.number = number});
}

static struct watch *watch_by_inode(const struct inotify *inotify, const struct inode *inode)
{
	struct notify_mark *mark;
	LIST_FOREACH (mark, &inode->marks, inode_link) {
		struct watch *watch = CONTAINER_OF(mark, struct watch, mark);
		if (mark->deliver == watch_deliver && watch->inotify == inotify)
			return watch;
	}
	return NULL;
}

static int watch_new(struct inotify *inotify, struct inode *inode, uint32_t mask)
{
	if (inotify->account->inotify_watches >= inotify_limits()->max_user_watches)
		return -ENOSPC;
	struct watch *watch = memory_new(struct watch);
	if (!watch)
		return -ENOMEM;
	*watch = (struct watch){.mark = {.deliver = watch_deliver, .expire = watch_expire},
	                        .inotify = inotify,
	                        .mask = mask & STORED_MASK};
	const int error = notify_mark_add(&watch->mark, inode);
	if (error < 0) {
		memory_free(watch);
		return error;
	}

	do
		inotify->last_number = inotify->last_number % INT32_MAX + 1;
	while (watch_by_number(inotify, inotify->last_number));
	watch->number = inotify->last_number;
	RB_INSERT(inotify_watch_tree, &inotify->watches, watch);
	inotify->account->inotify_watches++;
	return watch->number;
}

int inotify_watch_add(struct file *file, struct inode *inode, uint32_t mask)
{
	struct watch *watch = watch_by_inode(file->data, inode);
	if (!watch)
		return watch_new(file->data, inode, mask);
	if (mask & LX_IN_MASK_CREATE)
		return -EEXIST;
	watch->mask = (mask & LX_IN_MASK_ADD ? watch->mask : 0) | (mask & STORED_MASK);
	return watch->number;
}

int inotify_watch_remove(struct file *file, int32_t number)
{
	struct watch *watch = watch_by_number(file->data, number);
	if (!watch)
		return -EINVAL;
	watch_expire(&watch->mark);
	return 0;
}

static void inotify_free(struct inotify *inotify)
{
	for (struct watch *watch; (watch = RB_ROOT(&inotify->watches));)
		watch_free(watch);
	struct event *event;
	struct event *next;
	TAILQ_FOREACH_SAFE (event, &inotify->events, link, next)
		if (event != &inotify->overflow)
			memory_free(event);
	wait_queue_close(&inotify->readers);
	if (inotify->account)
		account_remove_instance(inotify->account);
	memory_free(inotify);
}

DEFINE_OWNED(inotify, inotify_free)

static void inotify_release(struct file *file)
{
	inotify_free(file->data);
}

static long inotify_read(struct file *file, struct io *io, UNUSED int64_t offset)
{
	struct inotify *inotify = file->data;
	if (TAILQ_EMPTY(&inotify->events))
		return -EAGAIN;
	long total = 0;
	for (struct event *event;
	     (event = TAILQ_FIRST(&inotify->events)) && event_size(event) <= io->remaining;) {
		const int error = io_put_all(io, &event->header, event_size(event));
		total += event_size(event);
		queue_remove(inotify, event);
		TRY(error);
	}
	return total ? total : -EINVAL;
}

static uint32_t inotify_poll(struct file *file)
{
	const struct inotify *inotify = file->data;
	return inotify->queued_count ? LX_POLL_READABLE : 0;
}

static long inotify_ioctl(struct task *task, struct file *file, uint32_t command, guest_addr argument)
{
	if (command != LX_FIONREAD)
		return -ENOTTY;
	const struct inotify *inotify = file->data;
	const int32_t bytes = MIN(inotify->queued_bytes, INT32_MAX);
	return copy_out(task, argument, &bytes, sizeof bytes);
}

static void inotify_describe(struct file *file, struct text *out)
{
	struct inotify *inotify = file->data;
	struct watch *watch;
	RB_FOREACH (watch, inotify_watch_tree, &inotify->watches) {
		const struct inode *inode = watch->mark.inode;
		const uint32_t device = inode->filesystem->device;
		text_printf(out, "inotify wd:%x ino:%" PRIx64 " sdev:%x mask:%x ignored_mask:0 \n",
		            watch->number, inode->attributes.number,
		            LX_DEVICE_MAJOR(device) << KERNEL_MINOR_BITS | LX_DEVICE_MINOR(device),
		            watch->mask);
	}
}

static const struct file_operations inotify_operations = {
        .traits = FILE_IGNORES_SEEK,
        .release = inotify_release,
        .read = inotify_read,
        .poll = inotify_poll,
        .ioctl = inotify_ioctl,
        .describe = inotify_describe,
};

bool file_is_inotify(const struct file *file)
{
	return file->operations == &inotify_operations;
}

int inotify_new(struct task *task, uint32_t flags, struct file **out)
{
	OWNED(inotify) *inotify = memory_new(struct inotify);
	if (!inotify)
		return -ENOMEM;
	TAILQ_INIT(&inotify->events);
	inotify->max_queued = inotify_limits()->max_queued_events;
	inotify->overflow.header = (struct lx_inotify_event){.watch = -1, .mask = LX_IN_Q_OVERFLOW};
	TRY(account_add_instance(task->cred->user.effective, &inotify->account));

	TRY(file_new_anonymous(task, "inotify", &inotify_operations, LX_O_RDONLY | flags, inotify, out));
	(*out)->wait_queue = &TAKE(inotify)->readers;
	return 0;
}
