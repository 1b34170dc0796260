/* The root of all kernel state. Start-up fills `host`, `namespaces` and `users` before init_start. */
#pragma once

#include <stdint.h>

#include "base/containers.h"
#include "sentry/attributes/system.h"
#include "sentry/fs/pipe/limits.h"
#include "sentry/futex/table.h"
#include "sentry/limits/state.h"
#include "sentry/mm/state.h"
#include "sentry/net/state.h"
#include "sentry/vfs/notify_state.h"
#include "sentry/vfs/state.h"

#define KERNEL_DEFAULT_PID_MAX 4194304

struct kernel {
	const struct host_facts *host;
	struct namespace_set *namespaces;  /* the root ones */
	struct user_namespace *users;      /* the root one */
	struct task *init;                 /* the built-in PID 1 */
	LIST_HEAD(, container) containers; /* but for those that are ending */

	uint32_t task_count;    /* zombies included */
	uint32_t running_count; /* tasks that are neither blocked nor stopped */
	int32_t pid_max;
	uint64_t fork_count; /* since start-up, as is the next */
	uint64_t switch_count;
	uint64_t syscall_count;
	uint64_t last_pid_serial;
	uint64_t comparison_keys[2]; /* random once kcmp has used them */
	RB_HEAD(user_account_tree, user_account) user_accounts;

	struct limit_state limits;
	struct mm_state mm;
	struct vfs_state vfs;
	struct notify_state notify;
	struct pipe_limits pipes;
	struct net_state net;
	struct futex_table futexes;
	struct timekeeper *timekeeper;
	struct system_state system;
	uint64_t namespace_serial;
	struct filesystem *memfds; /* the tmpfs that holds them; NULL before the first */
	uint8_t boot_id[16];       /* random once /proc has shown it */
};

extern struct kernel kernel;
