#include "launcher/named/registry.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/host_file.h"
#include "launcher/refuse.h"
#include "launcher/state_folder.h"

#define FOLDER_KIND "sandboxes"
#define RECORD_SUFFIX ".json"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

void entry_cleanup(struct entry *entry)
{
	host_fd_cleanup(&entry->record_file);
	string_pool_cleanup(&entry->pool);
}

bool entry_name_is_valid(const char *name)
{
	const size_t length = strlen(name);
	return length <= NAME_MAX_BYTES && isalnum((unsigned char)name[0]) &&
	       strspn(name, NAME_CHARACTERS) == length;
}

int entry_locate(struct entry *entry, const char *name)
{
	if (!entry_name_is_valid(name))
		return REFUSE("'%s' cannot name a sandbox; use up to %d letters, digits, '.', '_' and '-', "
		              "starting with a letter or a digit",
		              name, NAME_MAX_BYTES);
	TRY(state_folder_find(&entry->pool, FOLDER_KIND, &entry->folder));
	entry->name = string_pool_printf(&entry->pool, "%s", name);
	entry->record_path = string_pool_printf(&entry->pool, "%s/%s" RECORD_SUFFIX, entry->folder, name);
	entry->socket_path = string_pool_printf(&entry->pool, "%s/%s.socket", entry->folder, name);
	return entry->pool.failed ? REFUSE("out of memory") : 0;
}

static int record_open(struct entry *entry, int flags)
{
	host_close(host_fd_take(&entry->record_file));
	const int fd = host_call(SYS_openat, AT_FDCWD, entry->record_path,
	                         O_RDWR | O_NOFOLLOW | O_CLOEXEC | flags, S_IRUSR | S_IWUSR);
	if (fd == -ENOENT && !(flags & O_CREAT))
		return fd;
	if (fd < 0)
		return REFUSE("cannot open %s: %s", entry->record_path, error_text(fd));
	entry->record_file.number = fd;
	return 0;
}

int entry_open(struct entry *entry)
{
	TRY(state_folder_check(entry->folder));
	TRY(record_open(entry, 0));
	OWNED(text) contents = {0};
	int error = host_file_read(entry->record_file.number, RECORD_MAX_BYTES, &contents);
	if (error == 0)
		error = sandbox_record_parse(bytes_of_text(&contents), &entry->pool, &entry->record);
	if (error == -EPROTONOSUPPORT)
		return REFUSE("the sandbox '%s' is of a later version of sentry; use that version",
		              entry->name);
	if (error < 0 && error != -EBADMSG)
		return REFUSE("cannot read %s: %s", entry->record_path, error_text(error));
	entry->has_record = error == 0;
	return 0;
}

int entry_find(struct entry *entry, const char *name)
{
	TRY(entry_locate(entry, name));
	const int error = entry_open(entry);
	if (error == -ENOENT)
		return REFUSE("there is no sandbox named '%s'; see 'sentry list', or use 'sentry start %s'",
		              name, name);
	return error;
}

bool entry_is_held(const struct entry *entry)
{
	struct flock lock = {.l_type = F_WRLCK};
	return fcntl(entry->record_file.number, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* Fails with -ESTALE if the file had been removed by the time that it was locked. */
static int record_lock(const struct entry *entry, int command)
{
	struct flock lock = {.l_type = F_WRLCK};
	struct stat status = {0};
	TRY(host_call(SYS_fcntl, entry->record_file.number, command, &lock));
	TRY(host_call(SYS_fstat, entry->record_file.number, &status));
	return status.st_nlink > 0 ? 0 : -ESTALE;
}

int entry_claim(struct entry *entry)
{
	TRY(state_folder_make(entry->folder));
	int error;
	do {
		TRY(record_open(entry, O_CREAT));
		error = record_lock(entry, F_OFD_SETLK);
	} while (error == -ESTALE);
	if (error == -EAGAIN || error == -EACCES)
		return -EBUSY;
	if (error == 0)
		error = host_call(SYS_ftruncate, entry->record_file.number, 0);
	if (error < 0)
		return REFUSE("cannot lock %s: %s", entry->record_path, error_text(error));
	unlink(entry->socket_path);
	return 0;
}

/* A record only ever grows, so one write replaces it. */
int entry_write(struct entry *entry)
{
	OWNED(text) contents = {0};
	sandbox_record_format(&entry->record, &contents);
	long result = text_status(&contents);
	if (result == 0)
		result =
		        host_call(SYS_pwrite64, entry->record_file.number, contents.data, contents.length, 0);
	if (result != (long)contents.length)
		return REFUSE("cannot write %s: %s", entry->record_path,
		              error_text(result < 0 ? result : -ENOSPC));
	entry->has_record = true;
	return 0;
}

void entry_remove(struct entry *entry)
{
	unlink(entry->socket_path);
	unlink(entry->record_path);
}

int entry_retire(struct entry *entry)
{
	const int error = record_lock(entry, F_OFD_SETLKW);
	if (error == 0)
		entry_remove(entry);
	host_close(host_fd_take(&entry->record_file));
	return error < 0 && error != -ESTALE
	               ? REFUSE("cannot lock %s: %s", entry->record_path, error_text(error))
	               : 0;
}

/* Cuts the suffix off. */
static bool is_record_name(char *name)
{
	char *suffix = strrchr(name, '.');
	if (!suffix || strcmp(suffix, RECORD_SUFFIX) != 0)
		return false;
	*suffix = '\0';
	return entry_name_is_valid(name);
}

int registry_visit(int (*visit)(const char *name, void *context), void *context)
{
	OWNED(string_pool) pool = {0};
	const char *folder;
	TRY(state_folder_find(&pool, FOLDER_KIND, &folder));
	int error = state_folder_check(folder);
	if (error < 0)
		return error == -ENOENT ? 0 : error;

	struct dirent **files;
	const int count = scandir(folder, &files, NULL, alphasort);
	if (count < 0)
		return REFUSE("cannot list %s: %s", folder, error_text(-errno));
	for (int i = 0; i < count; i++) {
		if (is_record_name(files[i]->d_name) && visit(files[i]->d_name, context) < 0)
			error = -EINVAL;
		free(files[i]);
	}
	free(files);
	return error;
}
