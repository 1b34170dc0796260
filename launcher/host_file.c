#include "launcher/host_file.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/host.h"
#include "base/math.h"

#define CHUNK_BYTES 4096

static int regular_require(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? 0 : -EINVAL;
}

int host_file_read(int fd, size_t max_bytes, struct text *contents)
{
	TRY(regular_require(fd));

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
	OWNED(host_fd) file = {
	        TRY(host_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY))};
	return host_file_read(file.number, max_bytes, contents);
}

int host_file_read_held(int held, size_t max_bytes, struct text *contents)
{
	TRY(regular_require(held));
	OWNED(host_fd) file = {TRY(host_file_reopen(held, O_RDONLY | O_NONBLOCK))};
	return host_file_read(file.number, max_bytes, contents);
}

int host_file_write(int fd, struct bytes bytes)
{
	for (size_t done = 0; done < bytes.length;) {
		const long written = host_call(SYS_write, fd, bytes.data + done, bytes.length - done);
		if (written == -EAGAIN || written == -EINTR)
			IGNORE(poll(&(struct pollfd){fd, .events = POLLOUT}, 1, -1));
		else
			done += TRY(written);
	}
	return 0;
}

struct fd_path host_file_path(int fd)
{
	struct fd_path path;
	snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
	return path;
}

int host_file_reopen(int fd, int flags)
{
	return host_call(SYS_openat, AT_FDCWD, host_file_path(fd).text, flags | O_CLOEXEC);
}
