#include "platform/host/isolate.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "base/capabilities.h"
#include "base/filter.h"
#include "base/host.h"
#include "base/landlock.h"
#include "base/log.h"

extern const struct filter_program sentry_filter[];

bool isolate_children(void)
{
	/* No id is ever mapped into the user namespace. Root may do without one. */
	return host_call(SYS_unshare, CLONE_NEWUSER | CLONE_NEWPID) == 0 ||
	       host_call(SYS_unshare, CLONE_NEWPID) == 0;
}

static int root_make_empty(void)
{
	TRY(host_call(SYS_unshare, CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS));
	TRY(host_call(SYS_mount, NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	/* Any folder that every host has would do as the mount point. */
	TRY(host_call(SYS_mount, "empty", "/proc", "tmpfs", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC,
	              NULL));
	TRY(host_call(SYS_chdir, "/proc"));
	TRY(host_call(SYS_pivot_root, ".", "."));
	return host_call(SYS_umount2, ".", MNT_DETACH);
}

void capabilities_drop(void)
{
	const int result = host_capabilities_keep(0);
	if (result < 0)
		log_fatal("cannot drop capabilities: %s", error_text(result));
}

/* A core dump would write workload memory to the host. Only a limit of 1 also stops a piped one. */
static void core_dumps_disable(void)
{
	if (host_call(SYS_setrlimit, RLIMIT_CORE, (&(struct rlimit){1, 1})) < 0)
		host_call(SYS_setrlimit, RLIMIT_CORE, (&(struct rlimit){0, 0}));
}

void isolate_self(bool has_namespaces)
{
	const bool has_empty_root = has_namespaces && root_make_empty() == 0;
	capabilities_drop();
	core_dumps_disable();

	const int landlock = landlock_confine(NULL, 0);
	if (landlock == -EOPNOTSUPP && !has_empty_root)
		log_fatal("this host offers neither Landlock nor user namespaces, so the sandbox cannot be "
		          "confined; "
		          "add landlock to the kernel's lsm= list, or allow user namespaces");
	if (landlock < 0 && landlock != -EOPNOTSUPP)
		log_fatal("cannot apply Landlock: %s", error_text(landlock));
}

void isolate_syscalls(unsigned features)
{
	const int result = filter_install(sentry_filter[features], SECCOMP_FILTER_FLAG_TSYNC);
	if (result != 0)
		log_fatal("cannot install the Sentry's seccomp filter: %s",
		          error_text(result < 0 ? result : -ESRCH));
}
