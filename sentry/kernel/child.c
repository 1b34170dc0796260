#include "sentry/kernel/child.h"

#include "abi/process.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/kernel/tracee.h"
#include "sentry/security/cred.h"
#include "sentry/signal/signal.h"
#include "sentry/time/clock.h"

struct lx_siginfo child_info(const struct task *viewer, const struct task *child, int code, int status)
{
	struct lx_siginfo info = {.number = LX_SIGCHLD, .code = code};
	info.child.pid = task_id(viewer, child);
	info.child.uid = cred_show_user(viewer->cred, child->cred->user.real);
	info.child.status = status;
	return info;
}

static int zombie_status(const struct task *zombie)
{
	return zombie->process->is_exiting ? zombie->process->exit_status : zombie->exit_status;
}

static struct lx_siginfo zombie_info(const struct task *viewer, const struct task *zombie)
{
	const int status = zombie_status(zombie);
	if (!LX_STATUS_SIGNAL(status))
		return child_info(viewer, zombie, LX_CLD_EXITED, LX_STATUS_CODE(status));
	const int code = status & LX_STATUS_DUMPED ? LX_CLD_DUMPED : LX_CLD_KILLED;
	return child_info(viewer, zombie, code, LX_STATUS_SIGNAL(status));
}

static const struct lx_sigaction *child_action(const struct process *observer)
{
	return &observer->signals.actions->of[LX_SIGCHLD];
}

void child_notify(struct process *observer, const struct task *child, int code, int signal_number)
{
	wait_queue_wake(&observer->child_events, WAIT_ANY_EVENT);
	const struct lx_sigaction *action = child_action(observer);
	if (action->handler == LX_SIG_IGN || (action->flags & LX_SA_NOCLDSTOP))
		return;
	const struct lx_siginfo info = child_info(observer->leader, child, code, signal_number);
	IGNORE(signal_send_process(observer, &info));
}

void child_notify_parent(struct process *child, int code, int signal_number)
{
	process_list_as_changed(child);
	child_notify(child->parent, child->leader, code, signal_number);
}

static int exit_signal_for(const struct process *observer, const struct task *child)
{
	const struct process *process = child->process;
	if (observer != process->parent || child != process->leader)
		return LX_SIGCHLD;
	/* A parent that has become another program never asked for an unusual signal. */
	if (process->exit_signal && process->parent_serial != observer->program_serial)
		return LX_SIGCHLD;
	return signal_is_valid(process->exit_signal) ? process->exit_signal : 0;
}

bool child_notify_exit(struct process *observer, const struct task *child)
{
	wait_queue_wake(&observer->child_events, WAIT_ANY_EVENT);
	struct lx_siginfo info = zombie_info(observer->leader, child);
	info.number = exit_signal_for(observer, child);

	const struct lx_sigaction *action = child_action(observer);
	const bool action_applies = info.number == LX_SIGCHLD && !child->tracee;
	if (action_applies && action->handler == LX_SIG_IGN)
		return true;
	if (info.number) {
		const struct cpu_time used = child->process->attributes.exited_threads.cpu;
		info.child.user_ticks = used.user_ns / NS_PER_TICK;
		info.child.system_ticks = used.system_ns / NS_PER_TICK;
		IGNORE(signal_send_process(observer, &info));
	}
	return action_applies && (action->flags & LX_SA_NOCLDWAIT);
}

/* Waiting */

struct search {
	struct task *task;
	const struct child_query *query;
	bool has_match; /* some child may yet have something to report */
	struct child_report *report;
};

void child_report_cleanup(struct child_report *report)
{
	process_cleanup(&report->process);
}

static bool query_selects(const struct child_query *query, const struct task *child)
{
	if (query->selector == CHILD_BY_PID)
		return child->pid == query->pid;
	return query->selector == CHILD_ANY || child->process->group->pid == query->pid;
}

static bool child_matches(const struct search *search, const struct process *child)
{
	const uint32_t options = search->query->options;
	const bool is_clone = child->exit_signal != LX_SIGCHLD;
	if (!(options & LX_WALL) && is_clone != !!(options & LX_WCLONE))
		return false;
	if ((options & LX_WNOTHREAD) && child->parent_task != search->task)
		return false;
	return query_selects(search->query, child->leader);
}

static bool search_consumes(const struct search *search)
{
	return !(search->query->options & LX_WNOWAIT);
}

static void report(struct search *search, const struct task *child, struct lx_siginfo info, int status)
{
	*search->report = (struct child_report){process_ref(child->process), info, status};
}

static void collect_zombie(struct search *search, struct task *zombie)
{
	report(search, zombie, zombie_info(search->task, zombie), zombie_status(zombie));
	if (!search_consumes(search))
		return;

	struct process *process = zombie->process;
	if (zombie == process->leader && process->parent == search->task->process) {
		usage_add_child(process->parent, process);
		task_reap(zombie);
	} else {
		/* The tracer has seen it, so it is the parent's turn. */
		tracee_free(zombie->tracee);
		task_announce_exit(zombie);
	}
}

static void examine_child(struct search *search, struct process *child)
{
	if (!child_matches(search, child))
		return;
	struct task *leader = child->leader;
	const uint32_t options = search->query->options;
	const bool is_zombie = process_is_zombie(child);
	search->has_match |= !is_zombie || (options & LX_WEXITED);

	if (is_zombie) {
		if ((options & LX_WEXITED) && !leader->tracee)
			collect_zombie(search, leader);
	} else if (child->stop_unreported && (options & LX_WSTOPPED)) {
		if (leader->tracee && leader->tracee->tracer->process == child->parent)
			return;
		const int number = child->stop_signal;
		report(search, leader, child_info(search->task, leader, LX_CLD_STOPPED, number),
		       LX_STATUS_STOPPED(number));
		child->stop_unreported = !search_consumes(search);
	} else if (child->continue_unreported && (options & LX_WCONTINUED)) {
		report(search, leader, child_info(search->task, leader, LX_CLD_CONTINUED, LX_SIGCONT),
		       LX_STATUS_CONTINUED);
		child->continue_unreported = !search_consumes(search);
	}
}

static void examine_tracee(struct search *search, const struct tracee *tracee)
{
	struct task *child = tracee->task;
	const uint32_t options = search->query->options;
	if (!query_selects(search->query, child) ||
	    ((options & LX_WNOTHREAD) && tracee->tracer != search->task))
		return;
	search->has_match = true;

	struct trace_stop *stop = tracee_current_stop(tracee);
	if (stop && !stop->is_reported) {
		report(search, child, child_info(search->task, child, LX_CLD_TRAPPED, stop->code),
		       LX_STATUS_STOPPED(stop->code));
		if (search_consumes(search)) {
			stop->is_reported = true;
			stop->resume_signal = 0;
		}
	} else if (child->life == TASK_ZOMBIE && (options & LX_WEXITED)) {
		if (child != child->process->leader || process_is_zombie(child->process))
			collect_zombie(search, child);
	}
}

static void search_one(struct search *search)
{
	const struct process *parent = search->task->process;
	const struct task *child = search->query->pid ? search->query->pid->task : NULL;
	if (child && child->tracee && child->tracee->tracer->process == parent)
		examine_tracee(search, child->tracee);
	if (child && !search->report->process && child == child->process->leader &&
	    child->process->parent == parent)
		examine_child(search, child->process);
}

static void search_all(struct search *search)
{
	struct process *parent = search->task->process;
	struct process *child;
	struct process *next;
	TAILQ_FOREACH_SAFE (child, &parent->changed_children, changed_link, next) {
		if (!process_is_zombie(child) && !child->stop_unreported && !child->continue_unreported)
			process_unlist_as_changed(child);
		else
			examine_child(search, child);
		if (search->report->process)
			return;
	}

	const struct tracee *tracee;
	LIST_FOREACH (tracee, &parent->tracees, link) {
		examine_tracee(search, tracee);
		if (search->report->process)
			return;
	}

	TAILQ_FOREACH (child, &parent->children, sibling_link) {
		if (search->has_match)
			return;
		search->has_match = !process_is_zombie(child) && child_matches(search, child);
	}
}

int child_wait(struct task *task, const struct child_query *query, struct child_report *out)
{
	for (;;) {
		struct search search = {.task = task, .query = query, .report = out};
		if (query->selector == CHILD_BY_PID)
			search_one(&search);
		else
			search_all(&search);

		if (out->process)
			return 0;
		if (!search.has_match)
			return -ECHILD;
		if (query->options & LX_WNOHANG)
			return 0;
		TRY(wait_on(task, &task->process->child_events, WAIT_ANY_EVENT, DEADLINE_NEVER));
	}
}
