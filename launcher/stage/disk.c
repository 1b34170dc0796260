#include "launcher/stage/disk.h"

#include <dirent.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "launcher/host_file.h"

#define FIRST_NAME_CAPACITY 64
#define UNFINISHED_NAME "unfinished"

static int name_hold(int folder, const char *name)
{
	return host_call(SYS_openat, folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

int disk_open_folder(int base, const char *path)
{
	const struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
	                             .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
	path += strspn(path, "/");
	return host_call(SYS_openat2, base, path[0] ? path : ".", &how, sizeof how);
}

const char *disk_last_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

int disk_open_parent(int base, const char *path)
{
	char parent[PATH_MAX];
	const size_t length = disk_last_name(path) - path;
	if (length >= sizeof parent)
		return -ENAMETOOLONG;
	*(char *)mempcpy(parent, path, length) = '\0';
	return disk_open_folder(base, parent);
}

bool disk_error_is_absence(int error)
{
	return error == -ENOENT || error == -ENOTDIR || error == -ELOOP;
}

int disk_examine(int folder, const char *name, struct stat *out)
{
	*out = (struct stat){0};
	if (folder < 0)
		return 0;
	const int error = host_call(SYS_newfstatat, folder, name, out,
	                            AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT);
	return error == -ENOENT ? 0 : error;
}

int64_t disk_size(int fd)
{
	struct stat status;
	TRY(disk_examine(fd, "", &status));
	return status.st_size;
}

int disk_read_link(int folder, const char *name, char target[PATH_MAX])
{
	const long length = TRY(host_call(SYS_readlinkat, folder, name, target, PATH_MAX));
	if (length == PATH_MAX)
		return -ENAMETOOLONG;
	target[length] = '\0';
	return 0;
}

static int held_set_mode(int fd, uint32_t mode)
{
	return host_call(SYS_fchmodat, AT_FDCWD, host_file_path(fd).text, mode & ALLPERMS);
}

int disk_set_mode(int folder, const char *name, uint32_t mode)
{
	if (!name[0])
		return held_set_mode(folder, mode);
	OWNED(host_fd) held = {TRY(name_hold(folder, name))};
	struct stat status;
	TRY(disk_examine(held.number, "", &status));
	return S_ISLNK(status.st_mode) ? -ELOOP : held_set_mode(held.number, mode);
}

bool disk_lacks_access(const struct stat *file, uint32_t wanted)
{
	return (file->st_mode & wanted) != wanted && file->st_uid == geteuid();
}

static int file_open(int folder, const char *name, bool forces)
{
	OWNED(host_fd) held = {TRY(name_hold(folder, name))};
	struct stat status;
	TRY(disk_examine(held.number, "", &status));
	if (!S_ISREG(status.st_mode))
		return -ENOENT;
	int fd = host_file_reopen(held.number, O_RDONLY);
	if (fd != -EACCES || !forces || held_set_mode(held.number, status.st_mode | S_IRUSR) < 0)
		return fd;
	fd = host_file_reopen(held.number, O_RDONLY);
	IGNORE(held_set_mode(held.number, status.st_mode));
	return fd;
}

int disk_open_file(int folder, const char *name)
{
	return file_open(folder, name, false);
}

int disk_force_open_file(int folder, const char *name)
{
	return file_open(folder, name, true);
}

int disk_create_file(int folder, const char *name)
{
	return host_call(SYS_openat, folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
	                 PRIVATE_FILE_MODE);
}

void disk_bytes_cleanup(struct disk_bytes *bytes)
{
	memory_free(bytes->data);
	*bytes = (struct disk_bytes){0};
}

int disk_read_all(int fd, size_t max_bytes, struct disk_bytes *out)
{
	const size_t size = TRY(disk_size(fd));
	if (size > max_bytes)
		return -EFBIG;
	SCOPED uint8_t *data = memory_alloc_uninitialised(size + 1);
	if (!data)
		return -ENOMEM;
	size_t length = 0;
	while (length < size) {
		const long count = TRY(host_call(SYS_pread64, fd, data + length, size - length, length));
		if (count == 0)
			break;
		length += count;
	}
	*out = (struct disk_bytes){TAKE(data), length};
	return 0;
}

int disk_load(int folder, const char *name, size_t max_bytes, struct disk_bytes *out)
{
	OWNED(host_fd) file = {TRY(disk_open_file(folder, name))};
	return disk_read_all(file.number, max_bytes, out);
}

static int unfinished_write(int folder, struct bytes content)
{
	OWNED(host_fd) file = {TRY(disk_create_file(folder, UNFINISHED_NAME))};
	TRY(host_file_write(file.number, content));
	return host_call(SYS_fsync, file.number);
}

int disk_store(int folder, const char *name, struct bytes content)
{
	OWNED(host_fd) opened = {TRY(host_file_reopen(folder, O_RDONLY))};
	TRY(disk_remove(folder, UNFINISHED_NAME));
	int error = unfinished_write(folder, content);
	if (error == 0)
		error = host_call(SYS_renameat, folder, UNFINISHED_NAME, folder, name);
	if (error < 0) {
		IGNORE(disk_remove(folder, UNFINISHED_NAME));
		return error;
	}
	/* The new file is in force now, so the caller must not take this for a failure. */
	IGNORE(host_call(SYS_fsync, opened.number));
	return 0;
}

int disk_flush(int folder)
{
	OWNED(host_fd) opened = {TRY(host_file_reopen(folder, O_RDONLY))};
	return host_call(SYS_syncfs, opened.number);
}

static void stream_close(DIR **stream)
{
	if (*stream)
		closedir(*stream);
}

#define SCOPED_STREAM __attribute__((cleanup(stream_close))) DIR

/* Returns whether there is a name. */
static int stream_next(DIR *stream, const char **name)
{
	for (;;) {
		errno = 0;
		const struct dirent *entry = readdir(stream);
		if (!entry)
			return errno ? -errno : false;
		*name = entry->d_name;
		if (strcmp(*name, ".") != 0 && strcmp(*name, "..") != 0)
			return true;
	}
}

int disk_names_append(struct disk_names *names, const char *name)
{
	if (names->count == names->capacity) {
		const size_t capacity = names->capacity ? 2 * names->capacity : FIRST_NAME_CAPACITY;
		char **each = memory_resize(names->each, capacity * sizeof *each);
		if (!each)
			return -ENOMEM;
		names->each = each;
		names->capacity = capacity;
	}
	char *copy = memory_copy_string(name);
	if (!copy)
		return -ENOMEM;
	names->each[names->count++] = copy;
	return 0;
}

static int name_compare(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void disk_names_sort(struct disk_names *names)
{
	if (names->count == 0)
		return;
	qsort(names->each, names->count, sizeof *names->each, name_compare);
	size_t kept = 1;
	for (size_t i = 1; i < names->count; i++)
		if (strcmp(names->each[i], names->each[kept - 1]) == 0)
			memory_free(names->each[i]);
		else
			names->each[kept++] = names->each[i];
	names->count = kept;
}

int disk_names_add(struct disk_names *names, int folder)
{
	SCOPED_STREAM *stream = opendir(host_file_path(folder).text);
	if (!stream)
		return -errno;
	const char *name = "";
	while (TRY(stream_next(stream, &name)))
		TRY(disk_names_append(names, name));
	disk_names_sort(names);
	return 0;
}

void disk_names_cleanup(struct disk_names *names)
{
	for (size_t i = 0; i < names->count; i++)
		memory_free(names->each[i]);
	memory_free(names->each);
	*names = (struct disk_names){0};
}

static int leaf_remove(int folder, const char *name)
{
	int error = host_call(SYS_unlinkat, folder, name, 0);
	if (error == -EISDIR)
		error = host_call(SYS_unlinkat, folder, name, AT_REMOVEDIR);
	return error == -ENOENT ? 0 : error;
}

/* Removes what it can in a folder. Returns false if that is all, or else moves into one that is not empty. */
static int folder_empty_or_descend(struct host_fd *folder)
{
	IGNORE(held_set_mode(folder->number, S_IRWXU));
	SCOPED_STREAM *stream = opendir(host_file_path(folder->number).text);
	if (!stream)
		return -errno;
	const char *name = "";
	while (TRY(stream_next(stream, &name))) {
		const int error = leaf_remove(folder->number, name);
		if (error == -ENOTEMPTY) {
			const int child = TRY(disk_open_folder(folder->number, name));
			host_close(folder->number);
			folder->number = child;
			return true;
		}
		TRY(error);
	}
	return false;
}

/* It finds its way back by "..", so that depth costs neither memory nor descriptors. */
int disk_remove(int folder, const char *name)
{
	const int error = leaf_remove(folder, name);
	if (error != -ENOTEMPTY)
		return error;

	OWNED(host_fd) current = {TRY(disk_open_folder(folder, name))};
	struct stat top;
	TRY(disk_examine(current.number, "", &top));
	for (size_t depth = 0;;) {
		if (TRY(folder_empty_or_descend(&current))) {
			depth++;
			continue;
		}
		struct stat here;
		TRY(disk_examine(current.number, "", &here));
		if (depth == 0 || (here.st_dev == top.st_dev && here.st_ino == top.st_ino))
			return leaf_remove(folder, name);
		const int parent = TRY(name_hold(current.number, ".."));
		host_close(current.number);
		current.number = parent;
		depth--;
	}
}
