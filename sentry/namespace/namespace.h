/*
 * What every kind of namespace has in common, and the set of them that a task lives in. Each kind embeds
 * `struct namespace namespace` as its first member.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/owned.h"

struct fs_context;
struct task;
struct user_namespace;

enum namespace_kind {
	NAMESPACE_USER,
	NAMESPACE_MOUNT,
	NAMESPACE_PID,
	NAMESPACE_UTS,
	NAMESPACE_IPC,
	NAMESPACE_NET,
	NAMESPACE_KINDS,
};

// clang-format off
struct namespace {
	enum namespace_kind kind;
	uint64_t references;
	uint64_t inode_number;        /* as in "net:[4026531840]" */
	struct user_namespace *owner; /* counted; NULL for the first user namespace */
	void (*free)(struct namespace *namespace);
};
// clang-format on

/* Starts with one reference. `free` frees the embedding struct, after the last; it must not block. */
void namespace_init(struct namespace *namespace, enum namespace_kind kind, struct user_namespace *owner,
                    void (*free)(struct namespace *namespace));
struct namespace *namespace_ref(struct namespace *namespace);
void namespace_unref(struct namespace *namespace);
DEFINE_OWNED(namespace, namespace_unref)

/* "user", "mnt", "pid", "uts", "ipc" or "net". */
const char *namespace_kind_name(enum namespace_kind kind);
/* Its CLONE_NEW* flag. */
uint64_t namespace_kind_flag(enum namespace_kind kind);

/* Counted, and never changed once a task has it. The user namespace is in the task's credentials instead. */
struct namespace_set {
	uint64_t references;
	struct mount_namespace *mount;
	struct pid_namespace *pid_for_children;
	struct uts_namespace *uts;
	struct ipc_namespace *ipc;
	struct net_namespace *net;
};

/* The sandbox's first set. Borrows `mount` and `pid`, and makes the others. */
MUST_CHECK int namespace_set_new(struct user_namespace *owner, struct mount_namespace *mount,
                                 struct pid_namespace *pid, struct namespace_set **out);
/* A container's set: `shared` with this mount namespace, and new ones of the kinds in `clone_flags`. */
MUST_CHECK int namespace_set_for_container(const struct namespace_set *shared, struct mount_namespace *mount,
                                           uint64_t clone_flags, struct namespace_set **out);
struct namespace_set *namespace_set_ref(struct namespace_set *set);
void namespace_set_unref(struct namespace_set *set);
DEFINE_OWNED(namespace_set, namespace_set_unref)

struct cred;

/*
 * The set for a child of `task`, given clone's flags: the task's own if they ask for no new namespace. `cred`
 * is the child's, from cred_for_clone. With CLONE_NEWNS, the child's own `fs` is moved into the copy. Fails
 * with -EPERM without CAP_SYS_ADMIN.
 */
MUST_CHECK int namespace_set_for_clone(struct task *task, uint64_t clone_flags, const struct cred *cred,
                                       struct fs_context *fs, struct namespace_set **out);

/* The namespace of that kind that the task is in, borrowed. NULL once the task has given it up at exit. */
struct namespace *task_namespace(const struct task *task, enum namespace_kind kind);
