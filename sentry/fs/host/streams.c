#include "sentry/fs/host/streams.h"

#include "abi/poll.h"
#include "base/memory.h"
#include "sentry/fs/devpts/devpts.h"
#include "sentry/fs/host/channel.h"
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
	struct host_fd *descriptor = &stream->set->descriptors[stream->number];
	struct stat status;
	TRY(host_call(SYS_fstat, descriptor->number, &status));
	const char *device_path = memory_device_path(&status);
	if (!device_path)
		return host_regular_file_new(task, stream, flags, out);

	host_close(host_fd_take(descriptor));
	return path_open(task, LX_AT_FDCWD, device_path, flags, 0, out);
}

/* Names the terminal, and opens it by that name. */
static int terminal_open_first(struct task *task, const struct host_stream *stream, uint32_t flags,
                               struct file **out)
{
	struct host_streams *set = stream->set;
	OWNED(path) folder = {0};
	TRY(path_resolve(task, LX_AT_FDCWD, "/dev/pts", WALK_FOLLOW, &folder));
	if (set->terminal || !filesystem_is_devpts(folder.mount->filesystem))
		return -ENODEV;
	TRY(host_terminal_new(stream, &set->terminal));
	set->terminal_number = TRY(devpts_add(folder.mount->filesystem, set->terminal, task->cred));
	set->terminal_folder = filesystem_ref(folder.mount->filesystem);

	OWNED(text) name = {0};
	text_printf(&name, "/dev/pts/%u", set->terminal_number);
	TRY(text_status(&name));
	return path_open(task, LX_AT_FDCWD, text_string(&name), flags | LX_O_NOCTTY, 0, out);
}

static int stream_open(struct task *task, const struct host_stream *stream, struct file **out)
{
	const struct stream_description *all = stream->set->descriptions;
	const struct stream_description *description = &all[stream->number];
	const uint32_t flags = open_flags_of(description);

	if (description->same_as != stream->number) {
		struct file *first = fd_table_peek(task->fds, description->same_as);
		if (open_flags_of(&all[description->same_as]) != flags)
			return path_open_resolved(task, &first->path, flags | LX_O_NOCTTY, out);
		*out = file_ref(first);
		return 0;
	}
	if (description->kind == STREAM_TERMINAL)
		return terminal_open_first(task, stream, flags, out);
	if (description->kind == STREAM_FILE)
		return host_file_open(task, stream, flags, out);
	return host_pipe_file_new(task, stream, flags, out);
}

void host_streams_init(struct host_streams *streams)
{
	*streams = (struct host_streams){0};
	for (int number = 0; number < PROCESS_MAX_STREAMS; number++)
		streams->descriptors[number].number = -1;
}

int host_streams_open(struct host_streams *streams, struct task *task)
{
	OWNED(filesystem) *filesystem = memory_new(struct filesystem);
	if (!filesystem)
		return -ENOMEM;
	filesystem_init(filesystem, &filesystem_operations);

	for (uint32_t number = 0; number < streams->count; number++) {
		if (streams->descriptions[number].kind == STREAM_CLOSED)
			continue;
		const struct host_stream stream = {filesystem, streams, number, task->cred->user.filesystem,
		                                   task->cred->group.filesystem};
		OWNED(file) *file = NULL;
		TRY(stream_open(task, &stream, &file));
		TRY(fd_table_set(task->fds, number, file, false));
	}
	return 0;
}

void host_streams_notice(struct host_streams *streams, uint32_t number)
{
	if (number < streams->count && streams->channels[number])
		channel_notice(streams->channels[number]);
}

void host_streams_cut_off(struct host_streams *streams)
{
	for (int number = 0; number < PROCESS_MAX_STREAMS; number++) {
		host_close(host_fd_take(&streams->descriptors[number]));
		struct channel *channel = streams->channels[number];
		if (channel) {
			channel_close(channel);
			channel->wake(channel, LX_POLL_READABLE | LX_POLL_WRITABLE | LX_POLLHUP);
		}
	}
	if (streams->relay)
		relay_close(TAKE(streams->relay));

	OWNED(tty) *terminal = TAKE(streams->terminal);
	OWNED(filesystem) *folder = TAKE(streams->terminal_folder);
	if (terminal)
		tty_disown(terminal);
	if (folder)
		devpts_remove(folder, streams->terminal_number);
}
