/* A container that runs although its record, which something else has damaged or removed, does not say so. */
#include "base/procfs.h"
#include "launcher/refuse.h"
#include "runsc-compat/cgroup/systemd.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/lifecycle/lifecycle.h"

/* Within one tick, the ids tell. */
static bool is_older(pid_t id, struct process_identity other)
{
	struct process_status status;
	return procfs_status(id, &status) == 0 &&
	       (status.start_ticks == other.start_ticks ? id < other.id
	                                                : status.start_ticks < other.start_ticks);
}

/*
 * `create` takes only an empty cgroup. One with an older process was the caller's, as with --ignore-cgroups.
 */
static bool cgroup_began_with(const struct cgroup *cgroup, struct process_identity stand_in)
{
	OWNED(pid_list) members = {0};
	if (cgroup_processes(cgroup, &members) < 0)
		return false;
	bool is_member = false;
	for (size_t i = 0; i < members.count; i++) {
		if (is_older(members.items[i], stand_in))
			return false;
		is_member |= members.items[i] == stand_in.id;
	}
	return is_member;
}

/* Finds what `create` would choose from the copy of the spec. */
static int cgroup_guess(struct container *container, pid_t stand_in, struct cgroup *cgroup)
{
	const char *path = "";
	struct field system;
	TRY(container_load_spec(container));
	const struct field top = field_top(&container->spec_document);
	TRY(member_object(&top, "linux", &system));
	TRY(member_string(&system, "cgroupsPath", &path));
	if (!container->runtime->uses_systemd)
		return cgroup_locate(cgroup, &container->pool, path[0] ? path : container->id);

	const char *slice;
	TRY(systemd_name(cgroup, &container->pool, path, container->id, &slice));
	return cgroup_locate_unit(cgroup, &container->pool, stand_in);
}

int lifecycle_end_stray(struct container *container)
{
	const struct process_identity stand_in = container_find_stray(container);
	if (!stand_in.id)
		return 0;
	struct cgroup cgroup = {.unit_is_users = container->runtime->is_rootless};
	const bool was_lenient = report_set_lenient(true);
	const bool has_cgroup = !container->runtime->ignores_cgroups &&
	                        cgroup_guess(container, stand_in.id, &cgroup) == 0 &&
	                        cgroup_began_with(&cgroup, stand_in);
	report_set_lenient(was_lenient);

	process_end(stand_in);
	if (has_cgroup)
		TRY(cgroup_destroy(&cgroup));
	return process_await(stand_in, FORCED_END_MS) ? 0 : REFUSE("container init still running");
}
