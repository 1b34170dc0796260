#include "sentry/boot/file_action.h"

#include <string.h>
#include <unistd.h>

#include "base/fiber.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/boot/place.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/fd_table.h"
#include "sentry/vfs/file.h"
#include "sentry/vfs/io.h"

#define CHUNK_BYTES (64 * KIB)
#define NEW_FILE_MODE 0666

/* A FIFO or a device could keep the task waiting for good. */
static int regular_open(struct task *task, const char *name, uint32_t flags, struct file **out)
{
	OWNED(file) *file = NULL;
	const int error =
	        path_open(task, LX_AT_FDCWD, name, flags | LX_O_NONBLOCK | LX_O_NOCTTY, NEW_FILE_MODE, &file);
	TRY(error == -ENXIO ? -EINVAL : error);
	const uint32_t mode = file->inode->attributes.mode;
	if (!S_ISREG(mode))
		return S_ISDIR(mode) ? -EISDIR : -EINVAL;
	*out = TAKE(file);
	return 0;
}

static int bytes_move(struct task *task, struct file *source, int64_t *offset, struct file *target,
                      uint64_t length)
{
	SCOPED uint8_t *chunk = memory_alloc_uninitialised(CHUNK_BYTES);
	if (!chunk || !source || !target)
		return chunk ? -EBADF : -ENOMEM;
	for (; length > 0 && !task->killed; fiber_yield()) {
		struct io input = io_over_kernel(task, chunk, MIN(length, CHUNK_BYTES));
		const long count = TRY(file_read(source, &input, offset));
		if (count == 0)
			break;
		for (long done = 0; done < count;) {
			struct io output = io_over_kernel(task, chunk + done, count - done);
			done += TRY(file_write(target, &output, NULL));
		}
		length -= count;
	}
	return 0;
}

static int folders_make(struct task *task, const struct process_description *process, const char *name)
{
	const char *slash = strrchr(name, '/');
	if (!slash || slash == name)
		return 0;
	OWNED(text) above = {0};
	text_printf(&above, "%s/%.*s", name[0] == '/' ? "" : process->working_folder, (int)(slash - name),
	            name);
	TRY(text_status(&above));
	OWNED(path) folder = {0};
	return place_prepare(task, &(struct place_request){text_string(&above), .creation = PLACE_FOLDER},
	                     &folder);
}

int file_action_run(struct task *task, const struct process_description *process)
{
	const char *name = process->arguments.strings[0];
	OWNED(file) *file = NULL;
	if (process->action == ACTION_READ_FILE) {
		int64_t offset = MIN(process->file_offset, (uint64_t)INT64_MAX);
		TRY(regular_open(task, name, LX_O_RDONLY, &file));
		return bytes_move(task, file, &offset, fd_table_peek(task->fds, STDOUT_FILENO),
		                  process->file_length);
	}
	TRY(folders_make(task, process, name));
	TRY(regular_open(task, name, LX_O_WRONLY | LX_O_CREAT | LX_O_TRUNC, &file));
	return bytes_move(task, fd_table_peek(task->fds, STDIN_FILENO), NULL, file, UINT64_MAX);
}
