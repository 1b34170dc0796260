#include "runsc-compat/host/files.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "base/host.h"

#define CHUNK_BYTES 16384

int stream_read(int fd, size_t max_bytes, struct text *contents)
{
	for (size_t total = 0; total <= max_bytes;) {
		uint8_t chunk[CHUNK_BYTES];
		const long length = host_call(SYS_read, fd, chunk, sizeof chunk);
		if (length == -EINTR)
			continue;
		if (TRY(length) == 0)
			return text_status(contents);
		text_append(contents, (struct bytes){chunk, length});
		total += length;
	}
	return -EFBIG;
}

int file_read_whole(int folder, const char *path, size_t max_bytes, struct text *contents)
{
	OWNED(host_fd) file = {TRY(host_call(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC | O_NOCTTY))};
	return stream_read(file.number, max_bytes, contents);
}

int stream_write(int fd, struct bytes bytes)
{
	for (size_t done = 0; done < bytes.length;) {
		const long written = host_call(SYS_write, fd, bytes.data + done, bytes.length - done);
		if (written == -EAGAIN)
			poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
		else if (written != -EINTR)
			done += TRY(written);
	}
	return 0;
}

int file_set(int folder, const char *path, const char *value)
{
	OWNED(host_fd) file = {TRY(host_call(SYS_openat, folder, path, O_WRONLY | O_TRUNC | O_CLOEXEC))};
	TRY(host_call(SYS_write, file.number, value, strlen(value)));
	return 0;
}

int file_replace(int folder, const char *path, struct bytes contents, mode_t mode)
{
	const char *slash = strrchr(path, '/');
	const int name_offset = slash ? slash + 1 - path : 0;
	char draft[PATH_MAX];
	if (snprintf(draft, sizeof draft, "%.*s.%s", name_offset, path, path + name_offset) >= PATH_MAX)
		return -ENAMETOOLONG;

	IGNORE(host_call(SYS_unlinkat, folder, draft, 0));
	OWNED(host_fd)
	file = {TRY(host_call(SYS_openat, folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode))};
	int error = stream_write(file.number, contents);
	if (error == 0)
		error = host_call(SYS_renameat, folder, draft, folder, path);
	if (error < 0)
		IGNORE(host_call(SYS_unlinkat, folder, draft, 0));
	return error;
}

static int folder_make(const char *path, mode_t mode)
{
	const int error = host_call(SYS_mkdirat, AT_FDCWD, path, mode);
	return error == -EEXIST ? 0 : error;
}

int folders_make(const char *path, mode_t mode)
{
	const int error = folder_make(path, mode);
	if (error != -ENOENT || !path[0])
		return error;

	char above[PATH_MAX];
	for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		snprintf(above, sizeof above, "%.*s", (int)(slash - path), path);
		TRY(folder_make(above, mode));
	}
	return folder_make(path, mode);
}
