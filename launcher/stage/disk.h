/*
 * Files on the host and in a stage. Either may change at any time, and a stage holds whatever a workload
 * made, so nothing here follows a symbolic link or opens anything but a folder or a regular file.
 */
#pragma once

#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "base/bytes.h"
#include "base/host.h"

/* The permissions that a workload can give a file. */
#define HARMLESS_MODE_BITS (S_ISVTX | ACCESSPERMS)
#define PRIVATE_FILE_MODE (S_IRUSR | S_IWUSR)

/* `path` starts from `base`, even if it starts with a slash. Returns an O_PATH descriptor. */
MUST_CHECK int disk_open_folder(int base, const char *path);
/* The same for the folder that holds `path`, which is absolute. */
MUST_CHECK int disk_open_parent(int base, const char *path);
const char *disk_last_name(const char *path);
/* Whether an error of those two means that there is no such folder. */
bool disk_error_is_absence(int error);

/*
 * A missing file has the mode 0, as has any in a negative `folder`. The name "" is the descriptor's own file.
 */
MUST_CHECK int disk_examine(int folder, const char *name, struct stat *out);
/* 0 for a negative `fd`. */
MUST_CHECK int64_t disk_size(int fd);
MUST_CHECK int disk_read_link(int folder, const char *name, char target[PATH_MAX]);
MUST_CHECK int disk_set_mode(int folder, const char *name, uint32_t mode);
/* Whether the caller must add these owner's permissions to a file of its own before it has them. */
bool disk_lacks_access(const struct stat *file, uint32_t wanted);

/* Opens a regular file for reading. */
MUST_CHECK int disk_open_file(int folder, const char *name);
/* The same, even if its mode forbids the caller, who owns it. */
MUST_CHECK int disk_force_open_file(int folder, const char *name);
/* Makes a private, empty file, and opens it for writing. */
MUST_CHECK int disk_create_file(int folder, const char *name);

/* `OWNED(disk_bytes) bytes = {0};` */
struct disk_bytes {
	uint8_t *data;
	size_t length;
};

void disk_bytes_cleanup(struct disk_bytes *bytes);
/* Fails with -EFBIG. */
MUST_CHECK int disk_read_all(int fd, size_t max_bytes, struct disk_bytes *out);
MUST_CHECK int disk_load(int folder, const char *name, size_t max_bytes, struct disk_bytes *out);
/* Replaces a file in one step, which lasts through a power cut. */
MUST_CHECK int disk_store(int folder, const char *name, struct bytes content);
/* Waits until all of the folder's filesystem is on its disk. */
MUST_CHECK int disk_flush(int folder);

/* `OWNED(disk_names) names = {0};` */
struct disk_names {
	char **each;
	size_t count;
	size_t capacity;
};

MUST_CHECK int disk_names_append(struct disk_names *names, const char *name);
/* Drops repeats too. */
void disk_names_sort(struct disk_names *names);
/* Appends a folder's names, and sorts. */
MUST_CHECK int disk_names_add(struct disk_names *names, int folder);
void disk_names_cleanup(struct disk_names *names);

/* Removes a file, or a folder of any depth and modes. One that is missing is no failure. */
MUST_CHECK int disk_remove(int folder, const char *name);
