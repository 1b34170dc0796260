#include "runsc-compat/state/container.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "launcher/refuse.h"
#include "runsc-compat/cli/output.h"
#include "runsc-compat/cli/report.h"
#include "runsc-compat/host/files.h"
#include "runsc-compat/spec/spec.h"

#define PRIVATE_FOLDER_MODE 0700
#define PRIVATE_FILE_MODE 0600
#define ID_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+,-."
#define BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
#define BOOT_ID_MAX_BYTES 64

/* All that a folder may hold, with the drafts of file_replace. The record goes first. */
static const char *const files[] = {
        RECORD_FILE, "." RECORD_FILE, SPEC_FILE, "." SPEC_FILE, CONTAINER_EXIT_FILE, CONTAINER_SOCKET_FILE,
};

struct container container_named(const struct runtime *runtime, const char *id)
{
	return (struct container){.runtime = runtime, .id = id, .folder = {-1}};
}

void container_cleanup(struct container *container)
{
	host_fd_cleanup(&container->folder);
	document_cleanup(&container->record_document);
	document_cleanup(&container->spec_document);
	string_pool_cleanup(&container->pool);
}

static bool id_is_valid(const char *id)
{
	const size_t length = strspn(id, ID_LETTERS);
	return length > 0 && length <= NAME_MAX && !id[length] && strcmp(id, ".") != 0 &&
	       strcmp(id, "..") != 0;
}

static int id_check(const char *id)
{
	return id_is_valid(id)
	               ? 0
	               : REFUSE("invalid container ID format: \"%s\"; use letters, digits and _+,-.", id);
}

static const char *folder_path(struct container *container)
{
	return string_pool_printf(&container->pool, "%s/%s", container->runtime->root, container->id);
}

static const char *boot_id(struct container *container)
{
	OWNED(text) id = {0};
	IGNORE(file_read_whole(AT_FDCWD, BOOT_ID_PATH, BOOT_ID_MAX_BYTES, &id));
	return string_pool_printf(&container->pool, "%.*s", (int)strcspn(text_string(&id), "\n"),
	                          text_string(&id));
}

/* A default root may lie in /tmp, where anyone could have made it first. */
static int root_check(const struct runtime *runtime)
{
	struct stat status;
	if (runtime->root_is_default && lstat(runtime->root, &status) == 0 &&
	    (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
	     (status.st_mode & (S_IWGRP | S_IWOTH))))
		return REFUSE("%s is not a folder that only you can write to; remove it, or use --root",
		              runtime->root);
	return 0;
}

static int folder_open(struct container *container)
{
	TRY(root_check(container->runtime));
	host_fd_cleanup(&container->folder);
	const char *path = folder_path(container);
	const int folder =
	        host_call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	container->folder.number = folder;
	return folder < 0 && folder != -ENOENT ? REFUSE("cannot open %s: %s", path, error_text(folder))
	                                       : folder;
}

static int document_load_own(struct container *container, const char *name, struct document *document)
{
	const char *path = string_pool_printf(&container->pool, "%s/%s", folder_path(container), name);
	OWNED(text) text = {0};
	const int error = file_read_whole(container->folder.number, name, DOCUMENT_MAX_BYTES, &text);
	if (error < 0)
		return error == -ENOENT ? error : REFUSE("cannot read %s: %s", path, error_text(error));
	document_cleanup(document);
	return document_parse(document, path, bytes_of_text(&text));
}

int container_look_up(struct container *container)
{
	TRY(id_check(container->id));
	container->record = (struct record){0};
	if (container->folder.number < 0)
		TRY(folder_open(container));
	TRY(document_load_own(container, RECORD_FILE, &container->record_document));
	TRY(record_read(&container->record_document, &container->record));
	if (strcmp(container->record.boot_id, boot_id(container)) != 0) {
		container->record.stand_in = (struct process_identity){0};
		container->record.cgroup = (struct cgroup){.folder_count = 0};
	}
	return 0;
}

int container_open(struct container *container)
{
	const int error = container_look_up(container);
	return error == -ENOENT ? REFUSE("container does not exist") : error;
}

int container_load_spec(struct container *container)
{
	if (container->spec_document.root)
		return 0;
	const int error = document_load_own(container, SPEC_FILE, &container->spec_document);
	return error == -ENOENT ? REFUSE("container does not exist") : error;
}

int container_lock(struct container *container, bool waits)
{
	int error;
	do
		error = host_call(SYS_flock, container->folder.number, LOCK_EX | (waits ? 0 : LOCK_NB));
	while (error == -EINTR);
	TRY(error);

	struct stat opened;
	struct stat named;
	if (fstat(container->folder.number, &opened) < 0 || lstat(folder_path(container), &named) < 0 ||
	    opened.st_ino != named.st_ino)
		return -ENOENT;
	container->is_locked = true;
	return 0;
}

void container_unlock(struct container *container)
{
	flock(container->folder.number, LOCK_UN);
	container->is_locked = false;
}

static void files_remove(const struct container *container)
{
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		unlinkat(container->folder.number, files[i], 0);
}

static int record_forbid(const struct container *container)
{
	if (faccessat(container->folder.number, RECORD_FILE, F_OK, 0) == 0 ||
	    container_find_stray(container).id)
		return REFUSE("container with given ID already exists");
	return 0;
}

/* Fails with -ENOENT if a `delete` takes the folder away meanwhile. */
static int folder_claim(struct container *container)
{
	const char *path = folder_path(container);
	const int error = folders_make(path, PRIVATE_FOLDER_MODE);
	if (error < 0)
		return REFUSE("cannot make %s: %s", path, error_text(error));
	TRY(folder_open(container));
	TRY(record_forbid(container));
	TRY(container_lock(container, true));
	return record_forbid(container);
}

int container_claim(struct container *container, struct bytes spec_text)
{
	TRY(id_check(container->id));
	TRY(root_check(container->runtime));
	int error;
	while ((error = folder_claim(container)) == -ENOENT)
		continue;
	TRY(error);

	/* A folder without a record is what a killed command left. */
	files_remove(container);
	container->record.boot_id = boot_id(container);
	error = file_replace(container->folder.number, SPEC_FILE, spec_text, PRIVATE_FILE_MODE);
	if (error == 0)
		return 0;
	IGNORE(container_forget(container));
	return REFUSE("cannot write in %s: %s", container->runtime->root, error_text(error));
}

int container_save(struct container *container)
{
	CHECK(container->is_locked);
	OWNED(json_object) *object = output_new_object();
	record_write(&container->record, object);
	const int error = container->pool.failed ? -ENOMEM
	                                         : file_replace(container->folder.number, RECORD_FILE,
	                                                        bytes_of_string(output_text(object, false)),
	                                                        PRIVATE_FILE_MODE);
	return error < 0 ? REFUSE("cannot write in %s: %s", folder_path(container), error_text(error)) : 0;
}

int container_forget(struct container *container)
{
	CHECK(container->is_locked);
	files_remove(container);
	if (rmdir(folder_path(container)) < 0)
		return REFUSE("cannot remove %s: %s", folder_path(container), error_text(-errno));
	return 0;
}

static int entry_is_container(const struct dirent *entry)
{
	return id_is_valid(entry->d_name) && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN);
}

static int entry_visit(const struct runtime *runtime, const char *id,
                       int (*visit)(struct container *, void *), void *context)
{
	OWNED(container) container = container_named(runtime, id);
	const bool was_lenient = report_set_lenient(true);
	const int error = container_look_up(&container);
	report_set_lenient(was_lenient);
	return error < 0 ? 0 : visit(&container, context);
}

int containers_visit(const struct runtime *runtime, int (*visit)(struct container *, void *), void *context)
{
	struct dirent **entries;
	const int count = scandir(runtime->root, &entries, entry_is_container, alphasort);
	if (count < 0)
		return errno == ENOENT ? 0 : REFUSE("cannot list %s: %s", runtime->root, error_text(-errno));
	int result = 0;
	for (int i = 0; i < count; i++) {
		if (result == 0)
			result = entry_visit(runtime, entries[i]->d_name, visit, context);
		free(entries[i]);
	}
	free(entries);
	return result;
}
