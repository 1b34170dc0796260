/* The directories of processes and threads, and those of their files that hold one setting. */
#include <inttypes.h>

#include "sentry/fs/proc/files.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/process.h"

#define OOM_ADJUSTMENT_MAX 1000

static int show_name(const struct synthetic_access *access, struct text *out)
{
	text_printf(out, "%s\n", access->subject->name);
	return 0;
}

static int store_name(const struct synthetic_access *access, struct bytes text)
{
	if (access->subject->process != access->caller->process)
		return -EINVAL;
	task_set_name(access->subject, (const char *)text.data);
	return 0;
}

static int show_personality(const struct synthetic_access *access, struct text *out)
{
	text_printf(out, "%08x\n", access->subject->attributes.personality);
	return 0;
}

static int show_oom_adjustment(const struct synthetic_access *access, struct text *out)
{
	text_printf(out, "%d\n", access->subject->process->attributes.oom_score_adjustment);
	return 0;
}

static int store_oom_adjustment(const struct synthetic_access *access, struct bytes text)
{
	int64_t value;
	TRY(synthetic_parse_number(text, -OOM_ADJUSTMENT_MAX, OOM_ADJUSTMENT_MAX, &value));
	int32_t *adjustment = &access->subject->process->attributes.oom_score_adjustment;
	if (value < 0 && value < *adjustment && !cred_capable(access->caller->cred, LX_CAP_SYS_RESOURCE))
		return -EACCES;
	*adjustment = (int32_t)value;
	return 0;
}

static int timer_slack_check(const struct synthetic_access *access)
{
	return access->caller == access->subject ||
	                       cred_capable_in(access->caller->cred, access->subject->cred->user_namespace,
	                                       LX_CAP_SYS_NICE)
	               ? 0
	               : -EPERM;
}

static int show_timer_slack(const struct synthetic_access *access, struct text *out)
{
	TRY(timer_slack_check(access));
	text_printf(out, "%" PRIu64 "\n", access->subject->attributes.timer_slack_ns);
	return 0;
}

static int store_timer_slack(const struct synthetic_access *access, struct bytes text)
{
	int64_t slack_ns;
	TRY(synthetic_parse_number(text, 0, INT64_MAX, &slack_ns));
	TRY(timer_slack_check(access));
	struct task_attributes *attributes = &access->subject->attributes;
	attributes->timer_slack_ns = slack_ns ? (uint64_t)slack_ns : attributes->default_timer_slack_ns;
	return 0;
}

static int show_children(const struct synthetic_access *access, struct text *out)
{
	const struct process *child;
	TAILQ_FOREACH (child, &access->subject->process->children, sibling_link)
		if (child->parent_task == access->subject)
			text_printf(out, "%d ", pid_number_in(access->pids, child->pid));
	return 0;
}

// clang-format off
#define TASK_ENTRIES(scope) \
	{"auxv", S_IFREG | 0400, SYNTHETIC_GUARDED, .show = proc_show_auxiliary_vector}, \
	SYNTHETIC_CONSTANT("cgroup", "0::/\n"), \
	SYNTHETIC_FILE("cmdline", proc_show_command_line), \
	{"comm", S_IFREG | 0644, SYNTHETIC_OPEN_TO_SELF | SYNTHETIC_REWRITABLE, .show = show_name, .store = store_name}, \
	{"cwd", SYNTHETIC_LINK_MODE, SYNTHETIC_GUARDED, .follow = proc_follow_working_directory}, \
	{"environ", S_IFREG | 0400, SYNTHETIC_GUARDED, .show = proc_show_environment}, \
	{"exe", SYNTHETIC_LINK_MODE, SYNTHETIC_GUARDED, .follow = proc_follow_executable}, \
	{"fd", S_IFDIR | 0500, SYNTHETIC_OPEN_TO_SELF, .family = &proc_descriptor_links}, \
	{"fdinfo", SYNTHETIC_DIRECTORY_MODE, SYNTHETIC_GUARDED, .family = &proc_descriptor_infos}, \
	{"gid_map", S_IFREG | 0644, .argument = ID_GROUP, .show = proc_show_id_map, .store = proc_store_id_map}, \
	SYNTHETIC_FILE("limits", proc_show_limits), \
	{"maps", S_IFREG | 0444, SYNTHETIC_GUARDED, .show = proc_show_maps, .ioctl = proc_query_maps}, \
	{"mem", S_IFREG | 0600, SYNTHETIC_GUARDED, .open = proc_open_memory}, \
	SYNTHETIC_FILE("mountinfo", proc_show_mountinfo), \
	SYNTHETIC_FILE("mounts", proc_show_mounts), \
	SYNTHETIC_DIRECTORY("net", proc_net_files), \
	{"ns", S_IFDIR | 0511, SYNTHETIC_OPEN_TO_SELF, .children = proc_namespace_links}, \
	{"oom_score_adj", S_IFREG | 0644, SYNTHETIC_REWRITABLE, .show = show_oom_adjustment, .store = store_oom_adjustment}, \
	{"pagemap", S_IFREG | 0400, SYNTHETIC_GUARDED, .open = proc_open_pagemap}, \
	{"personality", S_IFREG | 0400, SYNTHETIC_GUARDED, .show = show_personality}, \
	{"root", SYNTHETIC_LINK_MODE, SYNTHETIC_GUARDED, .follow = proc_follow_root}, \
	{"setgroups", S_IFREG | 0644, .show = proc_show_setgroups, .store = proc_store_setgroups}, \
	{"smaps", S_IFREG | 0444, SYNTHETIC_GUARDED, .show = proc_show_smaps}, \
	{"stat", S_IFREG | 0444, .argument = (scope), .show = proc_show_stat}, \
	SYNTHETIC_FILE("statm", proc_show_statm), \
	SYNTHETIC_FILE("status", proc_show_status), \
	{"uid_map", S_IFREG | 0644, .argument = ID_USER, .show = proc_show_id_map, .store = proc_store_id_map}
// clang-format on

static const struct synthetic_entry thread_entries[] = {
        TASK_ENTRIES(PROC_THREAD),
        SYNTHETIC_FILE("children", show_children),
        {0},
};

static struct pid *thread_find(const struct synthetic_access *directory, uint32_t index)
{
	struct pid *pid = pid_find(directory->pids, (int32_t)index);
	return pid && pid->task && pid->task->process == directory->subject->process ? pid : NULL;
}

static int64_t thread_next(const struct synthetic_access *directory, uint32_t index)
{
	if (thread_find(directory, index))
		return index;
	int64_t lowest = -1;
	const struct task *task;
	PROCESS_FOR_EACH_TASK (task, directory->subject->process) {
		const int64_t id = pid_number_in(directory->pids, task->pid);
		if (id > index && (lowest < 0 || id < lowest))
			lowest = id;
	}
	return lowest;
}

static const struct synthetic_family threads = {
        .member = &(const struct synthetic_entry)SYNTHETIC_DIRECTORY("", thread_entries),
        .next = thread_next,
        .find_task = thread_find,
};

/* Programs count their threads by the links of this directory. */
static void threads_update(const struct synthetic_access *access, struct inode_attributes *attributes)
{
	attributes->links = 2 + access->subject->process->task_count;
}

static const struct synthetic_entry process_entries[] = {
        TASK_ENTRIES(PROC_PROCESS),
        {"task", SYNTHETIC_DIRECTORY_MODE, .update = threads_update, .family = &threads},
        {"timerslack_ns", S_IFREG | 0666, SYNTHETIC_REWRITABLE, .show = show_timer_slack,
         .store = store_timer_slack},
        {0},
};

/* Any thread is found, but only those that lead a process are listed. */
static struct pid *process_directory_find(const struct synthetic_access *directory, uint32_t index)
{
	struct pid *pid = pid_find(directory->pids, (int32_t)index);
	return pid && pid->task ? pid : NULL;
}

static int64_t process_directory_next(const struct synthetic_access *directory, uint32_t index)
{
	for (;;) {
		const struct pid *pid = pid_find_from(directory->pids, (int32_t)index);
		if (!pid)
			return -1;
		index = pid_number_in(directory->pids, pid);
		if (pid->task && pid->process)
			return index;
		index++;
	}
}

const struct synthetic_family proc_processes = {
        .member = &(const struct synthetic_entry)SYNTHETIC_DIRECTORY("", process_entries),
        .next = process_directory_next,
        .find_task = process_directory_find,
};

int proc_show_self(const struct synthetic_access *access, struct text *out)
{
	const int32_t id = pid_number_in(access->pids, access->caller->process->pid);
	if (id == 0)
		return -ENOENT;
	text_printf(out, "%d", id);
	return 0;
}

int proc_show_thread_self(const struct synthetic_access *access, struct text *out)
{
	TRY(proc_show_self(access, out));
	text_printf(out, "/task/%d", pid_number_in(access->pids, access->caller->pid));
	return 0;
}
