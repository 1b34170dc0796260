#include "sentry/namespace/set.h"

#include "base/memory.h"
#include "sentry/ipc/namespace.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/task.h"
#include "sentry/namespace/uts.h"
#include "sentry/net/namespace.h"
#include "sentry/security/cred.h"
#include "sentry/vfs/mount.h"

/* Every kind begins with its struct namespace, so a cast converts either way. */
static struct namespace *member(const struct namespace_set *set, enum namespace_kind kind)
{
	void *const members[NAMESPACE_KINDS] = {
	        [NAMESPACE_MOUNT] = set->mount, [NAMESPACE_PID] = set->pid_for_children,
	        [NAMESPACE_UTS] = set->uts,     [NAMESPACE_IPC] = set->ipc,
	        [NAMESPACE_NET] = set->net,
	};
	return members[kind];
}

/* Takes over the reference to `namespace`. */
static void member_replace(struct namespace_set *set, void *namespace)
{
	const enum namespace_kind kind = ((struct namespace *)namespace)->kind;
	struct namespace *old = member(set, kind);
	if (kind == NAMESPACE_MOUNT)
		set->mount = namespace;
	else if (kind == NAMESPACE_PID)
		set->pid_for_children = namespace;
	else if (kind == NAMESPACE_UTS)
		set->uts = namespace;
	else if (kind == NAMESPACE_IPC)
		set->ipc = namespace;
	else
		set->net = namespace;
	namespace_unref(old);
}

void namespace_set_put(struct namespace_set *set, struct namespace *namespace)
{
	CHECK(namespace->kind != NAMESPACE_USER);
	member_replace(set, namespace_ref(namespace));
}

int namespace_set_copy(const struct namespace_set *original, struct namespace_set **out)
{
	struct namespace_set *set = memory_new(struct namespace_set);
	if (!set)
		return -ENOMEM;
	set->references = 1;
	for (enum namespace_kind kind = 0; kind < NAMESPACE_KINDS; kind++)
		if (member(original, kind))
			namespace_set_put(set, member(original, kind));
	*out = set;
	return 0;
}

struct namespace_set *namespace_set_ref(struct namespace_set *set)
{
	set->references++;
	return set;
}

void namespace_set_unref(struct namespace_set *set)
{
	if (--set->references > 0)
		return;
	for (enum namespace_kind kind = 0; kind < NAMESPACE_KINDS; kind++)
		namespace_unref(member(set, kind));
	memory_free(set);
}

/* The kinds whose making needs nothing of a task. */
static int renew_simple_members(struct namespace_set *set, uint64_t flags, struct user_namespace *owner)
{
	if (flags & LX_CLONE_NEWUTS) {
		struct uts_namespace *uts;
		TRY(uts_namespace_new(owner, set->uts, &uts));
		member_replace(set, uts);
	}
	if (flags & LX_CLONE_NEWIPC) {
		struct ipc_namespace *ipc;
		TRY(ipc_namespace_new(owner, &ipc));
		member_replace(set, ipc);
	}
	if (flags & LX_CLONE_NEWNET) {
		struct net_namespace *net;
		TRY(net_namespace_new(owner, &net));
		member_replace(set, net);
	}
	return 0;
}

int namespace_set_new(struct user_namespace *owner, struct mount_namespace *mount, struct pid_namespace *pid,
                      struct namespace_set **out)
{
	OWNED(namespace_set) *set = NULL;
	TRY(namespace_set_copy(&(struct namespace_set){.mount = mount, .pid_for_children = pid}, &set));
	TRY(renew_simple_members(set, NAMESPACE_SET_FLAGS, owner));
	net_loopback_set_up(set->net, true);
	*out = TAKE(set);
	return 0;
}

int namespace_set_for_container(const struct namespace_set *shared, struct mount_namespace *mount,
                                uint64_t clone_flags, struct namespace_set **out)
{
	OWNED(namespace_set) *set = NULL;
	TRY(namespace_set_copy(shared, &set));
	namespace_set_put(set, &mount->namespace);
	TRY(renew_simple_members(set, clone_flags, kernel.users));
	if (clone_flags & LX_CLONE_NEWNET)
		net_loopback_set_up(set->net, true);
	if (clone_flags & LX_CLONE_NEWPID) {
		struct pid_namespace *pid;
		TRY(pid_namespace_new(kernel.users, kernel.namespaces->pid_for_children, &pid));
		member_replace(set, pid);
	}
	*out = TAKE(set);
	return 0;
}

int namespace_set_for_clone(struct task *task, uint64_t clone_flags, const struct cred *cred,
                            struct fs_context *fs, struct namespace_set **out)
{
	if (!(clone_flags & NAMESPACE_SET_FLAGS)) {
		*out = namespace_set_ref(task->namespaces);
		return 0;
	}
	struct user_namespace *owner = cred->user_namespace;
	if (!cred_capable_in(cred, owner, LX_CAP_SYS_ADMIN))
		return -EPERM;

	OWNED(namespace_set) *set = NULL;
	TRY(namespace_set_copy(task->namespaces, &set));
	TRY(renew_simple_members(set, clone_flags, owner));
	if (clone_flags & LX_CLONE_NEWPID) {
		if (set->pid_for_children != task_pid_namespace(task))
			return -EINVAL;
		struct pid_namespace *pid;
		TRY(pid_namespace_new(owner, set->pid_for_children, &pid));
		member_replace(set, pid);
	}
	/* Last, since it moves `fs`. */
	if (clone_flags & LX_CLONE_NEWNS) {
		struct mount_namespace *mount;
		TRY(mount_namespace_copy(owner, set->mount, fs, &mount));
		member_replace(set, mount);
	}
	*out = TAKE(set);
	return 0;
}

struct namespace *task_namespace(const struct task *task, enum namespace_kind kind)
{
	if (kind == NAMESPACE_USER)
		return &task->cred->user_namespace->namespace;
	if (kind == NAMESPACE_PID)
		return &task_pid_namespace(task)->namespace;
	return task->namespaces ? member(task->namespaces, kind) : NULL;
}
