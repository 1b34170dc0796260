/* The Sentry's half of seed_file.h. It stands apart so that the launcher links none of the VFS. */
#include "sentry/boot/seed_file.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "sentry/fs/overlay/overlay.h"
#include "sentry/vfs/file.h"
#include "sentry/vfs/io.h"
#include "sentry/vfs/path.h"

#define SEED_MODE 0644

/* -EROFS unless what is written there stays in memory. */
static int memory_path_resolve(struct task *init, const char *name, struct path *out)
{
	TRY(path_resolve(init, LX_AT_FDCWD, name, WALK_FOLLOW, out));
	const struct filesystem *filesystem = path_inode(out)->filesystem;
	return filesystem_is_overlay(filesystem) || filesystem->operations->magic == LX_TMPFS_MAGIC ? 0
	                                                                                            : -EROFS;
}

static int contents_write(struct task *init, struct file *file, struct bytes contents)
{
	struct io io = io_over_kernel(init, (void *)contents.data, contents.length);
	return TRY(file_write(file, &io, NULL)) == (long)contents.length ? 0 : -ENOSPC;
}

static int seed_create(struct task *init, const struct seed_file *seed)
{
	OWNED(text) folder_name = {0};
	text_printf(&folder_name, "%.*s/", (int)(strrchr(seed->path, '/') - seed->path), seed->path);
	TRY(text_status(&folder_name));
	OWNED(path) folder = {0};
	TRY(memory_path_resolve(init, text_string(&folder_name), &folder));

	OWNED(file) *file = NULL;
	TRY(path_open(init, LX_AT_FDCWD, seed->path, LX_O_WRONLY | LX_O_CREAT | LX_O_EXCL, SEED_MODE, &file));
	return contents_write(init, file, seed->contents);
}

static int seed_change(struct task *init, const struct seed_file *seed)
{
	OWNED(path) path = {0};
	if (memory_path_resolve(init, seed->path, &path) < 0 || !S_ISREG(path_inode(&path)->attributes.mode))
		return 0;

	OWNED(file) *file = NULL;
	const uint32_t flags = LX_O_WRONLY | (seed->kind == SEED_APPEND ? LX_O_APPEND : LX_O_TRUNC);
	const int error = path_open_resolved(init, &path, flags, &file);
	if (error < 0)
		return error == -EROFS || error == -EACCES ? 0 : error;
	return contents_write(init, file, seed->contents);
}

int seed_files_write(struct task *init, const struct seed_file_list *list)
{
	for (uint32_t i = 0; i < list->count; i++) {
		const struct seed_file *seed = &list->files[i];
		const int error =
		        seed->kind == SEED_CREATE ? seed_create(init, seed) : seed_change(init, seed);
		if (error < 0) {
			log_line("cannot write %s in the sandbox: %s", seed->path,
			         error == -EROFS ? "its folder is shared with the host" : error_text(error));
			return error;
		}
	}
	return 0;
}
