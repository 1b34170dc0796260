#include "sentry/kernel/pid.h"

#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/task.h"

/* As on Linux, numbering wraps round to here, and not to 1. */
#define FIRST_REUSED_NUMBER 300

static int number_compare(const struct pid_number *a, const struct pid_number *b)
{
	return COMPARE(a->value, b->value);
}

DEFINE_TREE(pid_tree, pid_number, link, number_compare)

static void pid_namespace_free(struct namespace *base)
{
	struct pid_namespace *namespace = CONTAINER_OF(base, struct pid_namespace, namespace);
	if (namespace->parent)
		namespace_unref(&namespace->parent->namespace);
	memory_free(namespace);
}

int pid_namespace_new(struct user_namespace *owner, struct pid_namespace *parent, struct pid_namespace **out)
{
	if (parent && parent->depth == PID_NAMESPACE_MAX_DEPTH)
		return -ENOSPC;
	struct pid_namespace *namespace = memory_new(struct pid_namespace);
	if (!namespace)
		return -ENOMEM;

	namespace_init(&namespace->namespace, NAMESPACE_PID, owner, pid_namespace_free);
	if (parent) {
		namespace_ref(&parent->namespace);
		namespace->parent = parent;
		namespace->depth = parent->depth + 1;
	}
	*out = namespace;
	return 0;
}

bool pid_namespace_contains(const struct pid_namespace *outer, const struct pid_namespace *inner)
{
	while (inner->depth > outer->depth)
		inner = inner->parent;
	return inner == outer;
}

struct pid_namespace *task_pid_namespace(const struct task *task)
{
	return task->pid->numbers[task->pid->depth].namespace;
}

struct pid *pid_find(struct pid_namespace *namespace, int32_t number)
{
	struct pid_number key = {.value = number};
	const struct pid_number *found = RB_FIND(pid_tree, &namespace->numbers, &key);
	return found ? found->pid : NULL;
}

struct pid *pid_find_from(struct pid_namespace *namespace, int32_t number)
{
	struct pid_number key = {.value = number};
	const struct pid_number *found = RB_NFIND(pid_tree, &namespace->numbers, &key);
	return found ? found->pid : NULL;
}

int32_t pid_number_in(const struct pid_namespace *namespace, const struct pid *pid)
{
	if (!pid || pid->depth < namespace->depth || pid->numbers[namespace->depth].namespace != namespace)
		return 0;
	return pid->numbers[namespace->depth].value;
}

int32_t pid_number(const struct task *viewer, const struct pid *pid)
{
	return pid_number_in(task_pid_namespace(viewer), pid);
}

static int32_t first_free_number(struct pid_namespace *namespace, int32_t from)
{
	int32_t number = from;
	while (number < kernel.pid_max && pid_find(namespace, number))
		number++;
	return number < kernel.pid_max ? number : -EAGAIN;
}

static int32_t next_free_number(struct pid_namespace *namespace)
{
	if (!namespace->init)
		return pid_find(namespace, 1) ? -EAGAIN : 1;
	const int32_t number = first_free_number(namespace, namespace->last_number + 1);
	return number > 0 ? number : first_free_number(namespace, FIRST_REUSED_NUMBER);
}

static int32_t check_wanted_number(struct pid_namespace *namespace, int32_t number)
{
	if (number < 1 || number >= kernel.pid_max || (number != 1 && !namespace->init))
		return -EINVAL;
	return pid_find(namespace, number) ? -EEXIST : number;
}

int pid_new(struct pid_namespace *namespace, const int32_t *wanted, size_t wanted_count, struct pid **out)
{
	const uint32_t depth = namespace->depth;
	if (wanted_count > depth + 1)
		return -EINVAL;
	SCOPED struct pid *pid = memory_alloc(sizeof *pid + (depth + 1) * sizeof(struct pid_number));
	if (!pid)
		return -ENOMEM;

	struct pid_namespace *level = namespace;
	for (size_t i = 0; i <= depth; i++, level = level->parent) {
		if (level->is_dying)
			return -ENOMEM;
		const int32_t value = TRY(i < wanted_count ? check_wanted_number(level, wanted[i])
		                                           : next_free_number(level));
		pid->numbers[depth - i] = (struct pid_number){.value = value, .namespace = level, .pid = pid};
	}

	for (size_t i = 0; i <= depth; i++) {
		struct pid_number *number = &pid->numbers[depth - i];
		RB_INSERT(pid_tree, &number->namespace->numbers, number);
		if (i >= wanted_count)
			number->namespace->last_number = number->value;
	}
	namespace_ref(&namespace->namespace);
	pid->references = 2; /* the caller's and the listing's */
	pid->serial = ++kernel.last_pid_serial;
	pid->depth = depth;
	pid->is_listed = true;
	*out = TAKE(pid);
	return 0;
}

void pid_unlist_if_unused(struct pid *pid)
{
	if (!pid->is_listed || pid->task || pid->process || pid->group || pid->session)
		return;
	for (size_t i = 0; i <= pid->depth; i++)
		RB_REMOVE(pid_tree, &pid->numbers[i].namespace->numbers, &pid->numbers[i]);
	pid->is_listed = false;
	pid_unref(pid);
}

struct pid *pid_ref(struct pid *pid)
{
	pid->references++;
	return pid;
}

void pid_unref(struct pid *pid)
{
	if (--pid->references > 0)
		return;
	namespace_unref(&pid->numbers[pid->depth].namespace->namespace);
	memory_free(pid);
}
