#include "sentry/fs/fuse/device.h"

#include <string.h>

#include "base/log.h"
#include "sentry/fs/fuse/fuse.h"
#include "sentry/fs/fuse/node.h"
#include "sentry/kernel/container.h"
#include "sentry/kernel/process.h"

/* The longest notification that is understood: two ids, a length, padding and a name. */
#define MAX_NOTIFICATION_BYTES (24 + LX_NAME_MAX + 1)

static void device_release(struct file *file)
{
	fuse_connection_end(file->data);
	fuse_connection_unref(file->data);
}

static long device_read(struct file *file, struct io *io, UNUSED int64_t offset)
{
	struct fuse_connection *connection = file->data;
	if (connection->state == CONNECTION_UNMOUNTED)
		return -EPERM;
	if (io->remaining < LX_FUSE_MIN_READ_BUFFER)
		return -EINVAL;
	return connection->state == CONNECTION_ENDED ? -ENODEV : fuse_request_take(connection, io);
}

/* u32 length | u32 flags | name | NUL */
static int name_invalidate(struct fuse_node *directory, struct reader *reader)
{
	uint32_t length;
	uint32_t flags;
	struct bytes name;
	TRY(reader_u32(reader, &length));
	TRY(reader_u32(reader, &flags));
	TRY(reader_bytes(reader, (size_t)length + 1, &name));
	if (name.data[length] != '\0' || !S_ISDIR(directory->inode.attributes.mode))
		return -EINVAL;
	dentry_forget(&directory->inode, (const char *)name.data);
	return 0;
}

/* Each kind starts with the id of the inode that it is about. */
static int notification_apply(struct fuse_connection *connection, int32_t code, struct reader reader)
{
	uint64_t id;
	TRY(reader_u64(&reader, &id));
	struct fuse_node *node = fuse_node_find(connection, id);
	if (!node || connection->state == CONNECTION_ENDED)
		return -ENOENT;
	OWNED(inode) *held = inode_ref(&node->inode);
	node->attributes_expiry_ns = 0;
	if (code == LX_FUSE_NOTIFY_INVAL_INODE)
		return 0;
	if (code == LX_FUSE_NOTIFY_DELETE)
		TRY(reader_u64(&reader, &id));
	return name_invalidate(fuse_node_of(held), &reader);
}

static int notification_take(struct fuse_connection *connection, int32_t code, struct io *io)
{
	if (code != LX_FUSE_NOTIFY_INVAL_INODE && code != LX_FUSE_NOTIFY_INVAL_ENTRY &&
	    code != LX_FUSE_NOTIFY_DELETE) {
		LOG_UNSUPPORTED("FUSE notification %d", code);
		return -EINVAL;
	}
	uint8_t body[MAX_NOTIFICATION_BYTES];
	const size_t length = io->remaining;
	if (length > sizeof body)
		return -EINVAL;
	TRY(io_get_all(io, body, length));
	const int error = notification_apply(connection, code, reader_over((struct bytes){body, length}));
	return error == -EBADMSG ? -EINVAL : error;
}

static long device_write(struct file *file, struct io *io, UNUSED int64_t offset)
{
	struct fuse_connection *connection = file->data;
	if (connection->state == CONNECTION_UNMOUNTED)
		return -EPERM;
	const size_t length = io->remaining;
	struct lx_fuse_out_header header;
	if (length < sizeof header)
		return -EINVAL;
	TRY(io_get_all(io, &header, sizeof header));
	if (header.length != length)
		return -EINVAL;

	TRY(header.unique ? fuse_reply_take(connection, header, io)
	                  : notification_take(connection, header.error, io));
	io_skip(io, io->remaining);
	return length;
}

static uint32_t device_poll(struct file *file)
{
	const struct fuse_connection *connection = file->data;
	if (connection->state == CONNECTION_UNMOUNTED || connection->state == CONNECTION_ENDED)
		return LX_POLLERR;
	return LX_POLL_WRITABLE | (TAILQ_EMPTY(&connection->unread) ? 0 : LX_POLL_READABLE);
}

static const struct file_operations device_operations = {
        .release = device_release,
        .read = device_read,
        .write = device_write,
        .poll = device_poll,
};

struct fuse_connection *fuse_device_connection(const struct file *file)
{
	return file->operations == &device_operations ? file->data : NULL;
}

int fuse_device_open(struct task *task, struct file *file, UNUSED uint32_t flags)
{
	if (task->process->container && task->process->container->denies_fuse)
		return -EPERM;
	struct fuse_connection *connection;
	TRY(fuse_connection_new(&connection));
	file->operations = &device_operations;
	file->data = connection;
	file->wait_queue = &connection->servers;
	return 0;
}
