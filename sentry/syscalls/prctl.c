/* prctl and seccomp: the settings by which a task restricts and describes itself. */
#include "abi/prctl.h"

#include "abi/seccomp.h"
#include "base/log.h"
#include "base/math.h"
#include "sentry/kernel/process.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/mm.h"
#include "sentry/security/seccomp.h"
#include "sentry/security/transition.h"
#include "syscall-table/handlers.h"

#define PRCTL_ARGUMENTS 4
/* What a group of options returns for one that is not its own. */
#define NOT_MINE (-ENOSYS)

/* Whether the arguments after the first `used` are all zero. */
static bool takes_only(const uint64_t *arguments, size_t used)
{
	for (size_t i = used; i < PRCTL_ARGUMENTS; i++)
		if (arguments[i])
			return false;
	return true;
}

static int put_integer(struct task *task, uint64_t address, int32_t value)
{
	return copy_out(task, GUEST_ADDR(address), &value, sizeof value);
}

static long ambient_option(struct task *task, const uint64_t *arguments)
{
	if (arguments[0] == LX_PR_CAP_AMBIENT_CLEAR_ALL)
		return takes_only(arguments, 1) ? capabilities_set_ambient(task, 0) : -EINVAL;
	if (arguments[1] > LX_CAP_LAST_CAP || !takes_only(arguments, 2))
		return -EINVAL;

	const uint64_t ambient = task->cred->capabilities.ambient;
	const uint64_t bit = LX_CAP_BIT(arguments[1]);
	switch (arguments[0]) {
	case LX_PR_CAP_AMBIENT_IS_SET:
		return (ambient & bit) != 0;
	case LX_PR_CAP_AMBIENT_RAISE:
		if (task->cred->secure_bits & LX_SECBIT_NO_CAP_AMBIENT_RAISE)
			return -EPERM;
		return capabilities_set_ambient(task, ambient | bit);
	case LX_PR_CAP_AMBIENT_LOWER:
		return capabilities_set_ambient(task, ambient & ~bit);
	default:
		return -EINVAL;
	}
}

static long privilege_option(struct task *task, int32_t option, const uint64_t *arguments)
{
	const uint64_t value = arguments[0];
	switch (option) {
	case LX_PR_GET_KEEPCAPS:
		return (task->cred->secure_bits & LX_SECBIT_KEEP_CAPS) != 0;
	case LX_PR_SET_KEEPCAPS:
		return value > 1 ? -EINVAL : secure_bits_keep_capabilities(task, value);
	case LX_PR_CAPBSET_READ:
		return value > LX_CAP_LAST_CAP ? -EINVAL
		                               : (long)(task->cred->capabilities.bounding >> value & 1);
	case LX_PR_CAPBSET_DROP:
		return capabilities_drop_bounding(task, value);
	case LX_PR_GET_SECUREBITS:
		return task->cred->secure_bits;
	case LX_PR_SET_SECUREBITS:
		return secure_bits_set(task, value);
	case LX_PR_CAP_AMBIENT:
		return ambient_option(task, arguments);
	case LX_PR_GET_NO_NEW_PRIVS:
		return takes_only(arguments, 0) ? task->attributes.no_new_privs : -EINVAL;
	case LX_PR_SET_NO_NEW_PRIVS:
		if (value != 1 || !takes_only(arguments, 1))
			return -EINVAL;
		task->attributes.no_new_privs = true;
		return 0;
	case LX_PR_GET_SECCOMP:
		return task->attributes.seccomp_mode;
	case LX_PR_SET_SECCOMP:
		if (value == LX_SECCOMP_MODE_FILTER)
			return seccomp_add_filter(task, 0, GUEST_ADDR(arguments[1]));
		return value == LX_SECCOMP_MODE_STRICT ? seccomp_set_strict(task) : -EINVAL;
	default:
		return NOT_MINE;
	}
}

static int set_name(struct task *task, guest_addr name_addr)
{
	char name[TASK_NAME_BYTES] = {0};
	if (copy_in_string(task, name, name_addr, sizeof name - 1) == -EFAULT)
		return -EFAULT;
	task_set_name(task, name);
	return 0;
}

static int set_machine_check_policy(struct task *task, const uint64_t *arguments)
{
	if (arguments[0] == LX_PR_MCE_KILL_CLEAR && takes_only(arguments, 1))
		task->attributes.machine_check_policy = LX_PR_MCE_KILL_DEFAULT;
	else if (arguments[0] == LX_PR_MCE_KILL_SET && arguments[1] <= LX_PR_MCE_KILL_DEFAULT &&
	         takes_only(arguments, 2))
		task->attributes.machine_check_policy = arguments[1];
	else
		return -EINVAL;
	return 0;
}

static long task_option(struct task *task, int32_t option, const uint64_t *arguments)
{
	struct task_attributes *attributes = &task->attributes;
	const uint64_t value = arguments[0];
	switch (option) {
	case LX_PR_GET_PDEATHSIG:
		return put_integer(task, value, attributes->parent_death_signal);
	case LX_PR_SET_PDEATHSIG:
		if (value > LX_SIGNAL_MAX)
			return -EINVAL;
		attributes->parent_death_signal = value;
		return 0;
	case LX_PR_GET_NAME:
		return copy_out(task, GUEST_ADDR(value), task->name, sizeof task->name);
	case LX_PR_SET_NAME:
		return set_name(task, GUEST_ADDR(value));
	case LX_PR_GET_TIMERSLACK:
		return MIN(attributes->timer_slack_ns, INT64_MAX);
	case LX_PR_SET_TIMERSLACK:
		attributes->timer_slack_ns = value ? value : attributes->default_timer_slack_ns;
		return 0;
	case LX_PR_MCE_KILL_GET:
		return takes_only(arguments, 0) ? (long)attributes->machine_check_policy : -EINVAL;
	case LX_PR_MCE_KILL:
		return set_machine_check_policy(task, arguments);
	case LX_PR_GET_TID_ADDRESS:
		return copy_out(task, GUEST_ADDR(value), &task->clear_tid_addr, sizeof task->clear_tid_addr);
	case LX_PR_GET_TIMING:
		return LX_PR_TIMING_STATISTICAL;
	case LX_PR_SET_TIMING:
		return value == LX_PR_TIMING_STATISTICAL ? 0 : -EINVAL;
	case LX_PR_GET_TSC:
		return put_integer(task, value, LX_PR_TSC_ENABLE);
	case LX_PR_SET_TSC:
		return value == LX_PR_TSC_ENABLE ? 0 : NOT_MINE;
	default:
		return NOT_MINE;
	}
}

/* Only the bounds of the arguments and the environment, by which programs retitle themselves. */
static long set_memory_layout(struct task *task, const uint64_t *arguments)
{
	if (!cred_capable(task->cred, LX_CAP_SYS_RESOURCE))
		return -EPERM;
	if (arguments[0] < LX_PR_SET_MM_ARG_START || arguments[0] > LX_PR_SET_MM_ENV_END)
		return NOT_MINE;
	if (!takes_only(arguments, 2) || arguments[1] < MM_LOWEST_ADDRESS ||
	    user_range_check(GUEST_ADDR(arguments[1]), 1) < 0)
		return -EINVAL;

	struct mm_layout layout = *mm_layout(task->mm);
	uint64_t *const bounds[] = {&layout.arguments_start, &layout.arguments_end, &layout.environment_start,
	                            &layout.environment_end};
	*bounds[arguments[0] - LX_PR_SET_MM_ARG_START] = arguments[1];
	if (layout.arguments_start > layout.arguments_end ||
	    layout.environment_start > layout.environment_end)
		return -EINVAL;
	*mm_layout(task->mm) = layout;
	return 0;
}

static long get_auxiliary_vector(struct task *task, const uint64_t *arguments)
{
	if (!takes_only(arguments, 2))
		return -EINVAL;
	const struct bytes vector = mm_auxiliary_vector(task->mm);
	TRY(copy_out(task, GUEST_ADDR(arguments[0]), vector.data, MIN(vector.length, arguments[1])));
	return vector.length;
}

static long process_option(struct task *task, int32_t option, const uint64_t *arguments)
{
	struct process *process = task->process;
	const uint64_t value = arguments[0];
	switch (option) {
	case LX_PR_GET_DUMPABLE:
		return process->attributes.dumpable;
	case LX_PR_SET_DUMPABLE:
		if (value > 1)
			return -EINVAL;
		process->attributes.dumpable = value;
		return 0;
	case LX_PR_GET_CHILD_SUBREAPER:
		return put_integer(task, value, process->is_subreaper);
	case LX_PR_SET_CHILD_SUBREAPER:
		process->is_subreaper = value;
		return 0;
	case LX_PR_GET_THP_DISABLE:
		return takes_only(arguments, 0) ? process->attributes.huge_pages_disabled : -EINVAL;
	case LX_PR_SET_THP_DISABLE:
		if (!takes_only(arguments, 1))
			return -EINVAL;
		process->attributes.huge_pages_disabled = value;
		return 0;
	case LX_PR_SET_MM:
		return set_memory_layout(task, arguments);
	case LX_PR_GET_AUXV:
		return get_auxiliary_vector(task, arguments);
	default:
		return NOT_MINE;
	}
}

long sys_prctl(struct task *task, int32_t option, uint64_t first, uint64_t second, uint64_t third,
               uint64_t fourth)
{
	const uint64_t arguments[PRCTL_ARGUMENTS] = {first, second, third, fourth};
	long result = privilege_option(task, option, arguments);
	if (result == NOT_MINE)
		result = task_option(task, option, arguments);
	if (result == NOT_MINE)
		result = process_option(task, option, arguments);
	if (result != NOT_MINE)
		return result;
	LOG_UNSUPPORTED("prctl option %d", option);
	return -EINVAL;
}

static int check_action_available(struct task *task, guest_addr action_addr)
{
	uint32_t action;
	TRY(copy_in(task, &action, action_addr, sizeof action));
	switch (action) {
	case LX_SECCOMP_RET_KILL_PROCESS:
	case LX_SECCOMP_RET_KILL_THREAD:
	case LX_SECCOMP_RET_TRAP:
	case LX_SECCOMP_RET_ERRNO:
	case LX_SECCOMP_RET_TRACE:
	case LX_SECCOMP_RET_LOG:
	case LX_SECCOMP_RET_ALLOW:
		return 0;
	default:
		return -EOPNOTSUPP;
	}
}

long sys_seccomp(struct task *task, uint32_t operation, uint32_t flags, guest_addr argument_addr)
{
	switch (operation) {
	case LX_SECCOMP_SET_MODE_STRICT:
		return flags || argument_addr.value ? -EINVAL : seccomp_set_strict(task);
	case LX_SECCOMP_SET_MODE_FILTER:
		return seccomp_add_filter(task, flags, argument_addr);
	case LX_SECCOMP_GET_ACTION_AVAIL:
		return flags ? -EINVAL : check_action_available(task, argument_addr);
	default:
		return -EINVAL;
	}
}
