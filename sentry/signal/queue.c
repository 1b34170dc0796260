/* Queues of pending signals, and the count for each user that RLIMIT_SIGPENDING bounds. */
#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/security/cred.h"
#include "sentry/security/user_account.h"
#include "sentry/signal/delivery.h"

#define SIGNALS_SYNCHRONOUS                                                                                  \
	(LX_SIGNAL_BIT(LX_SIGSEGV) | LX_SIGNAL_BIT(LX_SIGBUS) | LX_SIGNAL_BIT(LX_SIGILL) |                   \
	 LX_SIGNAL_BIT(LX_SIGTRAP) | LX_SIGNAL_BIT(LX_SIGFPE) | LX_SIGNAL_BIT(LX_SIGSYS))

uint64_t signals_queued_for_user(const struct task *task)
{
	const struct user_account *account = user_account_find(task->cred->user.real);
	return account ? account->queued_signals : 0;
}

static int entry_compare(const struct queued_signal *a, const struct queued_signal *b)
{
	return a->info.number != b->info.number ? COMPARE(a->info.number, b->info.number)
	                                        : COMPARE(a->arrival, b->arrival);
}

DEFINE_TREE(queued_signal_tree, queued_signal, number_link, entry_compare)

void signal_queue_init(struct signal_queue *queue)
{
	TAILQ_INIT(&queue->entries);
}

void signal_queue_add_entry(struct signal_queue *queue, struct queued_signal *entry)
{
	entry->arrival = ++queue->arrival_count;
	TAILQ_INSERT_TAIL(&queue->entries, entry, link);
	RB_INSERT(queued_signal_tree, &queue->by_number, entry);
	entry->queue = queue;
	queue->set |= LX_SIGNAL_BIT(entry->info.number);
}

static struct queued_signal *entry_new(const struct task *receiver, const struct lx_siginfo *info)
{
	const bool is_exempt = info->number < LX_SIGRTMIN && info->code >= 0;
	if (!is_exempt && signals_queued_for_user(receiver) >= task_limit(receiver, LX_RLIMIT_SIGPENDING))
		return NULL;
	SCOPED struct queued_signal *entry = memory_new(struct queued_signal);
	if (!entry)
		return NULL;
	entry->info = *info;
	entry->account = user_account_get(receiver->cred->user.real);
	if (!entry->account)
		return NULL;
	entry->account->queued_signals++;
	return TAKE(entry);
}

int signal_queue_add(struct signal_queue *queue, const struct task *receiver, const struct lx_siginfo *info)
{
	struct queued_signal *entry = entry_new(receiver, info);
	if (entry) {
		signal_queue_add_entry(queue, entry);
		return 0;
	}
	if (info->number >= LX_SIGRTMIN && info->code != LX_SI_USER)
		return -EAGAIN;
	/* kill(2) never fails for want of room: the signal arrives without its details. */
	queue->set |= LX_SIGNAL_BIT(info->number);
	return 0;
}

static struct queued_signal *first_entry_for(struct signal_queue *queue, int number)
{
	struct queued_signal before_all = {.info.number = number};
	struct queued_signal *entry = RB_NFIND(queued_signal_tree, &queue->by_number, &before_all);
	return entry && entry->info.number == number ? entry : NULL;
}

/* Leaves the queue's set alone. */
static void entry_remove(struct signal_queue *queue, struct queued_signal *entry)
{
	TAILQ_REMOVE(&queue->entries, entry, link);
	RB_REMOVE(queued_signal_tree, &queue->by_number, entry);
	entry->queue = NULL;
	if (entry->account) {
		entry->account->queued_signals--;
		user_account_unref(entry->account);
		memory_free(entry);
	}
}

static void update_set(struct signal_queue *queue, int number)
{
	if (!first_entry_for(queue, number))
		queue->set &= ~LX_SIGNAL_BIT(number);
}

void signal_cancel_queued(struct queued_signal *entry)
{
	struct signal_queue *queue = entry->queue;
	if (!queue)
		return;
	const int number = entry->info.number;
	entry_remove(queue, entry);
	update_set(queue, number);
}

bool signal_queue_take(struct signal_queue *queue, lx_sigset wanted, struct lx_siginfo *out)
{
	lx_sigset candidates = queue->set & wanted;
	if (!candidates)
		return false;
	/* A fault's frame must be the one that points at the faulting instruction. */
	if (candidates & SIGNALS_SYNCHRONOUS)
		candidates &= SIGNALS_SYNCHRONOUS;
	const int number = __builtin_ctzll(candidates) + 1;

	struct queued_signal *entry = first_entry_for(queue, number);
	struct queued_signal *embedded = entry && !entry->account ? entry : NULL;
	*out = entry ? entry->info : (struct lx_siginfo){.number = number, .code = LX_SI_USER};
	if (entry)
		entry_remove(queue, entry);
	update_set(queue, number);
	if (embedded && embedded->dequeued)
		embedded->dequeued(embedded, out);
	return true;
}

void signal_queue_discard(struct signal_queue *queue, lx_sigset unwanted)
{
	for (lx_sigset left = queue->set & unwanted; left; left &= left - 1) {
		const int number = __builtin_ctzll(left) + 1;
		for (struct queued_signal *entry; (entry = first_entry_for(queue, number));)
			entry_remove(queue, entry);
	}
	queue->set &= ~unwanted;
}
