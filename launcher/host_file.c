#include "launcher/host_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/math.h"

#define CHUNK_BYTES 4096

int host_file_read(int fd, size_t max_bytes, struct text *contents)
{
	struct stat status;
	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
		return -EINVAL;

	while (max_bytes > 0) {
		uint8_t chunk[CHUNK_BYTES];
		const long length = TRY(host_call(SYS_read, fd, chunk, MIN(sizeof chunk, max_bytes)));
		if (length == 0)
			break;
		text_append(contents, (struct bytes){chunk, length});
		max_bytes -= length;
	}
	return text_status(contents);
}

int host_file_read_path(const char *path, size_t max_bytes, struct text *contents)
{
	OWNED(host_fd) file = {TRY(host_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK))};
	return host_file_read(file.number, max_bytes, contents);
}
