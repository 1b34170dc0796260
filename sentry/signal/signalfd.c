#include "sentry/signal/signalfd.h"

#include "base/memory.h"
#include "base/text.h"
#include "sentry/signal/delivery.h"
#include "sentry/vfs/file.h"

/* Relays the arrivals of one process that has used the file. */
struct subscription {
	struct waiter waiter;
	struct signalfd *signalfd;
	LIST_ENTRY(subscription) link;
};

struct signalfd {
	lx_sigset wanted;
	struct wait_queue readers;
	bool readers_know;                       /* they have been woken since one last looked */
	LIST_HEAD(, subscription) subscriptions; /* the last that was used comes first */
};

/* One kill may reach thousands of subscribers. Each reader looks before it waits again, so once is enough. */
static void relay_arrival(struct waiter *waiter, UNUSED uint32_t events)
{
	struct signalfd *signalfd = CONTAINER_OF(waiter, struct subscription, waiter)->signalfd;
	if (signalfd->readers_know)
		return;
	signalfd->readers_know = true;
	wait_queue_wake(&signalfd->readers, LX_POLL_READABLE);
}

/* The process's own, or else one whose process has gone, or else NULL. */
static struct subscription *subscription_find(const struct signalfd *signalfd, const struct process *process)
{
	struct subscription *vacant = NULL;
	struct subscription *subscription;
	LIST_FOREACH (subscription, &signalfd->subscriptions, link) {
		if (subscription->waiter.queue == &process->signals.arrivals)
			return subscription;
		if (!subscription->waiter.queue)
			vacant = subscription;
	}
	return vacant;
}

static int subscribe(struct signalfd *signalfd, struct process *process)
{
	struct subscription *subscription = subscription_find(signalfd, process);
	if (subscription) {
		LIST_REMOVE(subscription, link);
	} else {
		subscription = memory_new(struct subscription);
		if (!subscription)
			return -ENOMEM;
		subscription->waiter = (struct waiter){.events = WAIT_ANY_EVENT, .callback = relay_arrival};
		subscription->signalfd = signalfd;
	}
	LIST_INSERT_HEAD(&signalfd->subscriptions, subscription, link);
	if (!subscription->waiter.queue)
		wait_queue_add(&process->signals.arrivals, &subscription->waiter);
	return 0;
}

static void signalfd_release(struct file *file)
{
	struct signalfd *signalfd = file->data;
	while (!LIST_EMPTY(&signalfd->subscriptions)) {
		struct subscription *subscription = LIST_FIRST(&signalfd->subscriptions);
		LIST_REMOVE(subscription, link);
		wait_queue_remove(&subscription->waiter);
		memory_free(subscription);
	}
	memory_free(signalfd);
}

static void record_sender(struct lx_signalfd_siginfo *record, const struct lx_siginfo *info)
{
	record->pid = info->sender.pid;
	record->uid = info->sender.uid;
}

static void record_value(struct lx_signalfd_siginfo *record, uint64_t value)
{
	record->value_pointer = value;
	record->value_integer = (int32_t)value;
}

static void record_poll(struct lx_signalfd_siginfo *record, const struct lx_siginfo *info)
{
	record->band = info->poll.band;
	record->fd = info->poll.fd;
}

/* For the codes whose meaning depends on the signal. */
static void record_cause(struct lx_signalfd_siginfo *record, const struct lx_siginfo *info)
{
	switch (info->number) {
	case LX_SIGCHLD:
		record_sender(record, info);
		record->status = info->child.status;
		record->user_ticks = info->child.user_ticks;
		record->system_ticks = info->child.system_ticks;
		break;
	case LX_SIGILL:
	case LX_SIGFPE:
	case LX_SIGSEGV:
	case LX_SIGBUS:
	case LX_SIGTRAP:
		record->address = info->fault.address.value;
		break;
	case LX_SIGSYS:
		record->call_address = info->call.address.value;
		record->call_number = info->call.number;
		record->call_architecture = info->call.architecture;
		break;
	default:
		record_poll(record, info);
	}
}

static struct lx_signalfd_siginfo record_of(const struct lx_siginfo *info)
{
	struct lx_signalfd_siginfo record = {
	        .number = info->number, .error = info->error, .code = info->code};
	if (info->code > LX_SI_USER && info->code < LX_SI_KERNEL) {
		record_cause(&record, info);
	} else if (info->code == LX_SI_TIMER) {
		record.timer_id = info->timer.id;
		record.overrun = info->timer.overrun;
		record_value(&record, info->timer.value);
	} else if (info->code == LX_SI_SIGIO) {
		record_poll(&record, info);
	} else {
		record_sender(&record, info);
		if (info->code < 0)
			record_value(&record, info->sender.value);
	}
	return record;
}

static long signalfd_read(struct file *file, struct io *io, UNUSED int64_t offset)
{
	struct signalfd *signalfd = file->data;
	if (io->remaining < sizeof(struct lx_signalfd_siginfo))
		return -EINVAL;
	signalfd->readers_know = false;
	TRY(subscribe(signalfd, io->task->process));

	long total = 0;
	struct lx_siginfo info;
	while (io->remaining >= sizeof(struct lx_signalfd_siginfo) &&
	       signal_take(io->task, signalfd->wanted, &info)) {
		const struct lx_signalfd_siginfo record = record_of(&info);
		if (io_put_all(io, &record, sizeof record) < 0)
			return total ? total : -EFAULT;
		total += sizeof record;
	}
	return total ? total : -EAGAIN;
}

static uint32_t signalfd_poll(struct file *file)
{
	struct signalfd *signalfd = file->data;
	signalfd->readers_know = false;
	const struct task *task = task_current();
	if (!task)
		return 0;
	if (subscribe(signalfd, task->process) < 0)
		return LX_POLLERR;
	return signals_pending_for(task) & signalfd->wanted ? LX_POLLIN : 0;
}

static void signalfd_describe(struct file *file, struct text *out)
{
	const struct signalfd *signalfd = file->data;
	text_printf(out, "sigmask:\t%016llx\n", (unsigned long long)signalfd->wanted);
}

static const struct file_operations signalfd_operations = {
        .traits = FILE_IGNORES_SEEK,
        .release = signalfd_release,
        .read = signalfd_read,
        .poll = signalfd_poll,
        .describe = signalfd_describe,
};

int signalfd_new(struct task *task, lx_sigset wanted, uint32_t flags, struct file **out)
{
	SCOPED struct signalfd *signalfd = memory_new(struct signalfd);
	if (!signalfd)
		return -ENOMEM;
	signalfd->wanted = wanted & ~SIGNALS_UNCATCHABLE;
	TRY(file_new_anonymous(task, "[signalfd]", &signalfd_operations, LX_O_RDWR | flags, signalfd, out));
	(*out)->wait_queue = &TAKE(signalfd)->readers;
	return 0;
}

int signalfd_set_mask(struct file *file, lx_sigset wanted)
{
	if (file->operations != &signalfd_operations)
		return -EINVAL;
	struct signalfd *signalfd = file->data;
	signalfd->wanted = wanted & ~SIGNALS_UNCATCHABLE;
	wait_queue_wake(&signalfd->readers, LX_POLL_READABLE);
	return 0;
}
