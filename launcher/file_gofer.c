#include "launcher/file_gofer.h"

#include <string.h>

#include "gofer/rpc/start.h"
#include "launcher/refuse.h"
#include "launcher/spawn.h"
#include "launcher/string_pool.h"

_Static_assert(DESCRIPTION_MAX_MOUNTS <= GOFER_MAX_ROOTS, "any mount may be a root");

static enum gofer_access root_access(const struct mount_description *mount)
{
	if (mount->system)
		return GOFER_PUBLIC;
	if (mount->kind == MOUNT_SHARED && !mount->read_only)
		return GOFER_WRITABLE;
	return strcmp(mount->host_path, mount->destination) == 0 ? GOFER_PROTECTED : GOFER_READ_ONLY;
}

int file_gofer_start(const struct file_gofer_request *request, pid_t *out)
{
	OWNED(string_pool) pool = {0};
	const char *arguments[1 + DESCRIPTION_MAX_MOUNTS + 1] = {GOFER_PROGRAM};
	size_t count = 1;
	for (uint32_t i = 0; i < request->mount_count; i++) {
		const struct mount_description *mount = &request->mounts[i];
		if (mount_is_from_host(mount))
			arguments[count++] =
			        string_pool_printf(&pool, "%c:%s", root_access(mount), mount->host_path);
	}
	if (pool.failed)
		return REFUSE("out of memory");

	const int descriptors[] = {request->null_fd, request->null_fd,
	                           request->log_fd, [GOFER_SOCKET_FD] = request->socket};
	return helper_spawn(arguments, descriptors, GOFER_SOCKET_FD + 1, out);
}
