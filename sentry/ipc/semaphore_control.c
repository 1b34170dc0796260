/* semctl, and /proc/sysvipc/sem. */
#include <inttypes.h>

#include "abi/x86_64/ipc.h"
#include "base/memory.h"
#include "sentry/ipc/semaphore.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"
#include "sentry/mm/copy.h"

static struct ipc_table *table_of(const struct task *task)
{
	return &task_ipc_namespace(task)->semaphore_sets;
}

static int get_set(struct task *task, int32_t id, uint32_t access, struct semaphore_set **out)
{
	struct ipc_object *object;
	TRY(ipc_table_get(table_of(task), task->cred, id, access, &object));
	*out = semaphore_set_of(object);
	return 0;
}

static int count_waiting(const struct semaphore_calls *queue, bool for_zero)
{
	int count = 0;
	const struct semaphore_call *call;
	TAILQ_FOREACH (call, queue, link)
		count += (call->blocked_at->change == 0) == for_zero;
	return count;
}

static int control_get_one(struct task *task, int32_t id, int32_t index, int32_t command)
{
	struct semaphore_set *set;
	TRY(get_set(task, id, IPC_READ, &set));
	if ((uint32_t)index >= set->count)
		return -EINVAL;
	if (command == LX_GETVAL)
		return set->semaphores[index].value;
	if (command == LX_GETPID)
		return pid_number(task, set->semaphores[index].last_user);
	return count_waiting(&set->semaphores[index].needing_zero, command == LX_GETZCNT) +
	       count_waiting(&set->semaphores[index].needing_more, command == LX_GETZCNT);
}

static int control_get_all(struct task *task, int32_t id, guest_addr values_addr)
{
	struct semaphore_set *set;
	TRY(get_set(task, id, IPC_READ, &set));
	SCOPED uint16_t *values = memory_array(set->count, sizeof *values);
	if (!values)
		return -ENOMEM;
	for (uint32_t i = 0; i < set->count; i++)
		values[i] = (uint16_t)set->semaphores[i].value;
	return copy_out(task, values_addr, values, set->count * sizeof *values);
}

/* What was to be undone of a semaphore is forgotten when it is set. */
static void store_values(struct task *task, struct semaphore_set *set, uint32_t first, const uint16_t *values,
                         uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		set->semaphores[first + i].value = values[i];
		ipc_remember_pid(&set->semaphores[first + i].last_user, task->process->pid);
		struct adjustments *adjustments;
		LIST_FOREACH (adjustments, &set->adjustments, set_link)
			adjustments->values[first + i] = 0;
	}
	set->object.change_time = ipc_now();
	for (uint32_t i = 0; i < count; i++)
		semaphore_note_change(set, first + i);
	semaphore_set_resume(set);
}

static int control_set_one(struct task *task, int32_t id, int32_t index, int32_t value)
{
	if (value < 0 || value > LX_SEMVMX)
		return -ERANGE;
	struct semaphore_set *set;
	TRY(get_set(task, id, 0, &set));
	if ((uint32_t)index >= set->count)
		return -EINVAL;
	TRY(ipc_object_check(&set->object, task->cred, IPC_WRITE));
	store_values(task, set, (uint32_t)index, &(uint16_t){(uint16_t)value}, 1);
	return 0;
}

static int control_set_all(struct task *task, int32_t id, guest_addr values_addr)
{
	struct semaphore_set *set;
	TRY(get_set(task, id, IPC_WRITE, &set));
	SCOPED uint16_t *values = memory_array(set->count, sizeof *values);
	if (!values)
		return -ENOMEM;
	TRY(copy_in(task, values, values_addr, set->count * sizeof *values));
	for (uint32_t i = 0; i < set->count; i++) {
		if (values[i] > LX_SEMVMX)
			return -ERANGE;
	}
	store_values(task, set, 0, values, set->count);
	return 0;
}

static struct lx_semid_ds set_status(const struct semaphore_set *set, const struct task *viewer)
{
	return (struct lx_semid_ds){
	        .permissions = ipc_object_permissions(&set->object, viewer->cred),
	        .operation_time = set->operation_time,
	        .change_time = set->object.change_time,
	        .semaphore_count = set->count,
	};
}

static int control_stat(struct task *task, int32_t id, enum ipc_stat_kind kind, guest_addr buffer)
{
	struct ipc_object *object;
	const int result = TRY(ipc_table_get_for_stat(table_of(task), task->cred, id, kind, &object));
	const struct lx_semid_ds status = set_status(semaphore_set_of(object), task);
	TRY(copy_out(task, buffer, &status, sizeof status));
	return result;
}

static int control_remove(struct task *task, int32_t id)
{
	struct ipc_object *object;
	TRY(ipc_table_get_owned(table_of(task), task->cred, id, &object));
	ipc_object_remove(object);
	return 0;
}

static int control_info(struct task *task, bool wants_usage, guest_addr buffer)
{
	/* The members that Linux does not use have its fixed values. */
	struct lx_seminfo info = {
	        .semmap = 32000 * 32000, .semmnu = 32000 * 32000, .semume = 500, .semusz = 20};
	struct ipc_namespace *ipc = task_ipc_namespace(task);
	info.semmni = ipc->limits.semmni;
	info.semmns = ipc->limits.semmns;
	info.semmsl = ipc->limits.semmsl;
	info.semopm = ipc->limits.semopm;
	info.semvmx = LX_SEMVMX;
	info.semaem = LX_SEMVMX;
	if (wants_usage) {
		info.semusz = (int32_t)ipc->semaphore_sets.count;
		info.semaem = (int32_t)ipc->semaphore_sets.total_size;
	}
	TRY(copy_out(task, buffer, &info, sizeof info));
	return ipc_table_highest_index(&ipc->semaphore_sets);
}

int semaphore_set_control(struct task *task, int32_t id, int32_t index, int32_t command, uint64_t argument)
{
	const guest_addr buffer = {argument};
	if (id < 0)
		return -EINVAL;
	switch (command) {
	case LX_GETVAL:
	case LX_GETPID:
	case LX_GETNCNT:
	case LX_GETZCNT:
		return control_get_one(task, id, index, command);
	case LX_GETALL:
		return control_get_all(task, id, buffer);
	case LX_SETVAL:
		return control_set_one(task, id, index, (int32_t)argument);
	case LX_SETALL:
		return control_set_all(task, id, buffer);
	case LX_IPC_STAT:
		return control_stat(task, id, STAT_BY_ID, buffer);
	case LX_SEM_STAT:
		return control_stat(task, id, STAT_BY_INDEX, buffer);
	case LX_SEM_STAT_ANY:
		return control_stat(task, id, STAT_ANY_BY_INDEX, buffer);
	case LX_IPC_INFO:
	case LX_SEM_INFO:
		return control_info(task, command == LX_SEM_INFO, buffer);
	case LX_IPC_SET:
		return ipc_table_set_permissions(table_of(task), task, id, buffer);
	case LX_IPC_RMID:
		return control_remove(task, id);
	default:
		return -EINVAL;
	}
}

void semaphore_sets_print(struct task *reader, struct text *text)
{
	text_printf(text,
	            "       key      semid perms      nsems   uid   gid  cuid  cgid      otime      ctime\n");
	IPC_FOR_EACH(object, table_of(reader))
	{
		const struct lx_semid_ds status = set_status(semaphore_set_of(object), reader);
		const struct lx_ipc_permissions *owners = &status.permissions;
		text_printf(text,
		            "%10d %10d  %4o %10" PRIu64 " %5u %5u %5u %5u %10" PRId64 " %10" PRId64 "\n",
		            object->key, object->id, object->mode, status.semaphore_count, owners->user,
		            owners->group, owners->creator_user, owners->creator_group, status.operation_time,
		            status.change_time);
	}
}
