#include "sentry/boot/boot.h"

#include "base/log.h"
#include "base/memory.h"
#include "platform/start.h"
#include "sentry/boot/command.h"
#include "sentry/boot/host_name.h"
#include "sentry/boot/launcher_link.h"
#include "sentry/boot/mounts.h"
#include "sentry/kernel/init.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/pid.h"
#include "sentry/namespace/uts.h"
#include "sentry/rewrite/rewrite.h"
#include "sentry/syscalls/dispatch.h"
#include "sentry/time/clock.h"
#include "sentry/vfs/fd_table.h"

static void step_require(int error, const char *step)
{
	if (error < 0) {
		log_line("the kernel cannot %s: %s", step, error_text(error));
		platform_exit(EXIT_OWN_FAILURE);
	}
}

static int user_become(struct task *init, const struct description *description)
{
	OWNED(cred) *cred = NULL;
	TRY(cred_new(kernel.users, description->process.user_id, description->process.group_id,
	             &description->process.group_id, 1, &cred));
	cred_commit(init, cred);
	return 0;
}

static void init_boot(struct task *init, void *argument)
{
	struct mounter *mounter = argument;
	const struct description *description = mounter->description;

	mounts_build(mounter, init);
	mount_namespace_lock(kernel.namespaces->mount);
	host_name_publish(init, description->container.hostname);
	init->fs->umask = description->host.umask;
	step_require(user_become(init, description), "set the user");
	step_require(command_start(init, description), "start the command");
}

static void command_changed(UNUSED struct process *command, int status, UNUSED void *argument)
{
	launcher_link_command_changed(status);
}

static int namespaces_create(struct mounter *mounter)
{
	/* These references are kept for good. */
	struct mount_namespace *mounts = mounts_root_new(mounter);
	struct pid_namespace *pids;
	TRY(pid_namespace_new(kernel.users, NULL, &pids));

	TRY(namespace_set_new(kernel.users, mounts, pids, &kernel.namespaces));
	return uts_name_set(kernel.namespaces->uts->host_name,
	                    bytes_of_string(mounter->description->container.hostname));
}

static int init_create(struct mounter *mounter)
{
	OWNED(path) root = mount_namespace_root(kernel.namespaces->mount);
	OWNED(cred) *cred = NULL;
	OWNED(fs_context) *fs = NULL;
	OWNED(fd_table) *fds = NULL;
	TRY(cred_new(kernel.users, 0, 0, NULL, 0, &cred));
	TRY(fs_context_new(&root, 0, &fs));
	TRY(fd_table_new(&fds));

	return init_start(&(struct init_setup){.cred = TAKE(cred),
	                                       .namespaces = namespace_set_ref(kernel.namespaces),
	                                       .fs = TAKE(fs),
	                                       .fds = TAKE(fds),
	                                       .boot = init_boot,
	                                       .command_changed = command_changed,
	                                       .argument = mounter});
}

void boot(const struct description *description)
{
	log_unsupported_enabled = description->verbose;
	syscall_tracing = description->trace_syscalls;
	rewriting_enabled = !description->no_rewrite;
	memory_set_limit(description->memory_limit_bytes);
	kernel.host = &description->host;
	step_require(time_init(description->host.tsc_is_clock), "start its clocks");
	step_require(user_namespace_new(NULL, &kernel.users), "make its user namespace");

	static struct mounter mounter;
	const int error = mounter_init(&mounter, description);
	/* The Gofer has said why it did not start. */
	if (error == -EPIPE)
		platform_exit(EXIT_OWN_FAILURE);
	step_require(error, "reach the Gofer");
	step_require(namespaces_create(&mounter), "make its namespaces");
	step_require(init_create(&mounter), "start init");
}
