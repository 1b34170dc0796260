#include "sentry/namespace/namespace.h"

#include "abi/process.h"
#include "sentry/kernel/kernel.h"
#include "sentry/security/user_namespace.h"

/* Where Linux's numbers begin. */
#define FIRST_INODE_NUMBER 0xf0000000ULL

static const struct {
	const char *name;
	uint64_t flag;
} kinds[NAMESPACE_KINDS] = {
        [NAMESPACE_USER] = {"user", LX_CLONE_NEWUSER}, [NAMESPACE_MOUNT] = {"mnt", LX_CLONE_NEWNS},
        [NAMESPACE_PID] = {"pid", LX_CLONE_NEWPID},    [NAMESPACE_UTS] = {"uts", LX_CLONE_NEWUTS},
        [NAMESPACE_IPC] = {"ipc", LX_CLONE_NEWIPC},    [NAMESPACE_NET] = {"net", LX_CLONE_NEWNET},
};

const char *namespace_kind_name(enum namespace_kind kind)
{
	return kinds[kind].name;
}

uint64_t namespace_kind_flag(enum namespace_kind kind)
{
	return kinds[kind].flag;
}

void namespace_init(struct namespace *namespace, enum namespace_kind kind, struct user_namespace *owner,
                    void (*free)(struct namespace *namespace))
{
	namespace->kind = kind;
	namespace->references = 1;
	namespace->inode_number = FIRST_INODE_NUMBER + kernel.namespace_serial++;
	namespace->owner = owner ? user_namespace_ref(owner) : NULL;
	namespace->free = free;
}

struct namespace *namespace_ref(struct namespace *namespace)
{
	namespace->references++;
	return namespace;
}

void namespace_unref(struct namespace *namespace)
{
	while (namespace && --namespace->references == 0) {
		struct user_namespace *owner = namespace->owner;
		namespace->free(namespace);
		namespace = owner ? &owner->namespace : NULL;
	}
}
