#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/procfs.h"
#include "base/text.h"
#include "launcher/paths.h"
#include "launcher/refuse.h"
#include "runsc-compat/cgroup/cgroup.h"

#define MEMBERSHIP_MAX_BYTES 65536

/* Processes are listed from the first that the host has. */
static const char *const controllers[] = {
        "pids",    "memory",  "cpu",      "cpuacct",    "cpuset", "blkio", "devices", "freezer",
        "hugetlb", "net_cls", "net_prio", "perf_event", "rdma",   "misc",  "systemd",
};

_Static_assert(ARRAY_SIZE(controllers) <= CGROUP_MAX_FOLDERS, "each may have a folder");

static bool filesystem_is(const char *path, long magic)
{
	struct statfs status;
	return statfs(path, &status) == 0 && status.f_type == magic;
}

bool cgroup_host_is_unified(void)
{
	return filesystem_is(CGROUP_TOP, CGROUP2_SUPER_MAGIC);
}

/* In the lines "ID:CONTROLLER,...:PATH" of /proc/PID/cgroup. The controller of v2 is "". */
static const char *membership_find(struct string_pool *pool, const char *lines, const char *controller)
{
	const char *wanted = string_pool_printf(
	        pool, ",%s%s,", strcmp(controller, "systemd") == 0 ? "name=" : "", controller);
	for (const char *line = lines, *end; (end = strchr(line, '\n')); line = end + 1) {
		const char *names = memchr(line, ':', end - line);
		const char *path = names ? memchr(names + 1, ':', end - names - 1) : NULL;
		if (path &&
		    strstr(string_pool_printf(pool, ",%.*s,", (int)(path - names - 1), names + 1), wanted))
			return string_pool_printf(pool, "%.*s", (int)(end - path - 1), path + 1);
	}
	return "/";
}

static void folder_add(struct cgroup *cgroup, struct string_pool *pool, const char *controller,
                       const char *top, const char *own_path, const char *path)
{
	const char *base = path[0] == '/' ? top : string_pool_printf(pool, "%s%s", top, own_path);
	/* In a container, the top of the mount may itself be the caller's cgroup. */
	if (access(base, F_OK) < 0)
		base = top;
	const char *folder = string_pool_printf(pool, "%s%s", base, path_normalise(pool, "/", path));
	cgroup->folders[cgroup->folder_count++] =
	        (struct pair){controller, path_normalise(pool, "/", folder)};
}

static int membership_read(pid_t pid, char lines[MEMBERSHIP_MAX_BYTES])
{
	const int error = procfs_read(pid, "cgroup", lines, MEMBERSHIP_MAX_BYTES);
	return error < 0 ? REFUSE("cannot read /proc/%d/cgroup: %s", pid, error_text(error)) : 0;
}

int cgroup_locate(struct cgroup *cgroup, struct string_pool *pool, const char *path)
{
	char own[MEMBERSHIP_MAX_BYTES] = "";
	if (strcmp(path_normalise(pool, "/", path), "/") == 0)
		return REFUSE("linux.cgroupsPath \"%s\" names no cgroup of the container's own", path);
	if (path[0] != '/')
		TRY(membership_read(getpid(), own));

	cgroup->folder_count = 0;
	if (cgroup_host_is_unified()) {
		/*
		 * Beside the caller's, since a cgroup that has processes can give its children no
		 * controllers.
		 */
		const char *above = path_normalise(pool, membership_find(pool, own, ""), "..");
		folder_add(cgroup, pool, CGROUP_UNIFIED, CGROUP_TOP, above, path);
	} else {
		for (size_t i = 0; i < ARRAY_SIZE(controllers); i++) {
			const char *top = string_pool_printf(pool, CGROUP_TOP "/%s", controllers[i]);
			if (filesystem_is(top, CGROUP_SUPER_MAGIC))
				folder_add(cgroup, pool, controllers[i], top,
				           membership_find(pool, own, controllers[i]), path);
		}
	}
	return pool->failed ? REFUSE("out of memory") : 0;
}

int cgroup_locate_unit(struct cgroup *cgroup, struct string_pool *pool, pid_t member)
{
	char lines[MEMBERSHIP_MAX_BYTES];
	TRY(membership_read(member, lines));
	const char *const hierarchies[] = {"", "systemd"};
	for (size_t i = 0; i < ARRAY_SIZE(hierarchies); i++) {
		const char *path = membership_find(pool, lines, hierarchies[i]);
		const char *name = strrchr(path, '/');
		/* systemd puts an underscore before a name that could be taken for a control file's. */
		if (name && (strcmp(name + 1, cgroup->unit) == 0 ||
		             (name[1] == '_' && strcmp(name + 2, cgroup->unit) == 0)))
			return cgroup_locate(cgroup, pool, path);
	}
	return REFUSE("systemd has not put the container in %s", cgroup->unit);
}

const char *cgroup_folder(const struct cgroup *cgroup, const char *controller)
{
	for (uint32_t i = 0; i < cgroup->folder_count; i++)
		if (strcmp(cgroup->folders[i].key, controller) == 0 ||
		    strcmp(cgroup->folders[i].key, CGROUP_UNIFIED) == 0)
			return cgroup->folders[i].value;
	return NULL;
}
