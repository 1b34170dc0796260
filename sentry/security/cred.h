/*
 * Credentials: who a task is and what it may do. They are counted, and never change once shared: to change
 * them, copy, edit the copy and commit it. They give rights inside the sandbox only.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/capability.h"
#include "sentry/security/user_namespace.h"

struct id_set {
	uint32_t real;
	uint32_t effective;
	uint32_t saved;
	uint32_t filesystem;
};

/* Supplementary groups, sorted. */
struct group_list {
	uint64_t references;
	uint32_t count;
	group_id ids[];
};

struct capability_sets {
	uint64_t effective;
	uint64_t permitted;
	uint64_t inheritable;
	uint64_t bounding;
	uint64_t ambient;
};

struct cred {
	uint64_t references;
	struct id_set user;
	struct id_set group;
	struct group_list *groups; /* never NULL */
	struct capability_sets capabilities;
	uint32_t secure_bits;
	struct user_namespace *user_namespace;
};

/* User 0 gets every capability, and any other none. */
MUST_CHECK int cred_new(struct user_namespace *namespace, user_id user, group_id group,
                        const group_id *groups, size_t group_count, struct cred **out);
MUST_CHECK int cred_copy(const struct cred *original, struct cred **out);
struct cred *cred_ref(const struct cred *cred);
void cred_unref(const struct cred *cred);
DEFINE_OWNED(cred, cred_unref)

/* Replaces the groups of a copy. */
MUST_CHECK int cred_set_groups(struct cred *cred, const group_id *groups, size_t count);

/* Gives the task a reference to `cred`. A change of privilege makes its process undumpable, as on Linux. */
void cred_commit(struct task *task, const struct cred *cred);

/* Checks */

/* In the first user namespace: for what belongs to no namespace, such as raising a hard limit. */
bool cred_capable(const struct cred *cred, enum lx_capability capability);
/* Over whatever `namespace` owns. */
bool cred_capable_in(const struct cred *cred, const struct user_namespace *namespace,
                     enum lx_capability capability);
/* Over a file with these owners: in the cred's own namespace, where both must be mapped. */
bool cred_capable_over_file(const struct cred *cred, user_id owner, group_id group,
                            enum lx_capability capability);
/* The filesystem user is `owner`, or CAP_FOWNER applies. */
bool cred_owns_file(const struct cred *cred, user_id owner);
/* It is the filesystem group, or a supplementary one. */
bool cred_in_group(const struct cred *cred, group_id group);
/* It is the effective group, or a supplementary one. */
bool cred_in_effective_group(const struct cred *cred, group_id group);
/* The real, effective and saved ids are all these. */
bool cred_ids_all_equal(const struct cred *cred, user_id user, group_id group);
/* The rule of kill(2), but for SIGCONT's exception. */
bool cred_may_signal(const struct cred *sender, const struct cred *target);

enum inspect_ids {
	INSPECT_BY_REAL_IDS,       /* ptrace, process_vm_readv, kcmp, pidfd_getfd */
	INSPECT_BY_FILESYSTEM_IDS, /* /proc */
};

/* The "ptrace access mode check" of ptrace(2). */
bool task_may_inspect(const struct task *task, const struct task *target, enum inspect_ids ids);

/* The syscall edge */

/* An id as the holder of `cred` sees it: ID_OVERFLOW if it has no mapping there. */
uint32_t cred_show_user(const struct cred *cred, user_id user);
uint32_t cred_show_group(const struct cred *cred, group_id group);
/* An id that the holder of `cred` passed in. -EINVAL if it has no mapping, as -1 never has. */
MUST_CHECK int cred_map_user(const struct cred *cred, uint32_t inside, user_id *out);
MUST_CHECK int cred_map_group(const struct cred *cred, uint32_t inside, group_id *out);

/* Derived credentials */

/* What access(2) checks with: the real ids in place of the filesystem ids. */
MUST_CHECK int cred_for_access(const struct cred *cred, struct cred **out);

/* The task's own, or with CLONE_NEWUSER a copy that has every capability in a new user namespace. */
MUST_CHECK int cred_for_clone(struct task *task, uint64_t clone_flags, struct cred **out);

/* The program that execve is about to run. */
struct exec_privilege {
	uint32_t mode; /* without the set-id bits on a nosuid mount */
	user_id owner;
	group_id group;
	bool unsafe; /* traced without CAP_SYS_PTRACE, or sharing its fs_context with another process */
};

/* Honours no_new_privs. `secure` is the value of AT_SECURE. The result goes to attributes_exec. */
MUST_CHECK int cred_for_exec(const struct task *task, const struct exec_privilege *program, struct cred **out,
                             bool *secure);
