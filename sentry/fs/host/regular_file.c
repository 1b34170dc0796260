#include <sys/uio.h>

#include "base/host.h"
#include "base/math.h"
#include "base/memory.h"
#include "base/offload.h"
#include "sentry/fs/host/inodes.h"
#include "sentry/mm/memory_object.h"

#define CHUNK_BYTES 65536
/* To preadv2 and pwritev2: the descriptor's own offset. */
#define OWN_OFFSET (-1)

/* Never in use across a blocking point. */
static uint8_t chunk[CHUNK_BYTES];

struct host_regular {
	struct inode inode;
	struct stream_description stream;
	struct memory_object *object; /* owns the descriptor */
};

static struct host_regular *host_regular_of(struct inode *inode)
{
	return CONTAINER_OF(inode, struct host_regular, inode);
}

static int descriptor_of(struct inode *inode)
{
	return host_regular_of(inode)->object->host_fd;
}

static long read_at_offset(struct file *file, struct io *io, int64_t offset)
{
	return io_read_host(io, descriptor_of(file->inode), offset);
}

static long write_at_offset(struct file *file, struct io *io, int64_t offset)
{
	return io_write_host(io, descriptor_of(file->inode), offset, true);
}

static long chunk_read(void *inode, struct io *io, UNUSED int64_t offset, size_t wanted)
{
	const int fd = descriptor_of(inode);
	const long length = TRY(host_call(SYS_read, fd, chunk, wanted));
	const long delivered = length ? io_put(io, chunk, length) : 0;
	if (delivered < length)
		IGNORE(host_call(SYS_lseek, fd, MAX(delivered, 0) - length, LX_SEEK_CUR));
	return delivered;
}

static long chunk_write(void *inode, struct io *io, UNUSED int64_t offset, size_t wanted)
{
	const int fd = descriptor_of(inode);
	struct io ahead = *io;
	const struct iovec data = {chunk, TRY(io_get(&ahead, chunk, wanted))};
	const int flags = io->flags & IO_APPEND ? RWF_APPEND : 0;
	return io_skip(io, TRY(host_call(SYS_pwritev2, fd, &data, 1, OWN_OFFSET, 0, flags)));
}

static long read_shared_offset(struct file *file, struct io *io, int64_t offset)
{
	if (io->flags & IO_POSITIONAL)
		return read_at_offset(file, io, offset);
	return io_in_pieces(io, 0, sizeof chunk, chunk_read, file->inode);
}

static long write_shared_offset(struct file *file, struct io *io, int64_t offset)
{
	if (io->flags & IO_POSITIONAL)
		return write_at_offset(file, io, offset);
	return io_in_pieces(io, 0, sizeof chunk, chunk_write, file->inode);
}

static int64_t seek_shared_offset(struct file *file, int64_t offset, int whence)
{
	return host_call(SYS_lseek, descriptor_of(file->inode), offset, whence);
}

static int host_regular_map(struct file *file, struct map_request *request, struct memory_object **out)
{
	const struct host_regular *regular = host_regular_of(file->inode);
	if (!regular->stream.readable)
		return -EACCES;
	request->may_write &= regular->stream.writable;
	*out = memory_object_ref(regular->object);
	return 0;
}

static long descriptor_sync(void *fd)
{
	return host_call(SYS_fsync, *(int *)fd);
}

static int host_regular_sync(struct file *file, enum sync_kind kind)
{
	int fd = descriptor_of(file->inode);
	return kind == SYNC_START ? 0 : offload(descriptor_sync, &fd);
}

static int host_regular_allocate(struct file *file, uint32_t mode, int64_t offset, int64_t length)
{
	return host_call(SYS_fallocate, descriptor_of(file->inode), mode, offset, length);
}

static const struct file_operations inherited_operations = {
        .traits = FILE_OWN_OFFSET,
        .read = read_shared_offset,
        .write = write_shared_offset,
        .seek = seek_shared_offset,
        .map = host_regular_map,
        .sync = host_regular_sync,
        .allocate = host_regular_allocate,
};

static const struct file_operations reopened_operations = {
        .traits = FILE_SEEKABLE,
        .read = read_at_offset,
        .write = write_at_offset,
        .map = host_regular_map,
        .sync = host_regular_sync,
        .allocate = host_regular_allocate,
};

/* As by /dev/stdin. The host still refuses whatever the caller's descriptor does not allow. */
static int host_regular_open(struct inode *inode, struct file *file)
{
	const struct stream_description *stream = &host_regular_of(inode)->stream;
	if (!(file->writable ? stream->writable : stream->readable))
		return -EACCES;
	file->operations = &reopened_operations;
	return 0;
}

static struct lx_timespec timespec_from_host(struct timespec time)
{
	return (struct lx_timespec){time.tv_sec, time.tv_nsec};
}

static int host_regular_refresh(struct inode *inode)
{
	struct stat status;
	TRY(host_call(SYS_fstat, descriptor_of(inode), &status));

	struct inode_attributes *attributes = &inode->attributes;
	attributes->number = status.st_ino;
	attributes->mode = S_IFREG | (status.st_mode & ACCESSPERMS);
	attributes->links = status.st_nlink;
	attributes->size = status.st_size;
	attributes->blocks = status.st_blocks;
	attributes->access_time = timespec_from_host(status.st_atim);
	attributes->modify_time = timespec_from_host(status.st_mtim);
	attributes->change_time = timespec_from_host(status.st_ctim);
	return 0;
}

/* The sandbox is given the file's contents, and not its owner, mode or times. */
static int host_regular_set_attributes(struct inode *inode, const struct attribute_change *change)
{
	if (!(change->mask & ATTRIBUTE_SIZE))
		return change->mask ? -EPERM : 0;
	TRY(host_call(SYS_ftruncate, descriptor_of(inode), change->size));
	return host_regular_refresh(inode);
}

static void host_regular_release(struct inode *inode)
{
	struct host_regular *regular = host_regular_of(inode);
	memory_object_unref(regular->object);
	memory_free(regular);
}

static const struct inode_operations inode_operations = {
        .release = host_regular_release,
        .refresh = host_regular_refresh,
        .set_attributes = host_regular_set_attributes,
        .open = host_regular_open,
};

int host_regular_file_new(struct task *task, const struct host_stream *stream, uint32_t flags,
                          struct file **out)
{
	OWNED(memory_object) *object = NULL;
	TRY(memory_object_from_host_fd(host_fd_take(&stream->set->descriptors[stream->number]),
	                               memory_identity_new(), &object));
	struct host_regular *regular = memory_new(struct host_regular);
	if (!regular)
		return -ENOMEM;
	regular->stream = stream->set->descriptions[stream->number];
	regular->object = TAKE(object);

	OWNED(inode) *inode = &regular->inode;
	inode_init(inode, stream->filesystem, &inode_operations);
	inode->attributes.user = stream->user;
	inode->attributes.group = stream->group;
	TRY(host_regular_refresh(inode));

	OWNED(text) label = {0};
	text_printf(&label, "host:[%lu]", inode->attributes.number);
	TRY(text_status(&label));
	return file_new_unnamed(task, inode, text_string(&label), &inherited_operations, flags, NULL, out);
}
