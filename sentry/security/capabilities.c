/* Changing capability sets and secure bits, by the rules of capabilities(7). */
#include "sentry/kernel/task.h"
#include "sentry/security/transition.h"

static bool may_set_capabilities(const struct cred *cred)
{
	return cred_capable_in(cred, cred->user_namespace, LX_CAP_SETPCAP);
}

static int commit_privileges(struct task *task, struct capability_sets sets, uint32_t secure_bits)
{
	OWNED(cred) *cred = NULL;
	TRY(cred_copy(task->cred, &cred));
	cred->capabilities = sets;
	cred->secure_bits = secure_bits;
	cred_commit(task, cred);
	return 0;
}

int capabilities_set(struct task *task, struct capability_sets wanted)
{
	const struct capability_sets old = task->cred->capabilities;
	struct capability_sets sets = old;
	sets.effective = wanted.effective & LX_CAP_ALL;
	sets.permitted = wanted.permitted & LX_CAP_ALL;
	sets.inheritable = wanted.inheritable & LX_CAP_ALL;
	sets.ambient &= sets.permitted & sets.inheritable;

	const uint64_t newly_inheritable = sets.inheritable & ~old.inheritable;
	if ((newly_inheritable & ~old.permitted) && !may_set_capabilities(task->cred))
		return -EPERM;
	if ((newly_inheritable & ~old.bounding) || (sets.permitted & ~old.permitted) ||
	    (sets.effective & ~sets.permitted))
		return -EPERM;
	return commit_privileges(task, sets, task->cred->secure_bits);
}

int capabilities_drop_bounding(struct task *task, uint64_t capability)
{
	if (!may_set_capabilities(task->cred))
		return -EPERM;
	if (capability > LX_CAP_LAST_CAP)
		return -EINVAL;
	struct capability_sets sets = task->cred->capabilities;
	sets.bounding &= ~LX_CAP_BIT(capability);
	return commit_privileges(task, sets, task->cred->secure_bits);
}

int capabilities_set_ambient(struct task *task, uint64_t ambient)
{
	struct capability_sets sets = task->cred->capabilities;
	if (ambient & ~(sets.permitted & sets.inheritable))
		return -EPERM;
	sets.ambient = ambient;
	return commit_privileges(task, sets, task->cred->secure_bits);
}

int secure_bits_set(struct task *task, uint64_t bits)
{
	const uint32_t old = task->cred->secure_bits;
	const uint32_t locks = old & LX_SECBIT_ALL_LOCKS;
	const uint32_t frozen = locks | locks >> 1;
	if (((old ^ bits) & frozen) || (bits & ~(uint64_t)(LX_SECBIT_ALL | LX_SECBIT_ALL_LOCKS)) ||
	    !may_set_capabilities(task->cred))
		return -EPERM;
	return commit_privileges(task, task->cred->capabilities, bits);
}

int secure_bits_keep_capabilities(struct task *task, bool keep)
{
	const uint32_t others = task->cred->secure_bits & ~LX_SECBIT_KEEP_CAPS;
	if (others & LX_SECBIT_KEEP_CAPS_LOCKED)
		return -EPERM;
	return commit_privileges(task, task->cred->capabilities, others | (keep ? LX_SECBIT_KEEP_CAPS : 0));
}

int cred_enter_namespace(const struct cred *cred, struct user_namespace *namespace, struct cred **out)
{
	struct cred *copy;
	TRY(cred_copy(cred, &copy));
	user_namespace_unref(copy->user_namespace);
	copy->user_namespace = user_namespace_ref(namespace);
	copy->capabilities = (struct capability_sets){
	        .effective = LX_CAP_ALL, .permitted = LX_CAP_ALL, .bounding = LX_CAP_ALL};
	copy->secure_bits = 0;
	*out = copy;
	return 0;
}
