/* Whether a container runs, as its stand-in and its sandbox say. */
#include <fcntl.h>
#include <sys/file.h>

#include "base/procfs.h"
#include "launcher/client.h"
#include "runsc-compat/cli/output.h"
#include "runsc-compat/spec/spec.h"
#include "runsc-compat/state/container.h"

const char *container_socket(struct container *container)
{
	return string_pool_printf(&container->pool, "%s/%s/" CONTAINER_SOCKET_FILE, container->runtime->root,
	                          container->record.sandbox_id);
}

int container_request(struct container *container, struct container_request request,
                      struct container_reply *reply)
{
	if (!container->record.is_complete || !process_is_alive(container->record.stand_in))
		return -ESRCH;
	request.container_id = container->id;
	const int error = sandbox_request(container_socket(container), &request, reply);
	const bool is_gone = error == -ECONNREFUSED || error == -EPIPE ||
	                     (error == -ENOENT && request.kind != REQUEST_START);
	return is_gone ? -ESRCH : error;
}

/* Returns 0 if there is none, or none that has an id in the caller's PID namespace. */
static pid_t lock_holder(int file)
{
	struct flock lock = {.l_type = F_WRLCK};
	return fcntl(file, F_GETLK, &lock) == 0 && lock.l_type == F_WRLCK && lock.l_pid > 0 ? lock.l_pid : 0;
}

struct process_identity container_find_stray(const struct container *container)
{
	OWNED(host_fd) file = {host_call(SYS_openat, container->folder.number, CONTAINER_EXIT_FILE,
	                                 O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
	const pid_t holder = file.number < 0 ? 0 : lock_holder(file.number);
	struct process_status status;
	/* If it still has the lock afterwards, its id has not gone to another meanwhile. */
	if (!holder || procfs_status(holder, &status) < 0 || lock_holder(file.number) != holder)
		return (struct process_identity){0};
	const struct process_identity recorded = container->record.stand_in;
	const bool is_recorded = recorded.id == holder && recorded.start_ticks == status.start_ticks;
	return is_recorded ? (struct process_identity){0}
	                   : (struct process_identity){holder, status.start_ticks};
}

/* `create` holds the lock until the record is complete. */
static bool is_being_created(struct container *container)
{
	if (container->is_locked)
		return false;
	if (flock(container->folder.number, LOCK_SH | LOCK_NB) < 0)
		return true;
	flock(container->folder.number, LOCK_UN);
	return false;
}

enum container_status container_status(struct container *container)
{
	static const enum container_status statuses[CONTAINER_STATE_COUNT] = {
	        [CONTAINER_CREATED] = STATUS_CREATED,
	        [CONTAINER_RUNNING] = STATUS_RUNNING,
	        [CONTAINER_PAUSED] = STATUS_PAUSED,
	};
	if (!container->record.is_complete)
		return is_being_created(container) || process_is_alive(container->record.stand_in)
		               ? STATUS_CREATING
		               : STATUS_STOPPED;
	OWNED(container_reply) reply = {0};
	const int error =
	        container_request(container, (struct container_request){.kind = REQUEST_STATE}, &reply);
	/* A sandbox that does not answer has not stopped. */
	return error == -ESRCH ? STATUS_STOPPED : error < 0 ? STATUS_RUNNING : statuses[reply.state];
}

const char *container_status_name(enum container_status status)
{
	static const char *const names[] = {"creating", "created", "running", "paused", "stopped"};
	return names[status];
}

int container_describe(struct container *container, enum container_status status, json_object *state)
{
	struct pair_list annotations = {0};
	const char *version = SPEC_VERSION;
	TRY(container_load_spec(container));
	TRY(spec_read_annotations(&container->spec_document, &annotations));
	const struct field top = field_top(&container->spec_document);
	TRY(member_string(&top, "ociVersion", &version));

	output_string(state, "ociVersion", version);
	output_string(state, "id", container->id);
	output_signed(state, "pid", status == STATUS_STOPPED ? 0 : container->record.stand_in.id);
	output_string(state, "status", container_status_name(status));
	output_string(state, "bundle", container->record.bundle);
	if (annotations.count == 0)
		return 0;
	json_object *object = output_object(state, "annotations");
	for (uint32_t i = 0; i < annotations.count; i++)
		output_string(object, annotations.items[i].key, annotations.items[i].value);
	return 0;
}
