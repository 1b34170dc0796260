#include "launcher/limits/host_cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/host.h"
#include "base/math.h"
#include "base/procfs.h"

static uint64_t limit_read(const char *path)
{
	char text[32] = "";
	OWNED(host_fd) file = {open(path, O_RDONLY | O_CLOEXEC)};
	if (file.number < 0 || read(file.number, text, sizeof text - 1) < 0)
		return UINT64_MAX;
	const uint64_t bytes = strtoull(text, NULL, 10);
	return bytes ? bytes : UINT64_MAX; /* "max" */
}

/* In a container the mount's top may be the cgroup itself, so folders that are missing are passed over. */
static uint64_t lowest_on_path(const char *mount, const char *cgroup, const char *file)
{
	uint64_t lowest = UINT64_MAX;
	for (size_t length = strcspn(cgroup, "\n");; length--) {
		char path[PATH_MAX];
		const bool ends_name = (cgroup[length] == '/' || cgroup[length] == '\n') && length != 1;
		if (ends_name && snprintf(path, sizeof path, "%s%.*s/%s", mount, (int)length, cgroup, file) <
		                         (int)sizeof path)
			lowest = MIN(lowest, limit_read(path));
		if (length == 0)
			return lowest;
	}
}

uint64_t host_cgroup_memory_limit_bytes(void)
{
	static const char v1_label[] = ":memory:";
	static const char v2_label[] = "\n0::";
	char text[8192] = "\n";
	if (procfs_read(getpid(), "cgroup", text + 1, sizeof text - 1) < 0)
		return UINT64_MAX;

	const char *v1 = strstr(text, v1_label);
	const char *v2 = strstr(text, v2_label);
	if (v1)
		return lowest_on_path("/sys/fs/cgroup/memory", v1 + strlen(v1_label),
		                      "memory.limit_in_bytes");
	return v2 ? lowest_on_path("/sys/fs/cgroup", v2 + strlen(v2_label), "memory.max") : UINT64_MAX;
}
