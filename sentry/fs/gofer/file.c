#include "sentry/fs/gofer/file.h"

#include "abi/inotify.h"
#include "base/fiber.h"
#include "base/math.h"
#include "base/memory.h"
#include "base/offload.h"
#include "sentry/fs/gofer/attributes.h"
#include "sentry/fs/gofer/coherence.h"
#include "sentry/fs/gofer/counted.h"
#include "sentry/fs/gofer/handle.h"
#include "sentry/fs/gofer/listing.h"
#include "sentry/fs/gofer/shadow.h"
#include "sentry/mm/memory_object.h"
#include "sentry/mm/transfer.h"

#define MAX_IDLE_READERS 1024
/* Idle readers get at most this part of the Sentry's descriptors. */
#define IDLE_READER_SHARE 8
/* How much a read takes before other tasks get a turn. */
#define READ_SLICE_BYTES (1 * MIB)

/* Counted as a memory object, since a mapping outlives the open file. */
struct descriptor {
	struct memory_object object;
	bool readable;
	bool is_copy; /* of a masked file: it belongs to one open file, and not to the inode */
};

struct sync_work {
	int fd;
	long call;
};

static long sync_work_run(void *argument)
{
	const struct sync_work *work = argument;
	return host_call(work->call, work->fd);
}

static void descriptor_release(struct memory_object *object)
{
	host_close(object->host_fd);
	memory_free(CONTAINER_OF(object, struct descriptor, object));
}

int descriptor_sync_data(int fd)
{
	return offload(sync_work_run, &(struct sync_work){fd, SYS_fdatasync});
}

static int descriptor_sync(struct memory_object *object, UNUSED uint64_t offset, UNUSED uint64_t length)
{
	return descriptor_sync_data(object->host_fd);
}

static const struct memory_object_operations descriptor_operations = {
        .release = descriptor_release,
        .sync = descriptor_sync,
};

static struct descriptor *descriptor_new(const struct gofer_inode *node, struct host_fd *fd, bool readable)
{
	struct descriptor *descriptor = memory_new(struct descriptor);
	if (!descriptor)
		return NULL;
	/*
	 * By the host's numbers, so that two roots that show one file agree. No device of ours has the top
	 * bit.
	 */
	const struct memory_identity identity = {node->host_device | 1ULL << 63, node->host_number};
	memory_object_init(&descriptor->object, &descriptor_operations, host_fd_take(fd), identity);
	descriptor->readable = readable;
	return descriptor;
}

int descriptor_any(const struct gofer_inode *node)
{
	const struct descriptor *descriptor = node->reader ? node->reader : node->writer;
	return descriptor ? descriptor->object.host_fd : -1;
}

/* An inode is in the idle queue exactly while it has a reader and is not open. */
static void idle_remove(struct gofer_inode *node)
{
	struct inode_queue *idle = &gofer_client_of(node)->idle_readers;
	TAILQ_REMOVE(&idle->inodes, node, reader_link);
	idle->count--;
}

static void reader_drop(struct gofer_inode *node)
{
	idle_remove(node);
	memory_object_unref(&TAKE(node->reader)->object);
}

static void idle_trim(struct gofer_client *client, size_t kept)
{
	while (client->idle_readers.count > kept)
		reader_drop(TAILQ_FIRST(&client->idle_readers.inodes));
}

static void idle_add(struct gofer_inode *node)
{
	struct gofer_client *client = gofer_client_of(node);
	idle_trim(client, MIN(MAX_IDLE_READERS, client->settings.descriptor_limit / IDLE_READER_SHARE));
	TAILQ_INSERT_TAIL(&client->idle_readers.inodes, node, reader_link);
	client->idle_readers.count++;
}

void descriptors_drop_idle(struct gofer_client *client)
{
	idle_trim(client, 0);
}

static void writer_drop(struct gofer_inode *node)
{
	if (writes_are_counted(node)) {
		counted_close(node);
		handle_unpin(node);
	}
	node->expects_own_close = node->watch || (node->parent && node->parent->watch);
	memory_object_unref(&TAKE(node->writer)->object);
}

void descriptors_drop(struct gofer_inode *node)
{
	if (node->reader)
		reader_drop(node);
	if (node->writer)
		writer_drop(node);
}

void descriptor_offer_reader(struct gofer_inode *node, struct host_fd *fd)
{
	if (fd->number < 0 || node->reader || !S_ISREG(node->inode.attributes.mode))
		return;
	node->reader = descriptor_new(node, fd, true);
	if (node->reader && node->open_count == 0)
		idle_add(node);
}

static int writer_adopt(struct gofer_inode *node, struct host_fd *fd, bool readable)
{
	const bool is_counted = writes_are_counted(node);
	if (is_counted && handle_pin(node) < 0) {
		counted_close(node);
		return -ENFILE;
	}
	node->writer = descriptor_new(node, fd, readable);
	if (!node->writer && is_counted)
		handle_unpin(node);
	return node->writer ? 0 : -ENOMEM;
}

void descriptor_offer_writer(struct gofer_inode *node, struct host_fd *fd, bool will_open)
{
	if (fd->number < 0 || node->writer)
		return;
	if (will_open) {
		IGNORE(writer_adopt(node, fd, true));
		return;
	}
	if (writes_are_counted(node))
		counted_close(node);
	node->expects_own_close = node->parent && node->parent->watch;
}

/* Returns whether it is of a masked copy, as does the next. */
static int descriptor_request_once(struct gofer_inode *node, uint32_t flags, struct host_fd *out)
{
	OWNED(gofer_reply) reply = GOFER_NO_REPLY;
	bool is_copy;
	TRY(gofer_call_on(node, &(struct gofer_request){.kind = GOFER_OPEN, .flags = flags}, &reply));
	TRY(attributes_store_reply(node, &reply));
	TRY(reader_bool(&reply.reader, &is_copy));
	if (reply.attached.number < 0)
		return reply.attached.number == -EMFILE ? -ENFILE : -EIO;
	out->number = host_fd_take(&reply.attached);
	return is_copy;
}

static int descriptor_request(struct gofer_inode *node, uint32_t flags, struct host_fd *out)
{
	int error = descriptor_request_once(node, flags, out);
	if (error == -ENFILE) {
		idle_trim(gofer_client_of(node), 0);
		error = descriptor_request_once(node, flags, out);
	}
	return error == -ESTALE ? -ENOENT : error;
}

/* `out` is the inode's reader, or a masked copy for the caller to own. */
static int reader_ensure(struct gofer_inode *node, struct descriptor **out)
{
	OWNED(host_fd) fd = {-1};
	const int handle = node->reader ? 0 : handle_get_opening(node, &fd);
	if (handle < 0)
		return handle == -ESTALE ? -ENOENT : handle;
	const bool is_copy =
	        !node->reader && fd.number < 0 && TRY(descriptor_request(node, GOFER_OPEN_READ, &fd));
	if (!is_copy)
		descriptor_offer_reader(node, &fd);
	struct descriptor *descriptor = is_copy ? descriptor_new(node, &fd, true) : node->reader;
	if (!descriptor)
		return -ENOMEM;
	descriptor->is_copy = is_copy;
	*out = descriptor;
	return 0;
}

static int writer_ensure(struct gofer_inode *node, bool must_read)
{
	if (node->writer)
		return must_read && !node->writer->readable ? -EACCES : 0;
	OWNED(host_fd) fd = {-1};
	const int error = descriptor_request(node, GOFER_OPEN_READ | GOFER_OPEN_WRITE, &fd);
	if (error == -EACCES && !must_read)
		TRY(descriptor_request(node, GOFER_OPEN_WRITE, &fd));
	else
		TRY(error);
	return writer_adopt(node, &fd, error == 0);
}

/* Leaves attributes that hold, so that a stat after the last write takes no round trip. */
static void writer_finish_use(struct gofer_inode *node)
{
	if (node->writer_users > 0)
		return;
	if (!coherence_is_observed(node))
		coherence_discount_on(node, LX_IN_MODIFY);
	/* A report that the host has removed the file closes it, if it is not open inside. */
	if (!node->writer)
		return;
	IGNORE(attributes_fetch_by_fd(node, node->writer->object.host_fd));
	writer_drop(node);
}

int gofer_truncate(struct gofer_inode *node, int64_t size)
{
	TRY(writer_ensure(node, false));
	node->attributes_stamp = 0;
	const int error = writes_are_counted(node)
	                          ? counted_truncate(node, size)
	                          : host_call(SYS_ftruncate, node->writer->object.host_fd, size);
	writer_finish_use(node);
	return error;
}

static int fd_of(const struct file *file)
{
	const struct descriptor *descriptor = file->data;
	return descriptor->object.host_fd;
}

static void open_count_add(struct gofer_inode *node)
{
	if (node->open_count++ == 0 && node->reader)
		idle_remove(node);
}

static void open_count_subtract(struct gofer_inode *node)
{
	if (--node->open_count == 0 && node->reader)
		idle_add(node);
}

int writer_hold(struct gofer_inode *node)
{
	node->writer_users++;
	open_count_add(node);
	return node->writer->object.host_fd;
}

void writer_let_go(struct gofer_inode *node)
{
	node->writer_users--;
	writer_finish_use(node);
	open_count_subtract(node);
}

static void regular_release(struct file *file)
{
	struct gofer_inode *node = gofer_inode_of(file->inode);
	struct descriptor *descriptor = file->data;
	if (descriptor == node->writer) {
		writer_let_go(node);
		return;
	}
	if (descriptor->is_copy)
		memory_object_unref(&descriptor->object);
	open_count_subtract(node);
}

/* What holds the file's present content. */
static struct memory_object *content_of(const struct file *file)
{
	struct descriptor *descriptor = file->data;
	struct shadow *shadow = gofer_inode_of(file->inode)->shadow;
	return shadow ? &shadow->object : &descriptor->object;
}

/* A write is not sliced like this, since no other write may land in the middle of it. */
static long regular_read(struct file *file, struct io *io, int64_t offset)
{
	if (!gofer_inode_of(file->inode)->shadow &&
	    file->inode->attributes.size - offset >= (int64_t)io->remaining) {
		const long count = mm_transfer(io, PLATFORM_FROM_FILE, fd_of(file), offset);
		if (count != -ENOTSUP)
			return count;
	}
	for (long total = 0;;) {
		const size_t later = io->remaining - MIN(io->remaining, READ_SLICE_BYTES);
		io->remaining -= later;
		const long count = io_read_host(io, content_of(file)->host_fd, offset + total);
		const bool fell_short = io->remaining > 0;
		io->remaining += later;
		if (count < 0)
			return total ? total : count;
		total += count;
		if (fell_short || !later)
			return total;
		fiber_yield();
	}
}

/* Only a watcher needs the host's report of each write told apart from those of the host's own. */
static void content_change_begin(struct gofer_inode *node)
{
	if (coherence_is_observed(node))
		coherence_catch_up(gofer_client_of(node));
}

static void content_change_end(struct gofer_inode *node)
{
	gofer_filesystem_of(node)->written = true;
	node->attributes_stamp = 0;
	if (coherence_is_observed(node))
		coherence_discount_on(node, LX_IN_MODIFY);
}

static long content_write(struct file *file, struct io *io, int64_t offset)
{
	struct gofer_inode *node = gofer_inode_of(file->inode);
	if (writes_are_counted(node))
		return counted_write(node, io, offset);
	const long written = coherence_is_observed(node)
	                             ? -ENOTSUP
	                             : mm_transfer(io, PLATFORM_TO_FILE, fd_of(file), offset);
	return written == -ENOTSUP ? io_write_host(io, fd_of(file), offset, true) : written;
}

static long regular_write(struct file *file, struct io *io, int64_t offset)
{
	struct gofer_inode *node = gofer_inode_of(file->inode);
	content_change_begin(node);
	const long written = TRY(content_write(file, io, offset));
	file->inode->attributes.size = MAX(file->inode->attributes.size, add_saturating(offset, written));
	content_change_end(node);
	return written;
}

static int regular_allocate(struct file *file, uint32_t mode, int64_t offset, int64_t length)
{
	struct gofer_inode *node = gofer_inode_of(file->inode);
	content_change_begin(node);
	TRY(writes_are_counted(node) ? counted_allocate(node, mode, offset, length)
	                             : host_call(SYS_fallocate, fd_of(file), mode, offset, length));
	content_change_end(node);
	return attributes_fetch_by_fd(node, fd_of(file));
}

static int64_t regular_seek(struct file *file, int64_t offset, int whence)
{
	return host_call(SYS_lseek, content_of(file)->host_fd, offset, whence);
}

static int regular_map(struct file *file, struct map_request *request, struct memory_object **out)
{
	struct gofer_inode *node = gofer_inode_of(file->inode);
	if (request->shared && request->may_write) {
		gofer_filesystem_of(node)->written = true;
		if (writes_are_counted(node) && !node->shadow)
			return shadow_new(node, content_of(file)->identity, out);
	}
	*out = memory_object_ref(content_of(file));
	return 0;
}

static int regular_sync(struct file *file, enum sync_kind kind)
{
	struct shadow *shadow = gofer_inode_of(file->inode)->shadow;
	if (shadow)
		TRY(shadow_write_back(shadow, 0, INT64_MAX));
	if (kind == SYNC_START)
		return host_call(SYS_sync_file_range, fd_of(file), 0, 0, LX_SYNC_FILE_RANGE_WRITE);
	return offload(sync_work_run,
	               &(struct sync_work){fd_of(file), kind == SYNC_ALL ? SYS_fsync : SYS_fdatasync});
}

static int regular_advise(struct file *file, int64_t offset, int64_t length, int advice)
{
	return host_call(SYS_fadvise64, fd_of(file), offset, length, advice);
}

static const struct file_operations regular_operations = {
        .traits = FILE_SEEKABLE,
        .release = regular_release,
        .read = regular_read,
        .write = regular_write,
        .seek = regular_seek,
        .map = regular_map,
        .sync = regular_sync,
        .allocate = regular_allocate,
        .advise = regular_advise,
};

int gofer_open(struct inode *inode, struct file *file)
{
	struct gofer_inode *node = gofer_inode_of(inode);
	if (gofer_inode_is_directory(node)) {
		file->operations = &gofer_directory_operations;
		return 0;
	}

	/*
	 * The open that made the file must succeed whatever its mode, and the Gofer has handed over a writer.
	 */
	const bool just_made = node->writer && node->writer_users == 0;
	if (file->writable || just_made) {
		TRY(writer_ensure(node, file->readable));
		writer_hold(node);
		file->data = node->writer;
	} else {
		struct descriptor *reader;
		TRY(reader_ensure(node, &reader));
		open_count_add(node);
		file->data = reader;
	}
	file->operations = &regular_operations;
	return 0;
}
