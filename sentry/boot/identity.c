#include "sentry/boot/identity.h"

#include <string.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/attributes/limits.h"
#include "sentry/boot/home.h"
#include "sentry/kernel/container.h"
#include "sentry/kernel/kernel.h"
#include "sentry/vfs/file.h"

#define ACCOUNTS_MAX_BYTES (4 * MIB)
#define OOM_ADJUSTMENT_MAX 1000

int attributes_assume(struct task *task, const struct process_description *process)
{
	struct process_attributes *attributes = &task->process->attributes;
	for (unsigned i = 0; i < LX_RLIMIT_COUNT; i++) {
		const struct host_resource_limit *limit = &process->resource_limits[i];
		if (!(process->given_resource_limits & (1U << i)))
			continue;
		if (limit->soft > limit->hard)
			return -EINVAL;
		const uint64_t most = i == LX_RLIMIT_NOFILE ? LX_NR_OPEN : UINT64_MAX;
		attributes->limits[i] = (struct lx_rlimit){MIN(limit->soft, most), MIN(limit->hard, most)};
	}
	cpu_limit_apply(task->process);

	if (process->oom_score_adjustment < -OOM_ADJUSTMENT_MAX ||
	    process->oom_score_adjustment > OOM_ADJUSTMENT_MAX)
		return -EINVAL;
	attributes->oom_score_adjustment = process->oom_score_adjustment;
	task->fs->umask = (process->umask_is_given ? process->umask : kernel.host->umask) & ACCESSPERMS;
	task->attributes.no_new_privs = process->no_new_privs;
	return 0;
}

/* An ambient capability that Linux would not let the process raise is left out. */
static int capabilities_set(struct capability_sets *sets, const struct capability_description *given)
{
	if (given->effective & ~given->permitted)
		return -EPERM;
	*sets = (struct capability_sets){
	        .effective = given->effective & LX_CAP_ALL,
	        .permitted = given->permitted & LX_CAP_ALL,
	        .inheritable = given->inheritable & LX_CAP_ALL,
	        .bounding = given->bounding & LX_CAP_ALL,
	        .ambient = given->ambient & given->permitted & given->inheritable & LX_CAP_ALL,
	};
	return 0;
}

int identity_assume(struct task *task, const struct process_description *process)
{
	if (process->user_id == ID_INVALID || process->group_id == ID_INVALID)
		return -EINVAL;
	const bool has_own_list = process->group_count > 0 || task->process->container->is_from_engine;
	OWNED(cred) *cred = NULL;
	TRY(cred_new(kernel.users, process->user_id, process->group_id,
	             has_own_list ? process->groups : &process->group_id,
	             has_own_list ? process->group_count : 1, &cred));
	if (process->capabilities.are_given)
		TRY(capabilities_set(&cred->capabilities, &process->capabilities));
	cred_commit(task, cred);
	return 0;
}

/* Returns its length. Anything but a regular file could keep the open waiting. */
static long accounts_read(struct task *task, uint8_t **out)
{
	OWNED(path) path = {0};
	TRY(path_resolve(task, LX_AT_FDCWD, "/etc/passwd", WALK_FOLLOW | LX_RESOLVE_NO_MAGICLINKS, &path));
	const struct inode_attributes *attributes = &path_inode(&path)->attributes;
	if (!S_ISREG(attributes->mode))
		return -EINVAL;

	OWNED(file) *file = NULL;
	TRY(path_open_resolved(task, &path, LX_O_RDONLY, &file));
	const size_t size = MIN((uint64_t)attributes->size, ACCOUNTS_MAX_BYTES);
	*out = memory_alloc_uninitialised(size);
	return *out ? file_read_at(task, file, *out, size, 0) : -ENOMEM;
}

void home_variable_find(struct task *task, user_id user, struct text *variable)
{
	SCOPED uint8_t *accounts = NULL;
	const long length = accounts_read(task, &accounts);
	const struct bytes home = home_in_accounts((struct bytes){accounts, MAX(length, 0)}, user);
	text_printf(variable, "HOME=");
	text_append(variable, home.length ? home : bytes_of_string("/"));
}
