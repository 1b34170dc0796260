#include "tests/fuzz/tour.h"

#include <string.h>

#include "base/math.h"
#include "sentry/kernel/kernel.h"
#include "sentry/vfs/attributes.h"
#include "sentry/vfs/contents.h"
#include "sentry/vfs/file.h"
#include "sentry/vfs/xattr.h"

#define MAX_ENTRIES 32
#define TRANSFER_BYTES 100
#define FIRST_INTERNAL_ERROR 512

static const char *const names[] = {
        ".",   "folder", "regular", "link", "folder/regular", "folder/folder/..", "link/regular",
        "new", "made"};

/* Each step counts as a syscall, after which caches may be out of date. None may leak a restart code. */
static bool succeeds(long result)
{
	CHECK(result > -FIRST_INTERNAL_ERROR);
	kernel.syscall_count++;
	return result >= 0;
}

struct entry_counter {
	struct directory_sink sink;
	unsigned count;
};

static bool entry_check(struct directory_sink *sink, const char *name, UNUSED uint64_t number, uint8_t type,
                        uint64_t next_position)
{
	CHECK(name[0] && strlen(name) <= LX_NAME_MAX && !strchr(name, '/'));
	CHECK(type <= LX_DT_OF_MODE(S_IFMT) && next_position < INT64_MAX - 2);
	sink->position = next_position;
	return ++CONTAINER_OF(sink, struct entry_counter, sink)->count < MAX_ENTRIES;
}

static void contents_use(struct task *task, struct file *file)
{
	uint8_t buffer[TRANSFER_BYTES] = {0};
	const long length = file_read_at(task, file, buffer, sizeof buffer, 0);
	CHECK(!succeeds(length) || length <= TRANSFER_BYTES);
	struct io io = io_over_kernel(task, buffer, sizeof buffer);
	const long written = file_write(file, &io, NULL);
	CHECK(!succeeds(written) || written <= TRANSFER_BYTES);
	succeeds(file_seek(file, 1, LX_SEEK_END));
	succeeds(file_allocate(task, file, 0, 0, TRANSFER_BYTES));
	succeeds(file_truncate(task, file, 1));
}

/* A FIFO's opening would wait for its other end, and nothing else here has contents. */
static void file_use(struct task *task, const struct path *path)
{
	const uint32_t mode = path_inode(path)->attributes.mode;
	OWNED(file) *file = NULL;
	if ((!S_ISREG(mode) && !S_ISDIR(mode)) ||
	    !succeeds(path_open_resolved(task, path, S_ISREG(mode) ? LX_O_RDWR : LX_O_RDONLY, &file)))
		return;
	struct entry_counter counter = {.sink.emit = entry_check};
	if (S_ISDIR(mode))
		succeeds(file->operations->read_directory(file, &counter.sink));
	else
		contents_use(task, file);
	succeeds(file_sync(file, SYNC_ALL));
	if (file->operations->flush)
		succeeds(file->operations->flush(file));
}

static void attributes_use(struct task *task, const struct path *path)
{
	struct lx_statx status;
	if (succeeds(path_statx(task, path, 0, &status)))
		CHECK(status.size <= INT64_MAX && (status.mode & S_IFMT));
	OWNED(text) text = {0};
	succeeds(path_read_link(path, &text));
	succeeds(path_get_xattr(task, path, "user.a", &text));
	succeeds(path_list_xattrs(task, path, &text));
	const struct bytes value = bytes_of_string("value");
	succeeds(path_set_xattr(task, path, "user.a", &value, 0));
	succeeds(path_set_xattr(task, path, "user.a", NULL, 0));
	if (S_ISLNK(path_inode(path)->attributes.mode))
		return;
	succeeds(path_change_mode(task, path, ACCESSPERMS));
	succeeds(path_change_times(task, path, (struct lx_timespec[2]){0}));
}

static void names_visit(struct task *task)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		OWNED(path) path = {0};
		if (!succeeds(path_resolve(task, LX_AT_FDCWD, names[i], 0, &path)))
			continue;
		OWNED(text) shown = {0};
		path_print(&shown, &path, &task->fs->root);
		attributes_use(task, &path);
		file_use(task, &path);
	}
}

static void names_make(struct task *task)
{
	OWNED(file) *file = NULL;
	if (succeeds(path_open(task, LX_AT_FDCWD, "new", LX_O_RDWR | LX_O_CREAT | LX_O_EXCL, ACCESSPERMS,
	                       &file))) {
		contents_use(task, file);
		succeeds(path_link(task, &file->path, LX_AT_FDCWD, "alias"));
	}
	succeeds(path_create(task, LX_AT_FDCWD, "made",
	                     &(struct inode_creation){.mode = S_IFDIR | ACCESSPERMS}, NULL));
	succeeds(path_create(task, LX_AT_FDCWD, "symlink",
	                     &(struct inode_creation){.mode = S_IFLNK | ACCESSPERMS, .target = "new"}, NULL));
}

static void names_change(struct task *task)
{
	succeeds(path_rename(task, LX_AT_FDCWD, "new", LX_AT_FDCWD, "regular", 0));
	succeeds(path_rename(task, LX_AT_FDCWD, "made", LX_AT_FDCWD, "folder/folder", 0));
	succeeds(path_rename(task, LX_AT_FDCWD, "link", LX_AT_FDCWD, "folder", LX_RENAME_EXCHANGE));
	succeeds(path_remove(task, LX_AT_FDCWD, "regular", 0));
	succeeds(path_remove(task, LX_AT_FDCWD, "folder", LX_AT_REMOVEDIR));
}

void filesystem_tour(struct task *task, const char *folder)
{
	OWNED(path) top = {0};
	if (!succeeds(path_resolve(task, LX_AT_FDCWD, folder, 0, &top)) ||
	    !succeeds(path_change_directory(task, &top)))
		return;
	struct lx_statfs usage;
	succeeds(path_statfs(&top, &usage));
	names_make(task);
	names_visit(task);
	names_change(task);
	names_visit(task);
}
