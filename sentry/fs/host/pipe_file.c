#include "abi/signal.h"
#include "base/memory.h"
#include "sentry/fs/host/channel.h"
#include "sentry/fs/host/inodes.h"
#include "sentry/kernel/wait.h"
#include "sentry/mm/copy.h"
#include "sentry/signal/signal.h"

struct host_pipe {
	struct inode inode;
	struct channel channel;
	struct wait_queue waiters;
};

static struct host_pipe *host_pipe_of(struct inode *inode)
{
	return CONTAINER_OF(inode, struct host_pipe, inode);
}

static long host_pipe_read(struct file *file, struct io *io, UNUSED int64_t offset)
{
	return channel_read(&host_pipe_of(file->inode)->channel, io);
}

static long host_pipe_write(struct file *file, struct io *io, UNUSED int64_t offset)
{
	const long result = channel_write(&host_pipe_of(file->inode)->channel, io);
	if (result == -EPIPE)
		signal_self(io->task, LX_SIGPIPE);
	return result;
}

static uint32_t host_pipe_poll(struct file *file)
{
	return channel_poll(&host_pipe_of(file->inode)->channel);
}

static long host_pipe_ioctl(struct task *task, struct file *file, uint32_t command, guest_addr argument)
{
	if (command != LX_FIONREAD)
		return -ENOTTY;
	const int32_t count = TRY(channel_count_input(&host_pipe_of(file->inode)->channel));
	return copy_out(task, argument, &count, sizeof count);
}

static const struct file_operations file_operations = {
        .traits = FILE_WRITES_ALL,
        .read = host_pipe_read,
        .write = host_pipe_write,
        .poll = host_pipe_poll,
        .ioctl = host_pipe_ioctl,
};

/* As by /dev/stdout. It gives no more than the caller's descriptor allows. */
static int host_pipe_open(struct inode *inode, struct file *file)
{
	struct host_pipe *pipe = host_pipe_of(inode);
	/* "w+" is let through on an output, where only reading then fails. */
	if (!(file->writable ? pipe->channel.writable : pipe->channel.readable))
		return -EACCES;
	file->operations = &file_operations;
	file->wait_queue = &pipe->waiters;
	return 0;
}

static int host_pipe_set_attributes(struct inode *inode, const struct attribute_change *change)
{
	inode_apply_change(inode, change);
	return 0;
}

static void host_pipe_release(struct inode *inode)
{
	struct host_pipe *pipe = host_pipe_of(inode);
	channel_close(&pipe->channel);
	memory_free(pipe);
}

static const struct inode_operations inode_operations = {
        .release = host_pipe_release,
        .set_attributes = host_pipe_set_attributes,
        .open = host_pipe_open,
};

static void host_pipe_wake(struct channel *channel, uint32_t events)
{
	wait_queue_wake(&CONTAINER_OF(channel, struct host_pipe, channel)->waiters, events);
}

int host_pipe_file_new(struct task *task, const struct host_stream *stream, uint32_t flags, struct file **out)
{
	SCOPED struct host_pipe *unfinished = memory_new(struct host_pipe);
	if (!unfinished)
		return -ENOMEM;
	unfinished->channel.wake = host_pipe_wake;
	TRY(channel_open(&unfinished->channel, stream->set, stream->number));

	struct host_pipe *pipe = TAKE(unfinished);
	OWNED(inode) *inode = &pipe->inode;
	inode_init(inode, stream->filesystem, &inode_operations);
	/* Anyone may open it, so that a daemon that drops its privileges can still log to /dev/stderr. */
	inode_apply_creation(inode, &(struct inode_creation){.mode = S_IFIFO | 0666,
	                                                     .user = stream->user,
	                                                     .group = stream->group});
	inode->attributes.number = stream->number + 1;

	TRY(file_new_unnamed(task, inode, NULL, &file_operations, flags, NULL, out));
	(*out)->wait_queue = &pipe->waiters;
	return 0;
}
