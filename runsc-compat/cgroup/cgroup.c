#include "runsc-compat/cgroup/cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/host.h"
#include "base/memory.h"
#include "launcher/refuse.h"
#include "runsc-compat/cgroup/systemd.h"
#include "runsc-compat/host/files.h"

#define FOLDER_MODE 0755
#define CONTROL_FILE_MAX_BYTES ((size_t)32 << 20)
#define DESTROY_PATIENCE_MS 30000
#define DESTROY_POLL_MS 1

static int folder_open(const char *folder)
{
	return folder ? host_call(SYS_openat, AT_FDCWD, folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -ENOENT;
}

int cgroup_open(const struct cgroup *cgroup, const char *controller, const char *file)
{
	OWNED(host_fd) folder = {TRY(folder_open(cgroup_folder(cgroup, controller)))};
	return host_call(SYS_openat, folder.number, file, O_RDONLY | O_CLOEXEC);
}

int cgroup_read(const struct cgroup *cgroup, const char *controller, const char *file, struct text *contents)
{
	OWNED(host_fd) opened = {TRY(cgroup_open(cgroup, controller, file))};
	return stream_read(opened.number, CONTROL_FILE_MAX_BYTES, contents);
}

bool cgroup_is_permitted(const struct cgroup *cgroup)
{
	for (uint32_t i = 0; i < cgroup->folder_count; i++) {
		char path[PATH_MAX];
		snprintf(path, sizeof path, "%s", cgroup->folders[i].value);
		while (access(path, F_OK) < 0 && strchr(path + 1, '/'))
			*strrchr(path, '/') = '\0';
		if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) < 0)
			return false;
	}
	return cgroup->folder_count > 0;
}

/* One that cannot be enabled shows later, if a setting needs it. */
static void controllers_enable(int parent)
{
	static const char *const wanted[] = {"+cpu",  "+cpuset",  "+io",  "+memory",
	                                     "+pids", "+hugetlb", "+misc"};
	OWNED(text) available = {0};
	OWNED(text) enabled = {0};
	if (file_read_whole(parent, "cgroup.controllers", CONTROL_FILE_MAX_BYTES, &available) < 0 ||
	    file_read_whole(parent, "cgroup.subtree_control", CONTROL_FILE_MAX_BYTES, &enabled) < 0 ||
	    strcmp(text_string(&available), text_string(&enabled)) == 0)
		return;
	/* Where there are processes, enabling only some would turn the parent into a domain of threads. */
	OWNED(text) members = {0};
	const bool is_root = faccessat(parent, "cgroup.type", F_OK, 0) < 0;
	if (!is_root &&
	    (file_read_whole(parent, "cgroup.procs", CONTROL_FILE_MAX_BYTES, &members) < 0 || members.length))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		IGNORE(file_set(parent, "cgroup.subtree_control", wanted[i]));
}

/* A new cpuset of v1 has no processors and no memory, and admits no process. */
static int cpuset_inherit(int parent, int child)
{
	static const char *const files[] = {"cpuset.cpus", "cpuset.mems"};
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		OWNED(text) own = {0};
		OWNED(text) inherited = {0};
		TRY(file_read_whole(child, files[i], CONTROL_FILE_MAX_BYTES, &own));
		if (own.length > strlen("\n"))
			continue;
		TRY(file_read_whole(parent, files[i], CONTROL_FILE_MAX_BYTES, &inherited));
		TRY(file_set(child, files[i], text_string(&inherited)));
	}
	return 0;
}

/* Goes down from the top, since each level depends on the one above. */
static int folder_make(const struct pair *folder)
{
	const bool is_unified = strcmp(folder->key, CGROUP_UNIFIED) == 0;
	if (!is_unified && strcmp(folder->key, "cpuset") != 0)
		return folders_make(folder->value, FOLDER_MODE);

	const char *top = is_unified ? CGROUP_TOP : CGROUP_TOP "/cpuset";
	SCOPED char *names = memory_copy_string(folder->value + strlen(top));
	if (!names)
		return -ENOMEM;
	OWNED(host_fd) parent = {TRY(folder_open(top))};
	char *rest;
	for (const char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
		if (is_unified)
			controllers_enable(parent.number);
		if (mkdirat(parent.number, name, FOLDER_MODE) < 0 && errno != EEXIST)
			return -errno;
		OWNED(host_fd) above = {host_fd_take(&parent)};
		parent.number =
		        TRY(host_call(SYS_openat, above.number, name, O_PATH | O_DIRECTORY | O_CLOEXEC));
		if (!is_unified)
			TRY(cpuset_inherit(above.number, parent.number));
	}
	return 0;
}

int cgroup_make(const struct cgroup *cgroup)
{
	for (uint32_t i = 0; i < cgroup->folder_count; i++) {
		const int error = folder_make(&cgroup->folders[i]);
		if (error < 0)
			return REFUSE("cannot make the cgroup %s: %s", cgroup->folders[i].value,
			              error_text(error));
	}
	return 0;
}

static int folder_join(const struct pair *folder, pid_t pid)
{
	char number[sizeof "-2147483648"];
	snprintf(number, sizeof number, "%d", pid);
	OWNED(host_fd) opened = {TRY(folder_open(folder->value))};
	/* A thread that moves itself is spared a lock that takes milliseconds to get. */
	const bool as_thread = pid == 0 && strcmp(folder->key, CGROUP_UNIFIED) != 0;
	return file_set(opened.number, as_thread ? "tasks" : "cgroup.procs", number);
}

int cgroup_join(const struct cgroup *cgroup, pid_t pid)
{
	for (uint32_t i = 0; i < cgroup->folder_count; i++) {
		const int error = folder_join(&cgroup->folders[i], pid);
		if (error < 0)
			return REFUSE("cannot join the cgroup %s: %s", cgroup->folders[i].value,
			              error_text(error));
	}
	return 0;
}

void pid_list_cleanup(struct pid_list *list)
{
	memory_free(list->items);
	*list = (struct pid_list){0};
}

int cgroup_processes(const struct cgroup *cgroup, struct pid_list *out)
{
	OWNED(text) lines = {0};
	const int error = cgroup->folder_count
	                          ? cgroup_read(cgroup, cgroup->folders[0].key, "cgroup.procs", &lines)
	                          : 0;
	if (error < 0 && error != -ENOENT && error != -ENODEV)
		return error;

	struct pid_list list = {.items = memory_array(lines.length / strlen("1\n") + 1, sizeof(pid_t))};
	if (!list.items)
		return -ENOMEM;
	for (const char *line = text_string(&lines), *end; (end = strchr(line, '\n')); line = end + 1) {
		/* A process of another PID namespace is listed as 0. */
		const pid_t pid = strtol(line, NULL, 10);
		if (pid > 0)
			list.items[list.count++] = pid;
	}
	*out = list;
	return 0;
}

/* An id may have been reused since it was listed, so each is pinned first and then looked for again. */
static void members_kill(const struct cgroup *cgroup)
{
	enum {
		BATCH = 64
	};
	OWNED(pid_list) before = {0};
	OWNED(pid_list) after = {0};
	int pinned[BATCH];
	if (cgroup_processes(cgroup, &before) < 0)
		return;
	const size_t count = before.count < BATCH ? before.count : BATCH;
	for (size_t i = 0; i < count; i++)
		pinned[i] = host_call(SYS_pidfd_open, before.items[i], 0);

	IGNORE(cgroup_processes(cgroup, &after));
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < after.count; j++)
			if (after.items[j] == before.items[i] && pinned[i] >= 0)
				IGNORE(host_call(SYS_pidfd_send_signal, pinned[i], SIGKILL, NULL, 0));
		host_close(pinned[i]);
	}
}

/* One with cgroups beneath it is someone else's too, and stays. */
static bool folder_is_shared(const char *folder)
{
	struct stat status;
	return stat(folder, &status) == 0 && status.st_nlink > 2;
}

static int folder_remove(const struct cgroup *cgroup, const char *folder)
{
	for (int waited_ms = 0;; waited_ms += DESTROY_POLL_MS) {
		const int error = host_call(SYS_rmdir, folder);
		if (error == 0 || error == -ENOENT || error == -ENOTDIR)
			return 0;
		if (error != -EBUSY || waited_ms >= DESTROY_PATIENCE_MS)
			return REFUSE("cannot remove the cgroup %s: %s", folder, error_text(error));
		members_kill(cgroup);
		if (folder_is_shared(folder))
			return 0;
		poll(NULL, 0, DESTROY_POLL_MS);
	}
}

int cgroup_destroy(const struct cgroup *cgroup)
{
	if (cgroup->unit) {
		members_kill(cgroup);
		TRY(systemd_stop(cgroup));
	}
	for (uint32_t i = 0; i < cgroup->folder_count; i++)
		TRY(folder_remove(cgroup, cgroup->folders[i].value));
	return 0;
}
