#include "sentry/fs/proc/proc.h"

#include <string.h>

#include "base/log.h"
#include "sentry/boot/host_facts.h"
#include "sentry/fs/proc/files.h"
#include "sentry/ipc/namespace.h"
#include "sentry/kernel/kernel.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/task.h"
#include "sentry/namespace/uts.h"
#include "sentry/vfs/lock.h"

static int show_cpuinfo(const struct synthetic_access *access UNUSED, struct text *out)
{
	text_append(out, bytes_of_string(kernel.host->cpuinfo));
	return 0;
}

static int show_filesystems(const struct synthetic_access *access UNUSED, struct text *out)
{
	for (size_t i = 0; filesystem_type_at(i); i++)
		text_printf(out, "nodev\t%s\n", filesystem_type_at(i)->name);
	return 0;
}

static int show_locks(const struct synthetic_access *access, struct text *out)
{
	locks_print(access->caller, out);
	return 0;
}

static int show_message_queues(const struct synthetic_access *access, struct text *out)
{
	message_queues_print(access->caller, out);
	return 0;
}

static int show_semaphore_sets(const struct synthetic_access *access, struct text *out)
{
	semaphore_sets_print(access->caller, out);
	return 0;
}

static int show_shared_segments(const struct synthetic_access *access, struct text *out)
{
	shared_segments_print(access->caller, out);
	return 0;
}

static const struct synthetic_entry sysvipc_entries[] = {
        SYNTHETIC_FILE("msg", show_message_queues),
        SYNTHETIC_FILE("sem", show_semaphore_sets),
        SYNTHETIC_FILE("shm", show_shared_segments),
        {0},
};

/* ps names terminals by this table. */
static const struct synthetic_entry tty_entries[] = {
        SYNTHETIC_CONSTANT("drivers", "/dev/tty             /dev/tty        5       0 system:/dev/tty\n"
                                      "/dev/ptmx            /dev/ptmx       5       2 system\n"
                                      "pty_slave            /dev/pts      136 0-1048575 pty:slave\n"
                                      "pty_master           /dev/ptm      128 0-1048575 pty:master\n"),
        {0},
};

static const struct synthetic_entry root_entries[] = {
        SYNTHETIC_CONSTANT("cmdline", "\n"),
        SYNTHETIC_FILE("config.gz", proc_show_config),
        SYNTHETIC_FILE("cpuinfo", show_cpuinfo),
        SYNTHETIC_CONSTANT("devices", "Character devices:\n  1 mem\n  5 /dev/tty\n  5 /dev/ptmx\n 10 misc\n"
                                      "128 ptm\n136 pts\n\nBlock devices:\n"),
        SYNTHETIC_CONSTANT("diskstats", ""),
        SYNTHETIC_FILE("filesystems", show_filesystems),
        SYNTHETIC_FILE("loadavg", proc_show_loadavg),
        SYNTHETIC_FILE("locks", show_locks),
        SYNTHETIC_FILE("meminfo", proc_show_meminfo),
        SYNTHETIC_CONSTANT("modules", ""),
        SYNTHETIC_LINK("mounts", "self/mounts"),
        SYNTHETIC_LINK("net", "self/net"),
        SYNTHETIC_CONSTANT("partitions", "major minor  #blocks  name\n\n"),
        {"self", SYNTHETIC_LINK_MODE, .show = proc_show_self},
        SYNTHETIC_FILE("stat", proc_show_system_stat),
        SYNTHETIC_CONSTANT("swaps", "Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority\n"),
        SYNTHETIC_DIRECTORY("sys", proc_sysctls),
        SYNTHETIC_DIRECTORY("sysvipc", sysvipc_entries),
        {"thread-self", SYNTHETIC_LINK_MODE, .show = proc_show_thread_self},
        SYNTHETIC_DIRECTORY("tty", tty_entries),
        SYNTHETIC_FILE("uptime", proc_show_uptime),
        SYNTHETIC_CONSTANT("version", UTS_SYSTEM_NAME " version " UTS_RELEASE " (sentry) " UTS_VERSION "\n"),
        SYNTHETIC_FILE("vmstat", proc_show_vmstat),
        {0},
};

static const struct synthetic_entry root = {"", SYNTHETIC_DIRECTORY_MODE, .children = root_entries,
                                            .family = &proc_processes};

static const struct filesystem_operations proc_operations = {
        .name = "proc",
        .magic = LX_PROC_SUPER_MAGIC,
        .traits = FILESYSTEM_UNCACHED_MISSES,
        .release = synthetic_release,
};

int proc_new(struct pid_namespace *namespace, struct filesystem **out)
{
	proc_net_files_fill();
	return synthetic_new(&proc_operations, &root, namespace, out);
}

static int proc_mount(struct task *task, const char *options, struct filesystem **out)
{
	struct pid_namespace *namespace = task_pid_namespace(task);
	if (!cred_capable_in(task->cred, namespace->namespace.owner, LX_CAP_SYS_ADMIN))
		return -EPERM;
	if (*options && strcmp(options, "hidepid=0") != 0) {
		LOG_UNSUPPORTED("the proc options %s", options);
		return -EINVAL;
	}
	return proc_new(namespace, out);
}

const struct filesystem_type proc_filesystem_type = {.name = "proc", .mount = proc_mount};
