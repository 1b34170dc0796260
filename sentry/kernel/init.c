#include "sentry/kernel/init.h"

#include "base/fiber.h"
#include "base/memory.h"
#include "sentry/boot/host_facts.h"
#include "sentry/kernel/child.h"
#include "sentry/kernel/clone.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/kernel/session.h"
#include "sentry/signal/delivery.h"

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
	setup->boot(init, setup->argument);

	const struct child_query query = {
	        .options = LX_WEXITED | LX_WSTOPPED | LX_WCONTINUED | LX_WALL | LX_WNOHANG,
	};
	for (;;) {
		OWNED(child_report) report = {0};
		if (child_wait(init, &query, &report) < 0 || !report.process)
			IGNORE(wait_on(init, &init->process->child_events, WAIT_ANY_EVENT, DEADLINE_NEVER));
		else if (report.process->is_command)
			setup->command_changed(report.process, report.status, setup->argument);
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

int init_start(const struct init_setup *setup)
{
	SCOPED struct init_setup *kept = memory_new(struct init_setup);
	if (!kept)
		return -ENOMEM;
	*kept = *setup;

	OWNED(task) *init = NULL;
	TRY(task_new(&init));
	init->cred = setup->cred;
	init->namespaces = setup->namespaces;
	init->fs = setup->fs;
	init->fds = setup->fds;
	task_set_name(init, "init");
	TRY(process_new(&init->process));
	TRY(signal_actions_new(NULL, &init->process->signals.actions));
	TRY(fiber_new(init_main, kept, &init->fiber));
	TRY(pid_new(setup->namespaces->pid_for_children, NULL, 0, &init->pid));
	task_publish(init);
	inherit_host_limits(init);
	TRY(process_found_session(init->process));

	kept = NULL;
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

int init_spawn(int (*start)(struct task *task, void *argument), void *argument, struct process **out)
{
	struct task *init = kernel.init;
	const struct clone_request request = {.exit_signal = LX_SIGCHLD};
	OWNED(task) *child = NULL;
	TRY(child_prepare(init, &request, &child));

	SCOPED struct spawn *spawn = memory_new(struct spawn);
	if (!spawn)
		return -ENOMEM;
	*spawn = (struct spawn){.task = child, .start = start, .argument = argument};
	TRY(fiber_new(command_main, spawn, &child->fiber));
	TRY(pid_new(task_pid_namespace(init), NULL, 0, &child->pid));
	struct process *process = child->process;
	process->pid = pid_ref(child->pid);
	TRY(process_found_group(process, init->process->group->session));

	spawn = NULL;
	process->is_command = true;
	child_start(init, &request, child);
	*out = process_ref(process);
	return 0;
}
