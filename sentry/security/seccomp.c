#include "sentry/security/seccomp.h"

#include <string.h>

#include "abi/x86_64/machine.h"
#include "base/log.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/process.h"
#include "sentry/kernel/x86_64/calls.h"
#include "sentry/mm/copy.h"
#include "sentry/security/bpf.h"
#include "sentry/security/cred.h"
#include "sentry/signal/signal.h"
#include "syscall-table/handlers.h"

/* Linux's bound on the work for one syscall, and what it counts for each filter beyond its length. */
#define CHAIN_MAX_COST 32768
#define FILTER_BASE_COST 4
#define ERRNO_MAX 4095U

/* The two that only tune the host's auditing and mitigations have nothing to act on. */
#define FILTER_FLAGS                                                                                         \
	(LX_SECCOMP_FILTER_FLAG_TSYNC | LX_SECCOMP_FILTER_FLAG_TSYNC_ESRCH | LX_SECCOMP_FILTER_FLAG_LOG |    \
	 LX_SECCOMP_FILTER_FLAG_SPEC_ALLOW)

struct seccomp_filter {
	uint64_t references;
	struct seccomp_filter *previous; /* counted */
	uint32_t chain_length;
	uint32_t chain_cost;
	struct lx_bpf_instruction program[];
};

struct seccomp_filter *seccomp_filter_ref(struct seccomp_filter *filter)
{
	if (filter)
		filter->references++;
	return filter;
}

void seccomp_filter_unref(struct seccomp_filter *filter)
{
	while (filter && --filter->references == 0) {
		struct seccomp_filter *previous = filter->previous;
		memory_free(filter);
		filter = previous;
	}
}

DEFINE_OWNED(seccomp_filter, seccomp_filter_unref)

uint32_t seccomp_filter_count(const struct task *task)
{
	return task->attributes.seccomp_filter ? task->attributes.seccomp_filter->chain_length : 0;
}

int seccomp_set_strict(struct task *task)
{
	if (task->attributes.seccomp_mode == LX_SECCOMP_MODE_FILTER)
		return -EINVAL;
	task->attributes.seccomp_mode = LX_SECCOMP_MODE_STRICT;
	return 0;
}

/* Checks a new filter's program, and puts it on top of the task's. */
static int filter_complete(const struct task *task, struct seccomp_filter *filter, uint32_t length)
{
	TRY(bpf_check(filter->program, length));
	struct seccomp_filter *previous = task->attributes.seccomp_filter;
	filter->chain_cost = length + (previous ? previous->chain_cost + FILTER_BASE_COST : 0);
	if (filter->chain_cost > CHAIN_MAX_COST)
		return -ENOMEM;
	filter->chain_length = seccomp_filter_count(task) + 1;
	filter->previous = seccomp_filter_ref(previous);
	filter->references = 1;
	return 0;
}

static int filter_load(struct task *task, struct lx_bpf_program program, struct seccomp_filter **out)
{
	if (!program.instructions.value)
		return -EINVAL;
	const size_t size = program.length * sizeof(struct lx_bpf_instruction);
	SCOPED struct seccomp_filter *filter = memory_alloc(sizeof *filter + size);
	if (!filter)
		return -ENOMEM;
	TRY(copy_in(task, filter->program, program.instructions, size));
	TRY(filter_complete(task, filter, program.length));
	*out = TAKE(filter);
	return 0;
}

/* A thread can take on `filter` only if it loses none of its own by that. */
static bool can_follow(const struct task *thread, const struct seccomp_filter *filter)
{
	if (thread->attributes.seccomp_mode == LX_SECCOMP_MODE_STRICT)
		return false;
	while (filter && filter != thread->attributes.seccomp_filter)
		filter = filter->previous;
	return filter == thread->attributes.seccomp_filter;
}

static void filter_attach(struct task *thread, struct seccomp_filter *filter)
{
	seccomp_filter_unref(thread->attributes.seccomp_filter);
	thread->attributes.seccomp_filter = seccomp_filter_ref(filter);
	thread->attributes.seccomp_mode = LX_SECCOMP_MODE_FILTER;
}

int seccomp_impose(struct task *task, struct bytes program)
{
	const size_t length = program.length / sizeof(struct lx_bpf_instruction);
	if (length == 0 || length > LX_BPF_MAX_INSTRUCTIONS ||
	    program.length % sizeof(struct lx_bpf_instruction))
		return -EINVAL;
	SCOPED struct seccomp_filter *unchecked = memory_alloc(sizeof *unchecked + program.length);
	if (!unchecked)
		return -ENOMEM;
	memcpy(unchecked->program, program.data, program.length);
	TRY(filter_complete(task, unchecked, length));

	OWNED(seccomp_filter) *filter = TAKE(unchecked);
	filter_attach(task, filter);
	return 0;
}

static long filter_attach_to_process(struct task *task, struct seccomp_filter *filter, bool name_the_thread)
{
	struct task *thread;
	PROCESS_FOR_EACH_TASK (thread, task->process) {
		if (thread->life == TASK_ALIVE && !can_follow(thread, filter))
			return name_the_thread ? task_id(task, thread) : -ESRCH;
	}
	PROCESS_FOR_EACH_TASK (thread, task->process) {
		if (thread->life != TASK_ALIVE)
			continue;
		filter_attach(thread, filter);
		thread->attributes.no_new_privs |= task->attributes.no_new_privs;
	}
	return 0;
}

long seccomp_add_filter(struct task *task, uint32_t flags, guest_addr program_addr)
{
	if (flags & LX_SECCOMP_FILTER_FLAG_NEW_LISTENER)
		LOG_UNSUPPORTED("seccomp with a listener");
	if (flags & ~FILTER_FLAGS)
		return -EINVAL;
	struct lx_bpf_program program;
	TRY(copy_in(task, &program, program_addr, sizeof program));
	if (program.length == 0 || program.length > LX_BPF_MAX_INSTRUCTIONS)
		return -EINVAL;
	if (!task->attributes.no_new_privs &&
	    !cred_capable_in(task->cred, task->cred->user_namespace, LX_CAP_SYS_ADMIN))
		return -EACCES;

	OWNED(seccomp_filter) *filter = NULL;
	TRY(filter_load(task, program, &filter));
	if (flags & LX_SECCOMP_FILTER_FLAG_TSYNC)
		return filter_attach_to_process(task, filter, !(flags & LX_SECCOMP_FILTER_FLAG_TSYNC_ESRCH));
	filter_attach(task, filter);
	return 0;
}

/* Of equal actions, the newest filter's wins. */
static uint32_t chain_run(const struct seccomp_filter *filter, const struct lx_seccomp_data *data)
{
	uint32_t strongest = LX_SECCOMP_RET_ALLOW;
	for (; filter; filter = filter->previous) {
		const uint32_t result = bpf_run(filter->program, data);
		if ((int32_t)(result & LX_SECCOMP_RET_ACTION) < (int32_t)(strongest & LX_SECCOMP_RET_ACTION))
			strongest = result;
	}
	return strongest;
}

static void raise_trap(struct task *task, const struct lx_seccomp_data *data, uint32_t reason)
{
	/* The handler sees the registers as they were before the call. */
	registers_set_result(&task->registers, data->number);
	struct lx_siginfo info = {.number = LX_SIGSYS, .error = reason, .code = LX_SYS_SECCOMP};
	info.call.address = data->instruction;
	info.call.number = data->number;
	info.call.architecture = data->architecture;
	signal_force(task, &info);
}

static bool strict_mode_allows(int32_t number)
{
	return number == LX_SYS_read || number == LX_SYS_write || number == LX_SYS_exit ||
	       number == LX_SYS_rt_sigreturn;
}

enum seccomp_verdict seccomp_check(struct task *task, uint32_t *message)
{
	struct lx_seccomp_data data = {.number = registers_syscall(&task->registers),
	                               .architecture = LX_AUDIT_ARCH,
	                               .instruction = registers_instruction(&task->registers)};
	if (task->attributes.seccomp_mode == LX_SECCOMP_MODE_STRICT)
		return strict_mode_allows(data.number) ? SECCOMP_RUN : SECCOMP_KILL_STRICT;
	const struct syscall_arguments arguments = registers_arguments(&task->registers);
	memcpy(data.arguments, arguments.values, sizeof data.arguments);

	const uint32_t result = chain_run(task->attributes.seccomp_filter, &data);
	*message = result & LX_SECCOMP_RET_DATA;
	switch (result & LX_SECCOMP_RET_ACTION) {
	case LX_SECCOMP_RET_ALLOW:
	case LX_SECCOMP_RET_LOG:
		return SECCOMP_RUN;
	case LX_SECCOMP_RET_TRACE:
		return SECCOMP_TRACE;
	case LX_SECCOMP_RET_USER_NOTIF:
		registers_set_result(&task->registers, -ENOSYS);
		return SECCOMP_SKIP;
	case LX_SECCOMP_RET_ERRNO:
		registers_set_result(&task->registers, -(long)MIN(*message, ERRNO_MAX));
		return SECCOMP_SKIP;
	case LX_SECCOMP_RET_TRAP:
		raise_trap(task, &data, *message);
		return SECCOMP_SKIP;
	case LX_SECCOMP_RET_KILL_THREAD:
		return SECCOMP_KILL_THREAD;
	default:
		return SECCOMP_KILL_PROCESS;
	}
}
