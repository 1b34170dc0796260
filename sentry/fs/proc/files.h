/* The parts that /proc is put together from. Each function is a member of struct synthetic_entry. */
#pragma once

#include "sentry/fs/synthetic/synthetic.h"

/* task.c: /proc/PID */
extern const struct synthetic_family proc_processes;
int proc_show_self(const struct synthetic_access *access, struct text *out);
int proc_show_thread_self(const struct synthetic_access *access, struct text *out);

/* task_status.c. `argument` says whether figures are the whole process's or one thread's. */
enum proc_scope {
	PROC_THREAD,
	PROC_PROCESS,
};

int proc_show_status(const struct synthetic_access *access, struct text *out);
int proc_show_stat(const struct synthetic_access *access, struct text *out);
int proc_show_statm(const struct synthetic_access *access, struct text *out);
int proc_show_limits(const struct synthetic_access *access, struct text *out);

/* task_maps.c */
int proc_show_maps(const struct synthetic_access *access, struct text *out);
int proc_show_smaps(const struct synthetic_access *access, struct text *out);
int proc_query_maps(const struct synthetic_access *access, uint32_t command, guest_addr argument);

/* task_memory.c */
int proc_show_command_line(const struct synthetic_access *access, struct text *out);
int proc_show_environment(const struct synthetic_access *access, struct text *out);
int proc_show_auxiliary_vector(const struct synthetic_access *access, struct text *out);
int proc_follow_executable(const struct synthetic_access *access, struct path *out);

/* task_pages.c */
int proc_open_memory(const struct synthetic_access *access, struct file *file);
int proc_open_pagemap(const struct synthetic_access *access, struct file *file);

/* task_files.c */
extern const struct synthetic_family proc_descriptor_links;
extern const struct synthetic_family proc_descriptor_infos;
int proc_follow_root(const struct synthetic_access *access, struct path *out);
int proc_follow_working_directory(const struct synthetic_access *access, struct path *out);
int proc_show_mounts(const struct synthetic_access *access, struct text *out);
int proc_show_mountinfo(const struct synthetic_access *access, struct text *out);

/* task_namespaces.c. For an id map, `argument` is the enum id_kind. */
extern const struct synthetic_entry proc_namespace_links[];
int proc_show_id_map(const struct synthetic_access *access, struct text *out);
int proc_store_id_map(const struct synthetic_access *access, struct bytes text);
int proc_show_setgroups(const struct synthetic_access *access, struct text *out);
int proc_store_setgroups(const struct synthetic_access *access, struct bytes text);

/* system.c */
int proc_show_meminfo(const struct synthetic_access *access, struct text *out);
int proc_show_vmstat(const struct synthetic_access *access, struct text *out);
int proc_show_system_stat(const struct synthetic_access *access, struct text *out);
int proc_show_loadavg(const struct synthetic_access *access, struct text *out);
int proc_show_uptime(const struct synthetic_access *access, struct text *out);

/* sysctl.c: /proc/sys */
extern const struct synthetic_entry proc_sysctls[];

/* net.c: /proc/PID/net */
extern struct synthetic_entry proc_net_files[];
void proc_net_files_fill(void);

/* config.c */
int proc_show_config(const struct synthetic_access *access, struct text *out);
