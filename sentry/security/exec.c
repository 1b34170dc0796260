/* The credentials that a program starts with. Files carry set-id bits, but no capabilities. */
#include <sys/stat.h>

#include "sentry/kernel/task.h"
#include "sentry/security/cred.h"

static void apply_set_id_bits(struct cred *cred, const struct exec_privilege *program)
{
	if (id_from_kernel(cred->user_namespace, ID_USER, program->owner) == ID_INVALID ||
	    id_from_kernel(cred->user_namespace, ID_GROUP, program->group) == ID_INVALID)
		return;
	if (program->mode & S_ISUID)
		cred->user.effective = program->owner;
	if ((program->mode & S_ISGID) && (program->mode & S_IXGRP))
		cred->group.effective = program->group;
}

/* Takes back what the program would gain over `old`. */
static void withhold_gains(struct cred *cred, const struct cred *old, bool no_new_privs)
{
	if (no_new_privs || !cred_capable_in(old, old->user_namespace, LX_CAP_SETUID)) {
		cred->user.effective = cred->user.real;
		cred->group.effective = cred->group.real;
	}
	cred->capabilities.permitted &= old->capabilities.permitted;
}

int cred_for_exec(const struct task *task, const struct exec_privilege *program, struct cred **out,
                  bool *secure)
{
	const struct cred *old = task->cred;
	const bool no_new_privs = task->attributes.no_new_privs;
	struct cred *cred;
	TRY(cred_copy(old, &cred));
	if (!no_new_privs)
		apply_set_id_bits(cred, program);

	struct capability_sets *sets = &cred->capabilities;
	const user_id root = id_to_kernel(cred->user_namespace, ID_USER, 0);
	const bool root_is_special = !(cred->secure_bits & LX_SECBIT_NOROOT);
	const bool acts_as_root = root_is_special && cred->user.effective == root;
	const bool can_be_root = acts_as_root || (root_is_special && cred->user.real == root);
	sets->permitted = can_be_root ? sets->bounding | sets->inheritable : 0;

	const bool is_set_id =
	        cred->user.effective != old->user.real || cred->group.effective != old->group.real;
	const bool gains = is_set_id || (sets->permitted & ~old->capabilities.permitted);
	if (gains && (program->unsafe || no_new_privs))
		withhold_gains(cred, old, no_new_privs);

	cred->user.saved = cred->user.filesystem = cred->user.effective;
	cred->group.saved = cred->group.filesystem = cred->group.effective;
	if (is_set_id)
		sets->ambient = 0;
	sets->permitted |= sets->ambient;
	sets->effective = acts_as_root ? sets->permitted : sets->ambient;
	cred->secure_bits &= ~LX_SECBIT_KEEP_CAPS;

	*secure = is_set_id;
	*out = cred;
	return 0;
}
