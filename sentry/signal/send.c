/* From a sender to a queue. Stopping, continuing and most deaths begin here, before any delivery. */
#include "sentry/kernel/job_control.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/security/cred.h"
#include "sentry/signal/delivery.h"

struct destination {
	struct process *process;
	struct task *task;    /* NULL for the process as a whole */
	bool is_from_outside; /* from the kernel, or from above the receiver's PID namespace */
	bool prefers_running; /* it is about processor time, so a task that uses some is to take it */
};

static struct task *destination_task(struct destination to)
{
	return to.task ? to.task : to.process->leader;
}

static struct signal_queue *destination_queue(struct destination to)
{
	return to.task ? &to.task->signals.pending : &to.process->signals.pending;
}

static bool is_ignored(struct destination to, int number)
{
	const struct task *task = destination_task(to);
	if ((task->signals.blocked & LX_SIGNAL_BIT(number)) || (task->tracee && number != LX_SIGKILL))
		return false;
	const enum signal_effect effect = signal_effect_on(to.process, number);
	if (to.process->signals.is_protected && effect != EFFECT_HANDLER)
		return !to.is_from_outside || !(SIGNALS_UNCATCHABLE & LX_SIGNAL_BIT(number));
	return effect == EFFECT_NONE;
}

/* Does what a signal does by being sent. Returns whether it is also to be queued. */
static bool take_effect(struct destination to, int number)
{
	struct process *process = to.process;
	if (!process->leader || process == kernel.init->process || (to.task && to.task->life == TASK_REAPED))
		return false;
	if (number == LX_SIGKILL) {
		if (!is_ignored(to, number))
			process_kill(process, LX_SIGKILL);
		return false;
	}
	if (process->is_exiting)
		return false;

	if (SIGNALS_STOPPING & LX_SIGNAL_BIT(number)) {
		process_discard_signals(process, LX_SIGNAL_BIT(LX_SIGCONT));
	} else if (number == LX_SIGCONT) {
		process_discard_signals(process, SIGNALS_STOPPING);
		process_continue(process);
	}
	return !is_ignored(to, number);
}

static bool runs_and_wants(const struct task *task, int number)
{
	const bool runs = task->activity == TASK_IN_WORKLOAD || task->activity == TASK_IN_KERNEL;
	return runs && task_wants_signal(task, number);
}

/* They take turns, since a profiler counts each signal against the thread that gets it. */
static struct task *find_running_taker(struct process *process, int number)
{
	uint32_t count = 0;
	struct task *task;
	PROCESS_FOR_EACH_TASK (task, process)
		count += runs_and_wants(task, number);
	if (count == 0)
		return NULL;

	uint32_t turn = process->signals.running_turn++ % count;
	PROCESS_FOR_EACH_TASK (task, process) {
		if (runs_and_wants(task, number) && turn-- == 0)
			break;
	}
	return task;
}

static struct task *find_taker(struct destination to, int number)
{
	if (to.task)
		return task_wants_signal(to.task, number) ? to.task : NULL;
	struct task *running = to.prefers_running ? find_running_taker(to.process, number) : NULL;
	if (running)
		return running;

	/* A task that is chosen already may be unable to move, as in vfork. */
	struct task *busy = NULL;
	struct task *task;
	PROCESS_FOR_EACH_TASK (task, to.process) {
		if (!task_wants_signal(task, number))
			continue;
		if (!task->signals.is_chosen)
			return task;
		busy = busy ? busy : task;
	}
	return busy;
}

static void announce(struct destination to, int number)
{
	struct process *process = to.process;
	wait_queue_wake(&process->signals.arrivals, WAIT_ANY_EVENT);
	struct task *taker = find_taker(to, number);
	if (!taker)
		return;
	const bool is_fatal = signal_effect_on(process, number) == EFFECT_TERMINATE && !taker->tracee &&
	                      !process->signals.is_protected &&
	                      !(taker->signals.blocked & LX_SIGNAL_BIT(number));
	if (is_fatal)
		process_kill(process, number);
	else
		task_choose_for_signals(taker);
}

static int send_to(struct destination to, const struct lx_siginfo *info)
{
	const int number = info->number;
	if (!take_effect(to, number))
		return 0;
	struct signal_queue *queue = destination_queue(to);
	if (number < LX_SIGRTMIN && (queue->set & LX_SIGNAL_BIT(number)))
		return 0;
	TRY(signal_queue_add(queue, destination_task(to), info));
	announce(to, number);
	return 0;
}

int signal_send_task(struct task *task, const struct lx_siginfo *info)
{
	return send_to((struct destination){task->process, task, .is_from_outside = true}, info);
}

int signal_send_process(struct process *process, const struct lx_siginfo *info)
{
	return send_to((struct destination){process, .is_from_outside = true}, info);
}

bool signal_send_queued(struct process *process, struct task *task, struct queued_signal *entry)
{
	const struct destination to = {process, task, .prefers_running = entry->is_for_cpu_time};
	if (!take_effect(to, entry->info.number))
		return false;
	signal_queue_add_entry(destination_queue(to), entry);
	announce(to, entry->info.number);
	return true;
}

void signal_task(struct task *task, int number)
{
	IGNORE(signal_send_task(task, &(struct lx_siginfo){.number = number, .code = LX_SI_KERNEL}));
}

void signal_process(struct process *process, int number)
{
	IGNORE(signal_send_process(process, &(struct lx_siginfo){.number = number, .code = LX_SI_KERNEL}));
}

void signal_for_cpu_time(struct process *process, int number)
{
	const struct destination to = {process, .is_from_outside = true, .prefers_running = true};
	IGNORE(send_to(to, &(struct lx_siginfo){.number = number, .code = LX_SI_KERNEL}));
}

void signal_group(struct process_group *group, int number)
{
	if (!group)
		return;
	struct process *member;
	GROUP_FOR_EACH_PROCESS (member, group) {
		member->signals.broadcast_count++;
		signal_process(member, number);
	}
}

struct lx_siginfo signal_info_from(const struct task *sender, const struct task *receiver, int number,
                                   int code)
{
	struct lx_siginfo info = {.number = number, .code = code};
	info.sender.pid = process_id(receiver, sender->process);
	info.sender.uid = cred_show_user(receiver->cred, sender->cred->user.real);
	return info;
}

void signal_self(struct task *task, int number)
{
	const struct lx_siginfo info = signal_info_from(task, task, number, LX_SI_USER);
	IGNORE(signal_send_task(task, &info));
}

void signal_force(struct task *task, const struct lx_siginfo *info)
{
	struct process_signals *signals = &task->process->signals;
	struct lx_sigaction *action = &signals->actions->of[info->number];
	if (signal_is_blocked_or_ignored(task, info->number)) {
		action->handler = LX_SIG_DFL;
		signal_mask_set(task, task->signals.blocked & ~LX_SIGNAL_BIT(info->number));
	}
	if (action->handler == LX_SIG_DFL && !task->tracee)
		signals->is_protected = false;
	IGNORE(signal_send_task(task, info));
}

/* Signals from the workload */

bool signal_is_permitted(const struct task *sender, const struct task *target, int number)
{
	if (sender->process == target->process || cred_may_signal(sender->cred, target->cred))
		return true;
	const struct process_group *group = target->process->group;
	return number == LX_SIGCONT && group && group->session == sender->process->group->session;
}

static int request_send_one(const struct signal_request *request, struct task *target, bool is_for_process)
{
	struct lx_siginfo info = request->info;
	if (info.number != 0 && !signal_is_valid(info.number))
		return -EINVAL;
	if (!signal_is_permitted(request->sender, target, info.number))
		return -EPERM;
	if (info.number == 0)
		return 0;

	const bool is_from_outside = task_id(target, request->sender) == 0;
	if (request->names_sender)
		info = signal_info_from(request->sender, target, info.number, info.code);
	else if (is_from_outside && info.code == LX_SI_QUEUE)
		info.sender.pid = 0;
	return send_to((struct destination){target->process, is_for_process ? NULL : target,
	                                    .is_from_outside = is_from_outside},
	               &info);
}

static int request_broadcast_one(const struct signal_request *request, struct process *process)
{
	const int result = request_send_one(request, process->leader, true);
	if (result == 0 && request->info.number != 0)
		process->signals.broadcast_count++;
	return result;
}

/* Succeeds if it does for any member. */
static int request_send_group(const struct signal_request *request, const struct process_group *group)
{
	int result = -ESRCH;
	struct process *member;
	GROUP_FOR_EACH_PROCESS (member, group) {
		const int member_result = request_broadcast_one(request, member);
		if (result != 0)
			result = member_result;
	}
	return result;
}

static int request_send_everyone(const struct signal_request *request)
{
	struct pid_namespace *namespace = task_pid_namespace(request->sender);
	int result = -ESRCH;
	struct pid *pid;
	PID_FOR_EACH (pid, namespace) {
		if (!pid->process || pid->process == namespace->init ||
		    pid->process == request->sender->process)
			continue;
		const int process_result = request_broadcast_one(request, pid->process);
		if (process_result != -EPERM)
			result = process_result;
		else if (result == -ESRCH)
			result = 0;
	}
	return result;
}

int signal_request_send(const struct signal_request *request, enum signal_scope scope, const struct pid *pid)
{
	if (scope == SCOPE_EVERYONE)
		return request_send_everyone(request);
	if (scope == SCOPE_GROUP)
		return pid && pid->group ? request_send_group(request, pid->group) : -ESRCH;
	return pid && pid->task ? request_send_one(request, pid->task, scope == SCOPE_PROCESS) : -ESRCH;
}
