#include "runsc-compat/lifecycle/lifecycle.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher/refuse.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/spec/seccomp.h"

/* For a container to end in good order, before the host is told to end it. */
#define ORDERLY_END_MS 2000

int lifecycle_read_process(struct container *container, struct process_spec *out)
{
	TRY(container_load_spec(container));
	const struct field top = field_top(&container->spec_document);
	const struct field process = field_member(&top, "process");
	TRY(process_spec_read(&process, out));
	out->description.capabilities.are_given = true;
	return seccomp_profile_compile(&container->spec_document, &out->description.seccomp_program);
}

static int start_refuse(enum container_status status)
{
	if (status == STATUS_RUNNING)
		return REFUSE("cannot start an already running container");
	if (status == STATUS_STOPPED)
		return REFUSE("cannot start a container that has stopped");
	return REFUSE("cannot start a container in the %s state", container_status_name(status));
}

static int program_start(struct container *container)
{
	const enum container_status status = container_status(container);
	if (status != STATUS_CREATED)
		return start_refuse(status);
	if (lifecycle_run_hooks(container, HOOK_START_CONTAINER) < 0) {
		lifecycle_kill(container);
		return -ECHILD;
	}
	const int error =
	        container_request(container, (struct container_request){.kind = REQUEST_START}, NULL);
	if (error == -EALREADY || error == -ESRCH)
		return start_refuse(error == -ESRCH ? STATUS_STOPPED : STATUS_RUNNING);
	if (error == -ETIMEDOUT)
		return REFUSE("the sandbox does not answer");
	if (error < 0 && container_status(container) == STATUS_CREATED)
		return REFUSE("the request to the sandbox failed: %s", error_text(error));
	/* A program that cannot be executed is the container's failure: it says so, and exits with 1. */
	return 0;
}

int lifecycle_start(struct container *container)
{
	if (!container->record.is_complete)
		return start_refuse(container_status(container));
	if (container_lock(container, true) < 0)
		return REFUSE("container does not exist");
	const int error = program_start(container);
	container_unlock(container);
	TRY(error);
	return lifecycle_run_hooks(container, HOOK_POSTSTART);
}

/* A stand-in that ends by itself has reaped all that it started, so the sandbox is asked first. */
void lifecycle_kill(struct container *container)
{
	const struct process_identity stand_in = container->record.stand_in;
	if (!process_is_alive(stand_in))
		return;
	/* By another process, since a sandbox that is stalled would keep this one waiting. */
	const pid_t asker = container->record.is_complete ? fork() : -1;
	if (asker == 0) {
		const struct container_request request = {.kind = REQUEST_SIGNAL, .signal = SIGKILL};
		host_close(host_fd_take(&container->folder));
		_exit(container_request(container, request, NULL) < 0);
	}
	if (asker < 0 || !process_await(stand_in, ORDERLY_END_MS))
		process_end(stand_in);
	if (asker > 0) {
		kill(asker, SIGKILL);
		waitpid(asker, NULL, 0);
	}
}

static int cgroup_claim_match(struct container *other, void *context)
{
	const struct container *container = context;
	const struct cgroup *own = &container->record.cgroup;
	const struct cgroup *theirs = &other->record.cgroup;
	const bool is_same = own->unit ? theirs->unit && strcmp(own->unit, theirs->unit) == 0
	                               : theirs->folder_count &&
	                                         strcmp(own->folders[0].value, theirs->folders[0].value) == 0;
	return is_same && strcmp(other->id, container->id) != 0 && process_is_alive(other->record.stand_in);
}

/* Once a container has stopped, a newer one may be given its cgroup. Returns whether one has been. */
static int cgroup_is_taken_over(struct container *container)
{
	OWNED(pid_list) members = {0};
	const struct cgroup *cgroup = &container->record.cgroup;
	if (!cgroup->unit && (cgroup_processes(cgroup, &members) < 0 || members.count == 0))
		return false;
	return containers_visit(container->runtime, cgroup_claim_match, container);
}

int lifecycle_destroy(struct container *container)
{
	lifecycle_kill(container);
	if (!TRY(cgroup_is_taken_over(container)))
		TRY(cgroup_destroy(&container->record.cgroup));
	if (!process_await(container->record.stand_in, FORCED_END_MS))
		return REFUSE("container init still running");
	if (container->record.stand_in.id || container->record.is_complete)
		TRY(lifecycle_run_hooks(container, HOOK_POSTSTOP));
	return container_forget(container);
}
