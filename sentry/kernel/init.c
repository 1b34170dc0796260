#include "sentry/kernel/init.h"

#include "base/fiber.h"
#include "base/memory.h"
#include "sentry/boot/host_facts.h"
#include "sentry/kernel/child.h"
#include "sentry/kernel/clone.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/kernel/session.h"
#include "sentry/security/cred.h"
#include "sentry/signal/delivery.h"
#include "sentry/vfs/fd_table.h"
#include "sentry/vfs/mount.h"

struct spawn {
	struct task *task;
	int (*start)(struct task *task, void *argument);
	void *argument;
};

static void init_main(void *argument)
{
	SCOPED struct init_setup *setup = argument;
	struct task *init = kernel.init;
	fiber_set_local(init);

	const struct child_query query = {
	        .options = LX_WEXITED | LX_WSTOPPED | LX_WCONTINUED | LX_WALL | LX_WNOHANG,
	};
	for (;;) {
		OWNED(child_report) report = {0};
		if (child_wait(init, &query, &report) < 0 || !report.process)
			IGNORE(wait_on(init, &init->process->child_events, WAIT_ANY_EVENT, DEADLINE_NEVER));
		else if (report.process->is_command)
			setup->command_changed(report.process, report.status);
	}
}

static void inherit_host_limits(struct task *init)
{
	struct lx_rlimit limits[LX_RLIMIT_COUNT];
	for (size_t i = 0; i < LX_RLIMIT_COUNT; i++) {
		const struct host_resource_limit *limit = &kernel.host->resource_limits[i];
		limits[i] = (struct lx_rlimit){.soft = limit->soft, .hard = limit->hard};
	}
	attributes_init(init, limits);
}

/* Gives a new task its namespaces, and makes their root its root and working folder. */
static int task_enter(struct task *task, struct namespace_set *namespaces)
{
	OWNED(path) root = mount_namespace_root(namespaces->mount);
	task->namespaces = namespace_set_ref(namespaces);
	TRY(fs_context_new(&root, 0, &task->fs));
	TRY(fd_table_new(&task->fds));
	TRY(process_new(&task->process));
	return signal_actions_new(NULL, &task->process->signals.actions);
}

int init_start(const struct init_setup *setup)
{
	SCOPED struct init_setup *kept = memory_new(struct init_setup);
	if (!kept)
		return -ENOMEM;
	*kept = *setup;

	OWNED(task) *init = NULL;
	TRY(task_new(&init));
	init->cred = cred_ref(setup->cred);
	task_set_name(init, "init");
	TRY(task_enter(init, setup->namespaces));
	TRY(fiber_new(init_main, kept, &init->fiber));
	TRY(pid_new(setup->namespaces->pid_for_children, NULL, 0, &init->pid));
	task_publish(init);
	inherit_host_limits(init);
	TRY(process_found_session(init->process));

	kept = NULL;
	init->limits = limit_group_of_sandbox();
	kernel.init = init;
	fiber_wake(init->fiber);
	return 0;
}

static void command_main(void *argument)
{
	const struct spawn spawn = *(struct spawn *)argument;
	memory_free(argument);
	fiber_set_local(spawn.task);
	const int code = spawn.start(spawn.task, spawn.argument);
	if (code != 0 || !spawn.task->thread)
		process_kill(spawn.task->process, LX_STATUS_EXITED(code));
	task_run(spawn.task);
}

static int session_enter(struct task *child, enum spawn_session session)
{
	struct process *process = child->process;
	process->pid = pid_ref(child->pid);
	if (session == SPAWN_AS_SESSION_LEADER)
		return process_found_session(process);
	if (session == SPAWN_IN_NEW_SESSION)
		return process_found_leaderless_session(process);
	return process_found_group(process, kernel.init->process->group->session);
}

int init_spawn(const struct spawn_request *request, struct process **out)
{
	OWNED(task) *child = NULL;
	TRY(task_new(&child));
	TRY(limit_group_admit(request->container->limits, kernel.init, child));
	struct cred *cred = NULL;
	TRY(cred_new(kernel.users, 0, 0, NULL, 0, &cred));
	child->cred = cred;
	task_set_name(child, kernel.init->name);
	TRY(task_enter(child, request->container->namespaces));

	SCOPED struct spawn *spawn = memory_new(struct spawn);
	if (!spawn)
		return -ENOMEM;
	*spawn = (struct spawn){.task = child, .start = request->start, .argument = request->argument};
	TRY(fiber_new(command_main, spawn, &child->fiber));
	TRY(pid_new(child->namespaces->pid_for_children, NULL, 0, &child->pid));
	TRY(session_enter(child, request->session));

	spawn = NULL;
	child->process->is_command = true;
	container_join(request->container, child->process);
	child_start(kernel.init, &(struct clone_request){.exit_signal = LX_SIGCHLD}, child);
	*out = process_ref(child->process);
	return 0;
}
