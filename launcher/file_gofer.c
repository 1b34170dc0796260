#include "launcher/file_gofer.h"

#include <inttypes.h>
#include <string.h>

#include "gofer/rpc/start.h"
#include "launcher/audit/run_log.h"
#include "launcher/mounts.h"
#include "launcher/refuse.h"
#include "launcher/spawn.h"
#include "launcher/string_pool.h"

/* The program, four options and the NULL; the rules; and a staged mount's three. */
#define MAX_ARGUMENTS (6 + GUARD_MAX_RULES + 3 * DESCRIPTION_MAX_MOUNTS)

_Static_assert(2 * DESCRIPTION_MAX_MOUNTS <= GOFER_MAX_ROOTS, "any mount may be two roots");

struct command {
	struct string_pool pool;
	size_t count;
	const char *arguments[MAX_ARGUMENTS];
};

static void command_cleanup(struct command *command)
{
	string_pool_cleanup(&command->pool);
}

#define COMMAND_ADD(command, ...)                                                                            \
	((command)->arguments[(command)->count++] = string_pool_printf(&(command)->pool, __VA_ARGS__))

static void options_add(struct command *command, const struct guard_settings *guard)
{
	if (guard->protects_git)
		COMMAND_ADD(command, GOFER_OPTION_PROTECT_GIT);
	if (guard->true_owners)
		COMMAND_ADD(command, GOFER_OPTION_TRUE_OWNERS);
	if (guard->disk_limit_bytes)
		COMMAND_ADD(command, GOFER_OPTION_DISK "%" PRIu64, guard->disk_limit_bytes);
	if (audit_is_on(run_log()))
		COMMAND_ADD(command, GOFER_OPTION_AUDIT "%" PRIu64, run_log()->run);
	for (uint32_t i = 0; i < guard->rule_count; i++)
		COMMAND_ADD(command, GOFER_OPTION_RULE "%c:%s", guard->rules[i].kind, guard->rules[i].path);
}

static enum gofer_access root_access(const struct file_gofer_request *request,
                                     const struct mount_description *mount)
{
	if (mount->system)
		return GOFER_PUBLIC;
	if (mount->kind == MOUNT_SHARED && !mount->read_only)
		return GOFER_WRITABLE;
	return mount_covers_own_place(mount, request->mounts, request->mount_count) ? GOFER_PROTECTED
	                                                                            : GOFER_READ_ONLY;
}

static void roots_add(struct command *command, const struct file_gofer_request *request,
                      const struct mount_description *mount)
{
	if (!mount->layer_path || mount->kind == MOUNT_STAGED)
		COMMAND_ADD(command, "%c:%s", root_access(request, mount), mount->host_path);
	if (!mount->layer_path)
		return;
	/* A staged home stands for no folder of the host. */
	COMMAND_ADD(command, GOFER_OPTION_LAYER "%s",
	            strcmp(mount->host_path, mount->layer_path) == 0 ? mount->destination : mount->host_path);
	COMMAND_ADD(command, "%c:%s", mount->read_only ? GOFER_READ_ONLY : GOFER_WRITABLE, mount->layer_path);
}

int file_gofer_start(const struct file_gofer_request *request, pid_t *out)
{
	OWNED(command) command = {.count = 1, .arguments = {GOFER_PROGRAM}};
	options_add(&command, request->guard);
	for (uint32_t i = 0; i < request->mount_count; i++)
		if (mount_is_from_host(&request->mounts[i]))
			roots_add(&command, request, &request->mounts[i]);
	if (command.pool.failed)
		return REFUSE("out of memory");

	const int descriptors[] = {
	        request->null_fd, request->null_fd,
	        request->log_fd, [GOFER_SOCKET_FD] = request->socket, [GOFER_AUDIT_FD] = run_log()->fd};
	const int last = audit_is_on(run_log()) ? GOFER_AUDIT_FD : GOFER_SOCKET_FD;
	return helper_spawn(command.arguments, descriptors, last + 1, out);
}
