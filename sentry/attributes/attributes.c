#include "sentry/attributes/attributes.h"

#include <string.h>

#include "abi/personality.h"
#include "abi/prctl.h"
#include "base/math.h"
#include "sentry/attributes/limits.h"
#include "sentry/attributes/scheduling.h"
#include "sentry/attributes/usage.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/process.h"
#include "sentry/limits/report.h"
#include "sentry/security/cred.h"
#include "sentry/security/seccomp.h"
#include "sentry/time/process_timers.h"

#define DEFAULT_TIMER_SLACK_NS 50000
/* A privileged program does not inherit a larger stack limit, which would move its mappings. */
#define SECURE_STACK_LIMIT (8 * MIB)

void attributes_init(struct task *task, const struct lx_rlimit limits[LX_RLIMIT_COUNT])
{
	task->attributes.scheduling.affinity = cpu_mask_all();
	task->attributes.timer_slack_ns = task->attributes.default_timer_slack_ns = DEFAULT_TIMER_SLACK_NS;
	task->attributes.machine_check_policy = LX_PR_MCE_KILL_DEFAULT;

	struct process_attributes *process = &task->process->attributes;
	process->dumpable = true;
	process->memory_owner = user_namespace_ref(kernel.users);
	memcpy(process->limits, limits, sizeof process->limits);
	struct lx_rlimit *descriptors = &process->limits[LX_RLIMIT_NOFILE];
	*descriptors =
	        (struct lx_rlimit){MIN(descriptors->soft, LX_NR_OPEN), MIN(descriptors->hard, LX_NR_OPEN)};
}

static void process_attributes_fork(struct process *child, const struct process *parent)
{
	const struct process_attributes *from = &parent->attributes;
	memcpy(child->attributes.limits, from->limits, sizeof from->limits);
	child->attributes.dumpable = from->dumpable;
	child->attributes.memory_owner = user_namespace_ref(from->memory_owner);
	child->attributes.huge_pages_disabled = from->huge_pages_disabled;
	child->attributes.oom_score_adjustment = from->oom_score_adjustment;
	child->attributes.barrier_registrations = from->barrier_registrations;
	cpu_limit_apply(child);
}

void attributes_fork(struct task *child, const struct task *parent)
{
	const struct task_attributes *from = &parent->attributes;
	child->attributes = (struct task_attributes){
	        .scheduling = scheduling_for_child(&from->scheduling),
	        .memory_policy = from->memory_policy,
	        .personality = from->personality,
	        .no_new_privs = from->no_new_privs,
	        .timer_slack_ns = from->timer_slack_ns,
	        .default_timer_slack_ns = from->timer_slack_ns,
	        .machine_check_policy = from->machine_check_policy,
	        .seccomp_filter = seccomp_filter_ref(from->seccomp_filter),
	        .seccomp_mode = from->seccomp_mode,
	};
	if (child->process != parent->process)
		process_attributes_fork(child->process, parent->process);
}

void attributes_exec(struct task *task, const struct cred *cred, bool secure)
{
	struct process_attributes *process = &task->process->attributes;
	process->dumpable = !secure;
	process->barrier_registrations = 0;
	user_namespace_unref(process->memory_owner);
	process->memory_owner = user_namespace_ref(cred->user_namespace);
	if (secure || (cred->capabilities.permitted & ~task->cred->capabilities.permitted))
		task->attributes.personality &= ~LX_PER_CLEAR_ON_SETID;
	if (secure) {
		task->attributes.parent_death_signal = 0;
		process->limits[LX_RLIMIT_STACK].soft =
		        MIN(process->limits[LX_RLIMIT_STACK].soft, SECURE_STACK_LIMIT);
	}
	cred_commit(task, cred);
	posix_timers_delete_all(task->process);
}

/* Anyone can make a user namespace, so only capabilities that reach the file may reach its copy in memory. */
void attributes_conceal_program(struct process *process, uint32_t owner, uint32_t group)
{
	OWNED(user_namespace) *former = process->attributes.memory_owner;
	struct user_namespace *users = former;
	while (users->level > 0 && (id_from_kernel(users, ID_USER, owner) == ID_INVALID ||
	                            id_from_kernel(users, ID_GROUP, group) == ID_INVALID))
		users = users->namespace.owner;
	process->attributes.memory_owner = user_namespace_ref(users);
	process->attributes.dumpable = false;
}

void attributes_exit_task(struct task *task)
{
	const struct usage usage = task_usage(task);
	usage_add(&task->process->attributes.exited_threads, &usage);
	task->attributes.is_accounted = true;
	seccomp_filter_unref(TAKE(task->attributes.seccomp_filter));
}

void attributes_exit_process(struct process *process)
{
	limit_reports_deliver();
	interval_timer_cleanup(&process->attributes.cpu_limit);
	process_timers_free(process);
	if (process->attributes.memory_owner)
		user_namespace_unref(TAKE(process->attributes.memory_owner));
}
