#include "sentry/fs/host/stdio.h"

#include "base/host.h"
#include "base/memory.h"
#include "sentry/boot/control.h"
#include "sentry/fs/devpts/devpts.h"
#include "sentry/fs/host/inodes.h"
#include "sentry/fs/host/memory_device.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/fd_table.h"
#include "sentry/vfs/mount.h"

#define PIPEFS_MAGIC 0x50495045

static void host_filesystem_release(struct filesystem *filesystem)
{
	memory_free(filesystem);
}

static const struct filesystem_operations filesystem_operations = {
        .name = "hostfs",
        .magic = PIPEFS_MAGIC,
        .traits = FILESYSTEM_OPENS_FIFOS,
        .release = host_filesystem_release,
};

static uint32_t open_flags_of(const struct stream_description *stream)
{
	const uint32_t access = !stream->writable ? LX_O_RDONLY : stream->readable ? LX_O_RDWR : LX_O_WRONLY;
	return access | (stream->appends ? LX_O_APPEND : 0);
}

static int host_file_open(struct task *task, const struct host_stream *stream, uint32_t flags,
                          struct file **out)
{
	const int fd = SENTRY_FD_FIRST_STREAM + stream->number;
	struct stat status;
	TRY(host_call(SYS_fstat, fd, &status));
	const char *device_path = memory_device_path(&status);
	if (!device_path)
		return host_regular_file_new(task, stream, flags, out);

	host_close(fd);
	return path_open(task, LX_AT_FDCWD, device_path, flags, 0, out);
}

/* Names the terminal, and opens it by that name. */
static int terminal_open_first(struct task *task, const struct host_stream *stream, uint32_t flags,
                               struct tty **terminal, struct file **out)
{
	OWNED(path) folder = {0};
	TRY(path_resolve(task, LX_AT_FDCWD, "/dev/pts", WALK_FOLLOW, &folder));
	if (!filesystem_is_devpts(folder.mount->filesystem))
		return -ENODEV;
	TRY(host_terminal_new(stream, terminal));

	OWNED(text) name = {0};
	text_printf(&name, "/dev/pts/%d", TRY(devpts_add(folder.mount->filesystem, *terminal, task->cred)));
	TRY(text_status(&name));
	return path_open(task, LX_AT_FDCWD, text_string(&name), flags | LX_O_NOCTTY, 0, out);
}

static int stream_open(struct task *task, const struct host_stream *stream, struct tty **terminal,
                       struct file **out)
{
	const struct stream_description *description = &stream->all[stream->number];
	const uint32_t flags = open_flags_of(description);

	if (description->same_as != stream->number) {
		struct file *first = fd_table_peek(task->fds, description->same_as);
		if (open_flags_of(&stream->all[description->same_as]) != flags)
			return path_open_resolved(task, &first->path, flags | LX_O_NOCTTY, out);
		*out = file_ref(first);
		return 0;
	}
	if (description->kind == STREAM_TERMINAL)
		return terminal_open_first(task, stream, flags, terminal, out);
	if (description->kind == STREAM_FILE)
		return host_file_open(task, stream, flags, out);
	return host_pipe_file_new(task, stream, flags, out);
}

int host_stdio_open(struct task *task, const struct stream_description streams[STDIO_COUNT],
                    struct tty **terminal)
{
	OWNED(filesystem) *filesystem = memory_new(struct filesystem);
	if (!filesystem)
		return -ENOMEM;
	filesystem_init(filesystem, &filesystem_operations);

	OWNED(tty) *found = NULL;
	for (uint8_t number = 0; number < STDIO_COUNT; number++) {
		if (streams[number].kind == STREAM_CLOSED)
			continue;
		const struct host_stream stream = {filesystem, streams, number, task->cred->user.filesystem,
		                                   task->cred->group.filesystem};
		OWNED(file) *file = NULL;
		TRY(stream_open(task, &stream, &found, &file));
		TRY(fd_table_set(task->fds, number, file, false));
	}
	*terminal = TAKE(found);
	return 0;
}
