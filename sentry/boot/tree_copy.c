#include "sentry/boot/tree_copy.h"

#include <string.h>

#include "base/fiber.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/attributes.h"
#include "sentry/vfs/file.h"
#include "sentry/vfs/io.h"

#define CHUNK_BYTES (64 * KIB)

struct copier {
	struct directory_sink sink;
	struct task *task;
	const struct path *from;
	const struct path *to;
	const char *folder; /* that is being listed */
	struct text queue;  /* relative names, each with its NUL; a folder comes before what is in it */
};

/* Relative names start from the task's working folder, which is the one way to start beneath a mount. */
static void start_from(struct task *task, const struct path *folder)
{
	path_assign(&task->fs->working_directory, folder);
}

static bool name_enqueue(struct directory_sink *sink, const char *name, UNUSED uint64_t number,
                         UNUSED uint8_t type, uint64_t next_position)
{
	struct copier *copier = CONTAINER_OF(sink, struct copier, sink);
	if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
		text_printf(&copier->queue, "%s%s%c", copier->folder, name, '\0');
	sink->position = next_position;
	return true;
}

/* `prefix` is empty, or ends with a slash. */
static int folder_list(struct copier *copier, const struct path *folder, const char *prefix)
{
	OWNED(file) *file = NULL;
	TRY(path_open_resolved(copier->task, folder, LX_O_RDONLY | LX_O_DIRECTORY, &file));
	copier->folder = prefix;
	copier->sink.position = 0;
	uint64_t position;
	do {
		position = copier->sink.position;
		TRY(file->operations->read_directory(file, &copier->sink));
	} while (copier->sink.position != position && !copier->queue.failed);
	return text_status(&copier->queue);
}

static int contents_copy(struct task *task, const struct path *original, const struct path *copy)
{
	OWNED(file) *source = NULL;
	OWNED(file) *target = NULL;
	TRY(path_open_resolved(task, original, LX_O_RDONLY, &source));
	TRY(path_open_resolved(task, copy, LX_O_WRONLY, &target));
	SCOPED uint8_t *chunk = memory_alloc_uninitialised(CHUNK_BYTES);
	if (!chunk)
		return -ENOMEM;

	for (int64_t offset = 0; !task->killed; fiber_yield()) {
		const long length = TRY(file_read_at(task, source, chunk, CHUNK_BYTES, offset));
		if (length == 0)
			return 0;
		struct io io = io_over_kernel(task, chunk, length);
		offset += TRY(file_write(target, &io, NULL));
	}
	return -EINTR;
}

static int entry_copy(struct copier *copier, struct text *name)
{
	struct task *task = copier->task;
	OWNED(path) original = {0};
	start_from(task, copier->from);
	TRY(path_resolve(task, LX_AT_FDCWD, text_string(name), LX_RESOLVE_NO_SYMLINKS, &original));
	const struct inode_attributes attributes = path_inode(&original)->attributes;
	if (!S_ISDIR(attributes.mode) && !S_ISREG(attributes.mode) && !S_ISLNK(attributes.mode))
		return 0;

	OWNED(text) target = {0};
	if (S_ISLNK(attributes.mode))
		TRY(path_read_link(&original, &target));
	OWNED(path) copy = {0};
	start_from(task, copier->to);
	TRY(path_create(task, LX_AT_FDCWD, text_string(name),
	                &(struct inode_creation){.mode = attributes.mode, .target = text_string(&target)},
	                &copy));
	if (S_ISREG(attributes.mode))
		TRY(contents_copy(task, &original, &copy));
	TRY(path_change_owner(task, &copy, attributes.user, attributes.group));
	if (!S_ISLNK(attributes.mode))
		TRY(path_change_mode(task, &copy, attributes.mode & ALLPERMS));
	if (!S_ISDIR(attributes.mode))
		return 0;

	text_printf(name, "/");
	TRY(text_status(name));
	return folder_list(copier, &original, text_string(name));
}

static int entries_copy(struct copier *copier)
{
	TRY(folder_list(copier, copier->from, ""));
	for (size_t next = 0; next < copier->queue.length; fiber_yield()) {
		OWNED(text) name = {0};
		text_printf(&name, "%s", copier->queue.data + next);
		TRY(text_status(&name));
		next += name.length + 1;
		TRY(name.length < LX_PATH_MAX ? entry_copy(copier, &name) : -ENAMETOOLONG);
	}
	return 0;
}

int tree_copy(struct task *task, const struct path *from, const struct path *to)
{
	struct copier copier = {.sink.emit = name_enqueue, .task = task, .from = from, .to = to};
	OWNED(path) working_folder = path_ref(&task->fs->working_directory);
	const int result = entries_copy(&copier);
	start_from(task, &working_folder);
	text_cleanup(&copier.queue);
	return result;
}
