#include "runsc-compat/stand_in/nursery.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/procfs.h"
#include "launcher/refuse.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/host/files.h"

#define STATUS_MAX_BYTES 8192
/* The stand-in's child is the warden, whose child is the Sentry, whose children are the stubs. */
#define STUB_DEPTH 3

void oom_score_set(pid_t pid, int score)
{
	char path[PATH_MAX];
	char number[sizeof "-2147483648"];
	snprintf(path, sizeof path, "/proc/%d/oom_score_adj", pid);
	snprintf(number, sizeof number, "%d", score);
	const int error = file_set(AT_FDCWD, path, number);
	if (error < 0)
		report(LEVEL_WARNING, "process.oomScoreAdj cannot be set on the host: %s", error_text(error));
}

/* Its id in the innermost PID namespace, or 0. */
static pid_t inner_id(pid_t pid)
{
	char status[STATUS_MAX_BYTES];
	char *line =
	        procfs_read(pid, "status", status, sizeof status) >= 0 ? strstr(status, "\nNSpid:\t") : NULL;
	if (!line)
		return 0;
	*strchrnul(line + 1, '\n') = '\0';
	return strtol(strrchr(line, '\t'), NULL, 10);
}

static bool is_stub_of(pid_t pid, pid_t stand_in)
{
	struct process_status status = {.parent = pid};
	for (int depth = 0; depth < STUB_DEPTH; depth++)
		if (procfs_status(status.parent, &status) < 0)
			return false;
	return status.parent == stand_in;
}

static bool is_listed(pid_t id, const int32_t *ids, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		if (id > 0 && ids[i] == id)
			return true;
	return false;
}

int nursery_place(const struct stand_in_plan *plan, const int32_t *ids, unsigned count)
{
	/* New stubs start in the cgroup of the sandbox's first container. */
	const struct record *host = &plan->host->record;
	OWNED(pid_list) candidates = {0};
	const int error = cgroup_processes(&host->cgroup, &candidates);
	if (error < 0)
		return REFUSE("cannot list the sandbox's cgroup: %s", error_text(error));

	unsigned placed = 0;
	for (size_t i = candidates.count; i-- > 0 && placed < count;) {
		const pid_t pid = candidates.items[i];
		if (!is_listed(inner_id(pid), ids, count) || !is_stub_of(pid, host->stand_in.id))
			continue;
		TRY(cgroup_join(&plan->container->record.cgroup, pid));
		if (plan->process->oom_score_is_given)
			oom_score_set(pid, plan->process->description.oom_score_adjustment);
		placed++;
	}
	return placed == count ? 0 : REFUSE("cannot find the container's processes in its sandbox's cgroup");
}
