/* User and group ids, and capabilities. */
#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/security/transition.h"
#include "syscall-table/handlers.h"

long sys_getuid(struct task *task)
{
	return cred_show_user(task->cred, task->cred->user.real);
}

long sys_geteuid(struct task *task)
{
	return cred_show_user(task->cred, task->cred->user.effective);
}

long sys_getgid(struct task *task)
{
	return cred_show_group(task->cred, task->cred->group.real);
}

long sys_getegid(struct task *task)
{
	return cred_show_group(task->cred, task->cred->group.effective);
}

static int id_copy_out(struct task *task, guest_addr address, uint32_t id)
{
	return copy_out(task, address, &id, sizeof id);
}

long sys_getresuid(struct task *task, guest_addr real_addr, guest_addr effective_addr, guest_addr saved_addr)
{
	TRY(id_copy_out(task, real_addr, sys_getuid(task)));
	TRY(id_copy_out(task, effective_addr, sys_geteuid(task)));
	return id_copy_out(task, saved_addr, cred_show_user(task->cred, task->cred->user.saved));
}

long sys_getresgid(struct task *task, guest_addr real_addr, guest_addr effective_addr, guest_addr saved_addr)
{
	TRY(id_copy_out(task, real_addr, sys_getgid(task)));
	TRY(id_copy_out(task, effective_addr, sys_getegid(task)));
	return id_copy_out(task, saved_addr, cred_show_group(task->cred, task->cred->group.saved));
}

long sys_setuid(struct task *task, uint32_t id)
{
	return ids_set_all(task, ID_USER, id);
}

long sys_setgid(struct task *task, uint32_t id)
{
	return ids_set_all(task, ID_GROUP, id);
}

long sys_setreuid(struct task *task, uint32_t real, uint32_t effective)
{
	return ids_set_real_effective(task, ID_USER, real, effective);
}

long sys_setregid(struct task *task, uint32_t real, uint32_t effective)
{
	return ids_set_real_effective(task, ID_GROUP, real, effective);
}

long sys_setresuid(struct task *task, uint32_t real, uint32_t effective, uint32_t saved)
{
	return ids_set_real_effective_saved(task, ID_USER, real, effective, saved);
}

long sys_setresgid(struct task *task, uint32_t real, uint32_t effective, uint32_t saved)
{
	return ids_set_real_effective_saved(task, ID_GROUP, real, effective, saved);
}

/* These two return the old id, whether or not it changed. */
long sys_setfsuid(struct task *task, uint32_t id)
{
	const uint32_t old = cred_show_user(task->cred, task->cred->user.filesystem);
	IGNORE(ids_set_filesystem(task, ID_USER, id));
	return old;
}

long sys_setfsgid(struct task *task, uint32_t id)
{
	const uint32_t old = cred_show_group(task->cred, task->cred->group.filesystem);
	IGNORE(ids_set_filesystem(task, ID_GROUP, id));
	return old;
}

long sys_getgroups(struct task *task, int32_t capacity, guest_addr groups_addr)
{
	const struct group_list *groups = task->cred->groups;
	if (capacity < 0 || (capacity > 0 && (uint32_t)capacity < groups->count))
		return -EINVAL;
	if (capacity == 0 || groups->count == 0)
		return groups->count;

	SCOPED uint32_t *shown = memory_array(groups->count, sizeof *shown);
	if (!shown)
		return -ENOMEM;
	for (uint32_t i = 0; i < groups->count; i++)
		shown[i] = cred_show_group(task->cred, groups->ids[i]);
	TRY(copy_out(task, groups_addr, shown, groups->count * sizeof *shown));
	return groups->count;
}

long sys_setgroups(struct task *task, uint32_t count, guest_addr groups_addr)
{
	const struct user_namespace *namespace = task->cred->user_namespace;
	if (!cred_capable_in(task->cred, namespace, LX_CAP_SETGID) || namespace->setgroups_denied ||
	    namespace->maps[ID_GROUP].length == 0)
		return -EPERM;
	if (count > LX_NGROUPS_MAX)
		return -EINVAL;

	SCOPED group_id *groups = memory_array(count + 1, sizeof *groups);
	if (!groups)
		return -ENOMEM;
	TRY(copy_in(task, groups, groups_addr, count * sizeof *groups));
	for (uint32_t i = 0; i < count; i++)
		TRY(cred_map_group(task->cred, groups[i], &groups[i]));

	OWNED(cred) *cred = NULL;
	TRY(cred_copy(task->cred, &cred));
	TRY(cred_set_groups(cred, groups, count));
	cred_commit(task, cred);
	return 0;
}

/* Returns how many words a set has. For a version that it does not know, Linux writes back its own. */
static int header_copy_in(struct task *task, guest_addr address, struct lx_capability_header *header)
{
	TRY(copy_in(task, header, address, sizeof *header));
	if (header->version == LX_CAPABILITY_VERSION_1)
		return 1;
	if (header->version == LX_CAPABILITY_VERSION_2 || header->version == LX_CAPABILITY_VERSION_3)
		return 2;
	TRY(copy_out(task, address, &(uint32_t){LX_CAPABILITY_VERSION_3}, sizeof header->version));
	return -EINVAL;
}

long sys_capget(struct task *task, guest_addr header_addr, guest_addr data_addr)
{
	struct lx_capability_header header;
	const int words = header_copy_in(task, header_addr, &header);
	if (!data_addr.value)
		return words == -EFAULT ? -EFAULT : 0;
	TRY(words);
	if (header.pid < 0)
		return -EINVAL;
	const struct task *target = header.pid == 0 ? task : task_find(task, header.pid);
	if (!target)
		return -ESRCH;

	const struct capability_sets *sets = &target->cred->capabilities;
	const struct lx_capability_data data[2] = {
	        {sets->effective, sets->permitted, sets->inheritable},
	        {sets->effective >> 32, sets->permitted >> 32, sets->inheritable >> 32},
	};
	return copy_out(task, data_addr, data, words * sizeof data[0]);
}

long sys_capset(struct task *task, guest_addr header_addr, guest_addr data_addr)
{
	struct lx_capability_header header;
	const int words = TRY(header_copy_in(task, header_addr, &header));
	if (header.pid != 0 && header.pid != task_id(task, task))
		return -EPERM;

	struct lx_capability_data data[2] = {0};
	TRY(copy_in(task, data, data_addr, words * sizeof data[0]));
	const struct capability_sets wanted = {
	        .effective = (uint64_t)data[1].effective << 32 | data[0].effective,
	        .permitted = (uint64_t)data[1].permitted << 32 | data[0].permitted,
	        .inheritable = (uint64_t)data[1].inheritable << 32 | data[0].inheritable,
	};
	return capabilities_set(task, wanted);
}
