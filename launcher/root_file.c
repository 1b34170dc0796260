#include "launcher/root_file.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>

#include "base/host.h"
#include "launcher/host_file.h"

int root_file_read(const char *root, const char *path, size_t max_bytes, struct text *contents)
{
	if (strcmp(root, "/") == 0)
		return host_file_read_path(path, max_bytes, contents);

	OWNED(host_fd) folder = {TRY(host_call(SYS_openat, AT_FDCWD, root, O_PATH | O_CLOEXEC))};
	const struct open_how how = {.flags = O_PATH | O_CLOEXEC,
	                             .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
	OWNED(host_fd) file = {TRY(host_call(SYS_openat2, folder.number, path, &how, sizeof how))};
	return host_file_read_held(file.number, max_bytes, contents);
}
