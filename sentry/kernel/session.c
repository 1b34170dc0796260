#include "sentry/kernel/session.h"

#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/signal/signal.h"
#include "sentry/tty/tty.h"

static void session_free(struct session *session)
{
	if (session->tty)
		tty_session_leader_exit(session);
	session->pid->session = NULL;
	pid_unlist_if_unused(session->pid);
	pid_unref(session->pid);
	memory_free(session);
}

static void group_free(struct process_group *group)
{
	LIST_REMOVE(group, session_link);
	group->pid->group = NULL;
	if (LIST_EMPTY(&group->session->groups))
		session_free(group->session);
	pid_unlist_if_unused(group->pid);
	pid_unref(group->pid);
	memory_free(group);
}

void process_leave_group(struct process *process)
{
	struct process_group *group = TAKE(process->group);
	if (!group)
		return;
	LIST_REMOVE(process, group_link);
	if (LIST_EMPTY(&group->members))
		group_free(group);
}

void process_join_group(struct process *process, struct process_group *group)
{
	if (process->group == group)
		return;
	process_leave_group(process);
	process->group = group;
	LIST_INSERT_HEAD(&group->members, process, group_link);
}

int process_found_group(struct process *process, struct session *session)
{
	struct process_group *group = memory_new(struct process_group);
	if (!group)
		return -ENOMEM;
	group->pid = pid_ref(process->pid);
	group->pid->group = group;
	group->session = session;
	LIST_INSERT_HEAD(&session->groups, group, session_link);
	process_join_group(process, group);
	return 0;
}

static int session_found(struct process *process, struct pid *pid)
{
	SCOPED struct session *session = memory_new(struct session);
	if (!session)
		return -ENOMEM;
	TRY(process_found_group(process, session));

	session->pid = pid_ref(pid);
	pid->session = TAKE(session);
	return 0;
}

int process_found_leaderless_session(struct process *process)
{
	OWNED(pid) *pid = NULL;
	TRY(pid_new(process->pid->numbers[process->pid->depth].namespace, NULL, 0, &pid));
	const int result = session_found(process, pid);
	pid_unlist_if_unused(pid);
	return result;
}

int process_found_session(struct process *process)
{
	if (process->pid->group || process->pid->session)
		return -EPERM;
	TRY(session_found(process, process->pid));
	process->has_left_terminal = false;
	return 0;
}

bool process_leads_session(const struct process *process)
{
	return process->group && process->group->session->pid == process->pid;
}

struct process_group *process_group_find(const struct task *viewer, int32_t id)
{
	const struct pid *pid = pid_find(task_pid_namespace(viewer), id);
	return pid ? pid->group : NULL;
}

static int check_may_move(const struct process *caller, const struct process *process)
{
	if (process->parent == caller) {
		if (process->group->session != caller->group->session)
			return -EPERM;
		if (process->has_executed)
			return -EACCES;
	} else if (process != caller) {
		return -ESRCH;
	}
	return process_leads_session(process) ? -EPERM : 0;
}

int process_set_group(struct task *task, int32_t process_number, int32_t group_number)
{
	if (group_number < 0 || (group_number == 0 && process_number < 0))
		return -EINVAL;
	const struct task *leader = process_number ? task_find(task, process_number) : task->process->leader;
	if (!leader)
		return -ESRCH;
	struct process *process = leader->process;
	if (leader != process->leader)
		return -EINVAL;
	TRY(check_may_move(task->process, process));

	struct session *session = process->group->session;
	const bool is_own = group_number == 0 || group_number == process_id(task, process);
	struct process_group *group = is_own ? process->pid->group : process_group_find(task, group_number);
	if (is_own && !group)
		return process_found_group(process, session);
	if (!group || group->session != session)
		return -EPERM;
	process_join_group(process, group);
	return 0;
}

bool process_anchors_group(const struct process *process)
{
	const struct process *parent = process->parent;
	/* Init stands in for the caller's shell, which controls the command's job but no orphan's. */
	if (parent == kernel.init->process)
		return process->is_command && !process_leads_session(process) &&
		       parent->group != process->group;
	return parent && parent->group != process->group && parent->group->session == process->group->session;
}

bool process_group_is_orphaned(const struct process_group *group)
{
	const struct process *member;
	GROUP_FOR_EACH_PROCESS (member, group) {
		if (member->active_task_count > 0 && process_anchors_group(member))
			return false;
	}
	return true;
}

static bool group_has_stopped_member(const struct process_group *group)
{
	const struct process *member;
	GROUP_FOR_EACH_PROCESS (member, group) {
		if (member->is_stopped)
			return true;
	}
	return false;
}

void process_group_hang_up_if_stranded(struct process_group *group)
{
	if (!process_group_is_orphaned(group) || !group_has_stopped_member(group))
		return;
	signal_group(group, LX_SIGHUP);
	signal_group(group, LX_SIGCONT);
}
