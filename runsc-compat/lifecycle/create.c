#include <fcntl.h>
#include <string.h>

#include "launcher/refuse.h"
#include "runsc-compat/cgroup/settings.h"
#include "runsc-compat/cgroup/systemd.h"
#include "runsc-compat/cli/output.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/host/files.h"
#include "runsc-compat/host/namespaces.h"
#include "runsc-compat/lifecycle/lifecycle.h"
#include "runsc-compat/lifecycle/pod.h"
#include "runsc-compat/lifecycle/translate.h"

struct creation {
	struct container *container;
	const struct create_request *request;
	struct text spec_text;
	struct spec spec;
	struct pod_choice pod;
	struct description description;
	struct resources resources;
	const char *slice; /* with the systemd driver */
};

static void creation_cleanup(struct creation *creation)
{
	text_cleanup(&creation->spec_text);
	pod_choice_cleanup(&creation->pod);
}

static int spec_load(struct creation *creation)
{
	struct container *container = creation->container;
	const struct create_request *request = creation->request;
	const char *path = string_pool_printf(&container->pool, "%s/" SPEC_FILE, request->bundle);
	if (request->own_spec)
		text_append(&creation->spec_text, bytes_of_string(request->own_spec));
	const int error = request->own_spec
	                          ? text_status(&creation->spec_text)
	                          : file_read_whole(AT_FDCWD, path, DOCUMENT_MAX_BYTES, &creation->spec_text);
	if (error == -ENOENT)
		return REFUSE("JSON specification file " SPEC_FILE " not found in %s", request->bundle);
	if (error < 0)
		return REFUSE("cannot read %s: %s", path, error_text(error));
	TRY(document_parse(&container->spec_document, SPEC_FILE, bytes_of_text(&creation->spec_text)));
	return spec_read(&container->spec_document, &creation->spec);
}

struct resources lifecycle_resources(const struct record *record, const struct resources *resources)
{
	struct resources result = *resources;
	if (record->is_pod) {
		result.cpu_shares = 0;
		result.task_limit = 0;
	}
	return result;
}

/* All that can be checked without changing the host. */
static int description_make(struct creation *creation)
{
	struct container *container = creation->container;
	const struct create_request *request = creation->request;
	TRY(stand_in_check_descriptors(request->extra_descriptors));
	TRY(spec_load(creation));
	TRY(stand_in_check_console(&creation->spec.process, request->console_socket, request->is_detached));
	TRY(pod_choose(&creation->pod, &creation->spec));

	const struct translation translation = {
	        .runtime = container->runtime,
	        .document = &container->spec_document,
	        .spec = &creation->spec,
	        .id = container->id,
	        .bundle = request->bundle,
	        .joins_sandbox = creation->pod.joins_sandbox,
	        .shared_namespaces = creation->pod.shared_namespaces,
	        .pid_namespace_of = creation->pod.pid_namespace_of,
	        .is_engineless = request->own_spec != NULL,
	};
	TRY(translate(&translation, &creation->description));
	creation->description.process.extra_stream_count = request->extra_descriptors;
	return 0;
}

static void record_begin(struct creation *creation)
{
	struct container *container = creation->container;
	struct record *record = &container->record;
	const char *sandbox_id = creation->pod.joins_sandbox ? creation->pod.host.id : container->id;
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	record->bundle = creation->request->bundle;
	record->root_path = creation->description.container.mounts[0].host_path;
	record->created = string_pool_printf(&container->pool, "%s", time_format(now).text);
	record->sandbox_id = string_pool_printf(&container->pool, "%s", sandbox_id);
	record->network_rules = runtime_network_rules(container->runtime, &container->pool);
	record->is_pod = creation->pod.starts_pod;
	creation->resources = lifecycle_resources(record, &creation->spec.resources);
}

/* One that others use is never recorded, since `delete` kills whatever is in it. */
static int cgroup_choose(struct creation *creation)
{
	struct container *container = creation->container;
	const struct runtime *runtime = container->runtime;
	const char *path = creation->spec.cgroups_path;
	struct cgroup cgroup = {.unit_is_users = runtime->is_rootless};
	if (runtime->ignores_cgroups)
		return 0;
	if (runtime->uses_systemd) {
		container->record.cgroup = cgroup;
		return systemd_name(&container->record.cgroup, &container->pool, path, container->id,
		                    &creation->slice);
	}

	TRY(cgroup_locate(&cgroup, &container->pool, path[0] ? path : container->id));
	if (!cgroup_is_permitted(&cgroup)) {
		if (resources_are_set(&creation->resources))
			return REFUSE(
			        "linux.resources cannot be set, since this user can make no cgroup; to go "
			        "without, give the runtime --ignore-cgroups");
		if (runtime->is_rootless || cgroup.folder_count == 0)
			return 0;
	}
	OWNED(pid_list) members = {0};
	if (cgroup_processes(&cgroup, &members) == 0 && members.count > 0)
		return REFUSE("container's cgroup is not empty: %s has %zu processes",
		              cgroup.folders[0].value, members.count);
	container->record.cgroup = cgroup;
	return 0;
}

static int cgroup_fill(struct creation *creation)
{
	struct container *container = creation->container;
	TRY(container_save(container));
	TRY(cgroup_make(&container->record.cgroup));
	return cgroup_apply(&container->record.cgroup, &creation->resources);
}

/* A scope starts with a process, and only then is it known where systemd has put it. */
static int scope_start(struct creation *creation, pid_t stand_in)
{
	struct container *container = creation->container;
	struct cgroup *cgroup = &container->record.cgroup;
	if (systemd_start(cgroup, creation->slice, stand_in, &creation->resources) < 0) {
		/* A unit of that name may be another's. */
		cgroup->unit = NULL;
		return -EINVAL;
	}
	TRY(cgroup_locate_unit(cgroup, &container->pool, stand_in));
	if (!cgroup_is_permitted(cgroup) && !resources_are_set(&creation->resources))
		cgroup->folder_count = 0;
	TRY(cgroup_fill(creation));
	return cgroup_join(cgroup, stand_in);
}

static int stand_in_start(struct creation *creation, struct stand_in_child *stand_in)
{
	struct container *container = creation->container;
	const struct stand_in_plan plan = {
	        .container = container,
	        .description = &creation->description,
	        .process = &creation->spec.process,
	        .spec = &creation->spec,
	        .host = creation->pod.joins_sandbox ? &creation->pod.host : NULL,
	        .joins_cgroup = !creation->slice,
	        .console_socket = creation->request->console_socket,
	};
	TRY(stand_in_fork(stand_in, &plan));
	TRY(process_identify(stand_in->id, &container->record.stand_in));
	if (creation->slice) {
		TRY(container_save(container));
		TRY(scope_start(creation, stand_in->id));
	} else {
		TRY(cgroup_fill(creation));
	}
	return stand_in_boot(stand_in, &plan);
}

static int container_build(struct creation *creation, struct stand_in_child *stand_in)
{
	struct container *container = creation->container;
	record_begin(creation);
	TRY(cgroup_choose(creation));
	creation->description.container.has_nursery =
	        creation->pod.host.record.cgroup.folder_count &&
	        (creation->slice || container->record.cgroup.folder_count);
	TRY(stand_in_start(creation, stand_in));

	TRY(lifecycle_run_hooks(container, HOOK_PRESTART));
	TRY(lifecycle_run_hooks(container, HOOK_CREATE_RUNTIME));
	TRY(lifecycle_run_hooks(container, HOOK_CREATE_CONTAINER));
	/* After the hooks, which may have added the interfaces that they name. */
	TRY(namespace_set_sysctls(stand_in->id, &creation->spec.sysctls));

	container->record.is_complete = true;
	TRY(container_save(container));
	return stand_in_release(stand_in, creation->request->pid_file);
}

int lifecycle_create(struct container *container, const struct create_request *request,
                     struct stand_in_child *stand_in)
{
	OWNED(creation) creation = {
	        .container = container, .request = request, .pod = pod_choice_none(container->runtime)};
	TRY(description_make(&creation));
	TRY(container_claim(container, bytes_of_text(&creation.spec_text)));

	const int error = container_build(&creation, stand_in);
	if (error < 0) {
		/* An engine shows the last error, which must stay the cause. */
		const bool was_lenient = report_set_lenient(true);
		stand_in_abandon(stand_in);
		IGNORE(lifecycle_destroy(container));
		report_set_lenient(was_lenient);
	}
	container_unlock(container);
	return error;
}
