/* The controlling terminal of a session, its foreground group, and hanging up. */
#include "abi/poll.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/security/cred.h"
#include "sentry/signal/signal.h"
#include "sentry/tty/internal.h"

static struct session *task_session(const struct task *task)
{
	return task->process->group->session;
}

struct tty *tty_controlling(const struct task *task)
{
	struct tty *tty = task_session(task)->tty;
	return tty && !tty->session_hung_up && !task->process->has_left_terminal ? tty : NULL;
}

static bool is_controlled_by(const struct task *task, const struct tty *tty)
{
	const struct tty *own = tty_controlling(task);
	return own && own == tty;
}

struct process_group *tty_foreground_group(const struct tty *tty)
{
	return tty->foreground ? tty->foreground->group : NULL;
}

void tty_signal(struct tty *tty, int signal_number)
{
	if (!tty->session_hung_up)
		signal_group(tty_foreground_group(tty), signal_number);
}

/* Drops the session's reference, which may be the last. */
static void tty_detach(struct tty *tty)
{
	tty->session->session->tty = NULL;
	pid_unref(TAKE(tty->session));
	pid_unref(TAKE(tty->foreground));
	tty->session_hung_up = false;
	tty_unref(tty);
}

void tty_attach(struct tty *tty, struct task *task)
{
	struct session *session = task_session(task);
	struct tty *held = tty_ref(tty);
	tty_disown(tty);
	if (session->tty)
		tty_detach(session->tty);
	session->tty = held;
	held->session = pid_ref(session->pid);
	held->foreground = pid_ref(task->process->group->pid);
	task->process->has_left_terminal = false;
}

void tty_disown(struct tty *tty)
{
	if (tty->session)
		tty_detach(tty);
}

static bool tty_controls_a_session(const struct tty *tty)
{
	return tty->session && !tty->session_hung_up;
}

void tty_attach_if_free(struct tty *tty, struct task *task)
{
	if (process_leads_session(task->process) && !tty_controlling(task) && !tty_controls_a_session(tty))
		tty_attach(tty, task);
}

int tty_take_control(struct task *task, struct tty *tty, bool steal)
{
	if (!process_leads_session(task->process))
		return -EPERM;
	if (tty_controlling(task))
		return is_controlled_by(task, tty) ? 0 : -EPERM;
	if (tty_controls_a_session(tty) && !(steal && cred_capable(task->cred, LX_CAP_SYS_ADMIN)))
		return -EPERM;
	tty_attach(tty, task);
	return 0;
}

void tty_hang_up(struct tty *tty)
{
	tty->hang_ups++;
	struct process *leader = tty_controls_a_session(tty) ? tty->session->process : NULL;
	tty->session_hung_up = tty->session;
	if (leader) {
		signal_process(leader, LX_SIGHUP);
		signal_process(leader, LX_SIGCONT);
	}
	tty_wake(tty, LX_POLL_READABLE | LX_POLL_WRITABLE | LX_POLLERR | LX_POLLHUP);
}

void tty_session_leader_exit(struct session *session)
{
	struct tty *tty = session->tty;
	if (!tty)
		return;
	signal_group(tty_foreground_group(tty), LX_SIGHUP);
	if (tty->session_hung_up)
		signal_group(tty_foreground_group(tty), LX_SIGCONT);
	else if (!tty->driver->is_pseudo)
		tty_hang_up(tty);
	tty_detach(tty);
}

int tty_give_up_control(struct task *task, struct tty *tty)
{
	if (!is_controlled_by(task, tty))
		return -ENOTTY;
	if (!process_leads_session(task->process)) {
		task->process->has_left_terminal = true;
		return 0;
	}
	tty_signal(tty, LX_SIGHUP);
	tty_signal(tty, LX_SIGCONT);
	tty_detach(tty);
	return 0;
}

bool tty_is_in_background(const struct task *task, const struct tty *tty)
{
	return is_controlled_by(task, tty) && tty->foreground != task->process->group->pid;
}

int tty_check_foreground(struct task *task, struct tty *tty, int signal_number)
{
	if (!tty_is_in_background(task, tty))
		return 0;
	if (signal_is_blocked_or_ignored(task, signal_number))
		return signal_number == LX_SIGTTIN ? -EIO : 0;
	if (process_group_is_orphaned(task->process->group))
		return -EIO;
	signal_group(task->process->group, signal_number);
	return -ERESTARTSYS;
}

int tty_set_foreground(struct task *task, struct tty *tty, int32_t group_id_number)
{
	if (group_id_number < 0)
		return -EINVAL;
	if (!is_controlled_by(task, tty))
		return -ENOTTY;
	/* A process may be named before it has made its group. */
	struct pid *pid = pid_find(task_pid_namespace(task), group_id_number);
	if (!pid)
		return -ESRCH;
	const struct process_group *group = pid->group  ? pid->group
	                                    : pid->task ? pid->task->process->group
	                                                : NULL;
	if (!group || group->session != task_session(task))
		return -EPERM;
	struct pid *previous = tty->foreground;
	tty->foreground = pid_ref(pid);
	pid_unref(previous);
	return 0;
}
