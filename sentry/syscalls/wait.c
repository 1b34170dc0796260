/* Waiting for children. */
#include "abi/process.h"
#include "sentry/kernel/child.h"
#include "sentry/kernel/pidfd.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

#define WAIT4_OPTIONS (LX_WNOHANG | LX_WSTOPPED | LX_WCONTINUED | LX_WNOTHREAD | LX_WCLONE | LX_WALL)
#define WAITID_OPTIONS (WAIT4_OPTIONS | LX_WEXITED | LX_WNOWAIT)
/* waitid fills a siginfo up to its status, and leaves the rest alone. */
#define WAITID_INFO_BYTES (offsetof(struct lx_siginfo, child.status) + sizeof(int32_t))

static int wait_holding_pid(struct task *task, const struct child_query *query, struct child_report *out)
{
	struct pid *held = query->pid ? pid_ref(query->pid) : NULL;
	const int result = child_wait(task, query, out);
	pid_cleanup(&held);
	return result;
}

/* Group 0 is the caller's own. */
static struct child_query query_for(struct task *task, enum child_selector selector, int32_t id,
                                    uint32_t options)
{
	struct pid *pid = id ? pid_find(task_pid_namespace(task), id) : task->process->group->pid;
	return (struct child_query){.selector = selector, .pid = pid, .options = options};
}

static int usage_copy_out(struct task *task, guest_addr usage_addr, const struct child_report *report)
{
	if (!usage_addr.value || !report->process)
		return 0;
	usage_await(task, report->process);
	const struct lx_rusage usage = process_rusage_with_children(report->process);
	return copy_out(task, usage_addr, &usage, sizeof usage);
}

long sys_wait4(struct task *task, int32_t id, guest_addr status_addr, uint32_t options, guest_addr usage_addr)
{
	if (options & ~WAIT4_OPTIONS)
		return -EINVAL;
	if (id == INT32_MIN)
		return -ESRCH;
	const enum child_selector selector = id > 0 ? CHILD_BY_PID : id == -1 ? CHILD_ANY : CHILD_BY_GROUP;
	const struct child_query query = query_for(task, selector, id < 0 ? -id : id, options | LX_WEXITED);

	OWNED(child_report) report = {0};
	TRY(wait_holding_pid(task, &query, &report));
	if (report.process && status_addr.value)
		TRY(copy_out(task, status_addr, &report.status, sizeof report.status));
	TRY(usage_copy_out(task, usage_addr, &report));
	return report.info.child.pid;
}

static int wait_by_pidfd(struct task *task, int32_t fd, uint32_t options, struct child_report *out)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	const bool is_nonblocking = file->flags & LX_O_NONBLOCK;
	const struct child_query query = {
	        .selector = CHILD_BY_PID,
	        .pid = pidfd_pid(file),
	        .options = options | (is_nonblocking ? LX_WNOHANG : 0),
	};
	if (!query.pid)
		return -EBADF;
	TRY(child_wait(task, &query, out));
	return out->process || (options & LX_WNOHANG) ? 0 : -EAGAIN;
}

static int wait_by_id(struct task *task, int32_t id_type, int32_t id, uint32_t options,
                      struct child_report *out)
{
	if ((options & ~WAITID_OPTIONS) || !(options & (LX_WEXITED | LX_WSTOPPED | LX_WCONTINUED)))
		return -EINVAL;
	if (id_type == LX_P_PIDFD && id >= 0)
		return wait_by_pidfd(task, id, options, out);

	struct child_query query = {.selector = CHILD_ANY, .options = options};
	if (id_type == LX_P_PID && id > 0)
		query = query_for(task, CHILD_BY_PID, id, options);
	else if (id_type == LX_P_PGID && id >= 0)
		query = query_for(task, CHILD_BY_GROUP, id, options);
	else if (id_type != LX_P_ALL)
		return -EINVAL;
	return wait_holding_pid(task, &query, out);
}

long sys_waitid(struct task *task, int32_t id_type, int32_t id, guest_addr info_addr, uint32_t options,
                guest_addr usage_addr)
{
	OWNED(child_report) report = {0};
	const int result = wait_by_id(task, id_type, id, options, &report);
	TRY(usage_copy_out(task, usage_addr, &report));
	if (info_addr.value)
		TRY(copy_out(task, info_addr, &report.info, WAITID_INFO_BYTES));
	return result;
}
