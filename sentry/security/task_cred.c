/* Credentials as tasks hold them: committing, inheriting, and who may look into whom. */
#include "abi/process.h"
#include "sentry/kernel/process.h"
#include "sentry/security/transition.h"
#include "sentry/vfs/mount.h"

static bool gains_capabilities(const struct cred *old, const struct cred *new)
{
	if (old->user_namespace == new->user_namespace)
		return new->capabilities.permitted & ~old->capabilities.permitted;
	/* Entering a namespace of one's own gains nothing that one did not have over it. */
	for (const struct user_namespace *namespace = new->user_namespace; namespace->level > 0;
	     namespace = namespace->namespace.owner)
		if (namespace->namespace.owner == old->user_namespace)
			return namespace->creator != old->user.effective;
	return true;
}

void cred_commit(struct task *task, const struct cred *cred)
{
	const struct cred *old = task->cred;
	if (old->user.effective != cred->user.effective || old->user.filesystem != cred->user.filesystem ||
	    old->group.effective != cred->group.effective ||
	    old->group.filesystem != cred->group.filesystem || gains_capabilities(old, cred)) {
		task->process->attributes.dumpable = false;
		task->attributes.parent_death_signal = 0;
	}
	task->cred = cred_ref(cred);
	cred_unref(old);
}

static bool is_chrooted(const struct task *task)
{
	OWNED(path) root = mount_namespace_root(task->namespaces->mount);
	return !path_equal(&root, &task->fs->root);
}

int cred_for_clone(struct task *task, uint64_t clone_flags, struct cred **out)
{
	if (!(clone_flags & LX_CLONE_NEWUSER)) {
		*out = cred_ref(task->cred);
		return 0;
	}
	/* CAP_SYS_CHROOT in the new namespace would be a way out of the old root. */
	if (is_chrooted(task))
		return -EPERM;
	OWNED(user_namespace) *namespace = NULL;
	TRY(user_namespace_new(task->cred, &namespace));
	return cred_enter_namespace(task->cred, namespace, out);
}

static bool is_no_stronger(const struct cred *target, const struct cred *cred, enum inspect_ids ids)
{
	const bool by_real = ids == INSPECT_BY_REAL_IDS;
	const uint64_t held = by_real ? cred->capabilities.permitted : cred->capabilities.effective;
	return cred_ids_all_equal(target, by_real ? cred->user.real : cred->user.filesystem,
	                          by_real ? cred->group.real : cred->group.filesystem) &&
	       target->user_namespace == cred->user_namespace && !(target->capabilities.permitted & ~held);
}

bool task_may_inspect(const struct task *task, const struct task *target, enum inspect_ids ids)
{
	if (task->process == target->process)
		return true;
	if (!is_no_stronger(target->cred, task->cred, ids) &&
	    !cred_capable_in(task->cred, target->cred->user_namespace, LX_CAP_SYS_PTRACE))
		return false;

	const struct process_attributes *process = &target->process->attributes;
	return process->dumpable || !process->memory_owner ||
	       cred_capable_in(task->cred, process->memory_owner, LX_CAP_SYS_PTRACE);
}
