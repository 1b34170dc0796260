/* Changing user and group ids, and what that does to capabilities. */
#include "sentry/kernel/task.h"
#include "sentry/security/transition.h"

/* The capabilities that come and go with a filesystem user id of 0. */
#define FILESYSTEM_CAPABILITIES                                                                              \
	(LX_CAP_BIT(LX_CAP_CHOWN) | LX_CAP_BIT(LX_CAP_DAC_OVERRIDE) | LX_CAP_BIT(LX_CAP_DAC_READ_SEARCH) |   \
	 LX_CAP_BIT(LX_CAP_FOWNER) | LX_CAP_BIT(LX_CAP_FSETID) | LX_CAP_BIT(LX_CAP_LINUX_IMMUTABLE) |        \
	 LX_CAP_BIT(LX_CAP_MKNOD) | LX_CAP_BIT(LX_CAP_MAC_OVERRIDE))

static struct id_set ids_of(const struct task *task, enum id_kind kind)
{
	return kind == ID_USER ? task->cred->user : task->cred->group;
}

static bool may_take_any_id(const struct task *task, enum id_kind kind)
{
	return cred_capable_in(task->cred, task->cred->user_namespace,
	                       kind == ID_USER ? LX_CAP_SETUID : LX_CAP_SETGID);
}

static bool ids_include(struct id_set ids, uint32_t id)
{
	return ids.real == id || ids.effective == id || ids.saved == id;
}

static int map_required(const struct task *task, enum id_kind kind, uint32_t inside, uint32_t *out)
{
	return kind == ID_USER ? cred_map_user(task->cred, inside, out)
	                       : cred_map_group(task->cred, inside, out);
}

static int map_optional(const struct task *task, enum id_kind kind, uint32_t inside, uint32_t *out)
{
	return inside == ID_INVALID ? 0 : map_required(task, kind, inside, out);
}

static void follow_user_ids(struct cred *cred, struct id_set old, user_id root)
{
	struct capability_sets *sets = &cred->capabilities;
	if (ids_include(old, root) && !ids_include(cred->user, root)) {
		if (!(cred->secure_bits & LX_SECBIT_KEEP_CAPS))
			sets->permitted = sets->effective = 0;
		sets->ambient = 0;
	}
	if ((old.effective == root) != (cred->user.effective == root))
		sets->effective = old.effective == root ? 0 : sets->permitted;
}

static void follow_filesystem_id(struct cred *cred, struct id_set old, user_id root)
{
	struct capability_sets *sets = &cred->capabilities;
	if (old.filesystem == root && cred->user.filesystem != root)
		sets->effective &= ~FILESYSTEM_CAPABILITIES;
	if (old.filesystem != root && cred->user.filesystem == root)
		sets->effective |= sets->permitted & FILESYSTEM_CAPABILITIES;
}

static int commit_ids(struct task *task, enum id_kind kind, struct id_set ids,
                      void (*follow)(struct cred *cred, struct id_set old, user_id root))
{
	OWNED(cred) *cred = NULL;
	TRY(cred_copy(task->cred, &cred));
	*(kind == ID_USER ? &cred->user : &cred->group) = ids;
	if (kind == ID_USER && !(cred->secure_bits & LX_SECBIT_NO_SETUID_FIXUP))
		follow(cred, task->cred->user, id_to_kernel(cred->user_namespace, ID_USER, 0));
	cred_commit(task, cred);
	return 0;
}

int ids_set_all(struct task *task, enum id_kind kind, uint32_t id)
{
	struct id_set ids = ids_of(task, kind);
	TRY(map_required(task, kind, id, &ids.effective));
	if (may_take_any_id(task, kind))
		ids.real = ids.saved = ids.effective;
	else if (ids.effective != ids.real && ids.effective != ids.saved)
		return -EPERM;
	ids.filesystem = ids.effective;
	return commit_ids(task, kind, ids, follow_user_ids);
}

int ids_set_real_effective(struct task *task, enum id_kind kind, uint32_t real, uint32_t effective)
{
	const struct id_set old = ids_of(task, kind);
	struct id_set ids = old;
	TRY(map_optional(task, kind, real, &ids.real));
	TRY(map_optional(task, kind, effective, &ids.effective));
	const bool already_held =
	        (ids.real == old.real || ids.real == old.effective) && ids_include(old, ids.effective);
	if (!already_held && !may_take_any_id(task, kind))
		return -EPERM;

	if (real != ID_INVALID || (effective != ID_INVALID && ids.effective != old.real))
		ids.saved = ids.effective;
	ids.filesystem = ids.effective;
	return commit_ids(task, kind, ids, follow_user_ids);
}

int ids_set_real_effective_saved(struct task *task, enum id_kind kind, uint32_t real, uint32_t effective,
                                 uint32_t saved)
{
	const struct id_set old = ids_of(task, kind);
	struct id_set ids = old;
	TRY(map_optional(task, kind, real, &ids.real));
	TRY(map_optional(task, kind, effective, &ids.effective));
	TRY(map_optional(task, kind, saved, &ids.saved));
	const bool already_held =
	        ids_include(old, ids.real) && ids_include(old, ids.effective) && ids_include(old, ids.saved);
	if (!already_held && !may_take_any_id(task, kind))
		return -EPERM;

	if (effective != ID_INVALID || ids.real != old.real || ids.saved != old.saved)
		ids.filesystem = ids.effective;
	return commit_ids(task, kind, ids, follow_user_ids);
}

int ids_set_filesystem(struct task *task, enum id_kind kind, uint32_t id)
{
	const struct id_set old = ids_of(task, kind);
	struct id_set ids = old;
	TRY(map_required(task, kind, id, &ids.filesystem));
	if (ids.filesystem == old.filesystem)
		return 0;
	if (!ids_include(old, ids.filesystem) && !may_take_any_id(task, kind))
		return -EPERM;
	return commit_ids(task, kind, ids, follow_filesystem_id);
}
