#include "sentry/kernel/exec.h"

#include <sys/stat.h>

#include "abi/mount.h"
#include "sentry/fs/gofer/report.h"
#include "sentry/kernel/lifecycle.h"
#include "sentry/kernel/tracee.h"
#include "sentry/kernel/x86_64/calls.h"
#include "sentry/loader/program.h"
#include "sentry/mm/mm.h"
#include "sentry/security/cred.h"
#include "sentry/signal/delivery.h"
#include "sentry/vfs/fd_table.h"
#include "sentry/vfs/mount.h"

static void loaded_program_cleanup(struct loaded_program *loaded)
{
	if (loaded->thread)
		platform_thread_free(loaded->thread);
	mm_cleanup(&loaded->mm);
}

/* Whether another process could steer the new program, which then must gain no privilege. */
static bool is_open_to_others(const struct task *task)
{
	/* With this goes the right to filter its syscalls. A sibling can impose both while exec blocks. */
	if (task->attributes.no_new_privs)
		return true;

	const struct tracee *tracee = task->tracee;
	if (tracee && !cred_capable_in(tracee->cred, task->cred->user_namespace, LX_CAP_SYS_PTRACE))
		return true;
	uint32_t own_users = 0;
	const struct task *sibling;
	PROCESS_FOR_EACH_TASK (sibling, task->process)
		own_users += sibling->fs == task->fs;
	return task->fs->references > own_users;
}

static bool gains_capabilities(const struct cred *before, const struct cred *after)
{
	return after->capabilities.permitted & ~before->capabilities.permitted;
}

static struct exec_privilege privilege_of(const struct task *task, const struct file *file)
{
	const struct inode_attributes *attributes = &file->inode->attributes;
	const uint32_t ignored = file->path.mount->flags & LX_MS_NOSUID ? S_ISUID | S_ISGID : 0;
	return (struct exec_privilege){
	        .mode = attributes->mode & ~ignored,
	        .owner = attributes->user,
	        .group = attributes->group,
	        .unsafe = is_open_to_others(task),
	};
}

/* The task takes the id and the place of its leader's zombie, which is reaped under the task's old id. */
static void become_leader(struct task *task)
{
	struct process *process = task->process;
	struct task *former = process->leader;
	former->pid = task->pid;
	former->pid->task = former;
	task->pid = process->pid;
	task->pid->task = task;
	task->start_ns = former->start_ns;
	process->leader = task;
	task_reap(former);
}

static void switch_memory(struct task *task, struct loaded_program *loaded)
{
	if (task->thread) {
		usage_add_thread(task, platform_thread_cpu_time(task->thread));
		platform_thread_free(task->thread);
	}
	task_set_thread(task, TAKE(loaded->thread));
	mm_cleanup(&task->mm);
	task->mm = TAKE(loaded->mm);

	const int32_t syscall_number = registers_syscall(&task->registers);
	task->registers = loaded->registers;
	registers_set_syscall(&task->registers, syscall_number);
}

/* Blocks. Past the point of no return. */
static int shed_old_program(struct task *task)
{
	TRY(task_end_siblings(task, 0));
	task_leave_memory(task);
	if (task != task->process->leader)
		become_leader(task);
	TRY(fd_table_unshare(task));
	fd_table_close_on_exec(task->fds);
	return signals_reset_for_exec(task);
}

/* The id is the one in the root PID namespace, and the path the one from the container's own root. */
static int program_report(const struct task *task, const struct program *program)
{
	OWNED(path) root = mount_namespace_root(task->namespaces->mount);
	OWNED(text) path = {0};
	path_print(&path, &program_file(program)->path, &root);
	TRY(text_status(&path));
	const struct text *arguments = &program->arguments.packed;
	return report_exec(task->process->pid->numbers[0].value, text_string(&path),
	                   bytes_of_text(arguments));
}

int task_execute_program(struct task *task, const struct program *program)
{
	const struct exec_privilege privilege = privilege_of(task, program_file(program));
	OWNED(cred) *cred = NULL;
	bool is_secure = false;
	TRY(cred_for_exec(task, &privilege, &cred, &is_secure));
	OWNED(loaded_program) loaded = {0};
	TRY(program_load(task, program, cred, is_secure, &loaded));
	/* A tracer may attach at any blocking point. Until the old program is shed, exec can start over. */
	const bool relies_on_privacy =
	        !privilege.unsafe && (is_secure || gains_capabilities(task->cred, cred));
	if (relies_on_privacy && is_open_to_others(task))
		return -ERESTARTNOINTR;
	if (reports_are_wanted())
		TRY(program_report(task, program));

	OWNED(pid) *former_pid = pid_ref(task->pid);
	int result = shed_old_program(task);
	if (result == 0 && relies_on_privacy && is_open_to_others(task))
		result = -EPERM;
	if (result < 0) {
		if (!task->killed)
			process_kill(task->process, LX_SIGSEGV);
		return result;
	}

	struct process *process = task->process;
	switch_memory(task, &loaded);
	attributes_exec(task, cred, is_secure);
	if (!program_is_readable(program))
		attributes_conceal_program(process, privilege.owner, privilege.group);
	task_set_name(task, program_name(program));
	task->restart = (struct restart_block){0};
	process->exit_signal = LX_SIGCHLD;
	process->has_executed = true;
	process->program_serial++;
	tracee_report_exec(task, former_pid);
	return 0;
}

int task_execute(struct task *task, const char *path, const char *const *arguments,
                 const char *const *environment)
{
	OWNED(program) *program = NULL;
	TRY(program_open_first(task, path, arguments, environment, &program));
	return task_execute_program(task, program);
}
