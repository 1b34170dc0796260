/* /proc/PID/ns, and the files that set up a user namespace. */
#include "sentry/fs/proc/files.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/task.h"
#include "sentry/namespace/file.h"

static int namespace_follow(const struct synthetic_access *access, struct path *out)
{
	struct namespace *namespace = task_namespace(access->subject, access->argument);
	return namespace ? namespace_path(access->caller, namespace, out) : -ENOENT;
}

static int children_namespace_follow(const struct synthetic_access *access, struct path *out)
{
	struct pid_namespace *pids =
	        access->subject->namespaces ? access->subject->namespaces->pid_for_children : NULL;
	return pids && pids->init ? namespace_path(access->caller, &pids->namespace, out) : -ENOENT;
}

// clang-format off
#define NAMESPACE_LINK(name, kind) {name, SYNTHETIC_LINK_MODE, SYNTHETIC_GUARDED, kind, .follow = namespace_follow}
// clang-format on

const struct synthetic_entry proc_namespace_links[] = {
        NAMESPACE_LINK("ipc", NAMESPACE_IPC),
        NAMESPACE_LINK("mnt", NAMESPACE_MOUNT),
        NAMESPACE_LINK("net", NAMESPACE_NET),
        NAMESPACE_LINK("pid", NAMESPACE_PID),
        {"pid_for_children", SYNTHETIC_LINK_MODE, SYNTHETIC_GUARDED, .follow = children_namespace_follow},
        NAMESPACE_LINK("user", NAMESPACE_USER),
        NAMESPACE_LINK("uts", NAMESPACE_UTS),
        {0},
};

int proc_show_id_map(const struct synthetic_access *access, struct text *out)
{
	id_map_print(access->subject->cred->user_namespace, access->argument, access->opener, out);
	return 0;
}

int proc_store_id_map(const struct synthetic_access *access, struct bytes text)
{
	return id_map_write(access->subject->cred->user_namespace, access->argument, access->opener,
	                    access->caller->cred, text);
}

int proc_show_setgroups(const struct synthetic_access *access, struct text *out)
{
	text_printf(out, "%s\n", access->subject->cred->user_namespace->setgroups_denied ? "deny" : "allow");
	return 0;
}

int proc_store_setgroups(const struct synthetic_access *access, struct bytes text)
{
	return user_namespace_write_setgroups(access->subject->cred->user_namespace, access->opener, text);
}
