/*
 * Open files and directories of a FUSE filesystem. There is no page cache: every transfer reaches the server.
 */
#include <string.h>

#include "base/log.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/fs/fuse/node.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/memory_object.h"

#define DIRECTORY_PAGE_BYTES 4096
#define DIRECTORY_ENTRY_ALIGNMENT 8
/* What the kernel has dealt with, and a server is not told of. */
#define CONSUMED_OPEN_FLAGS (LX_O_CREAT | LX_O_EXCL | LX_O_NOCTTY | LX_O_TRUNC | LX_O_CLOEXEC)

struct fuse_file {
	uint64_t handle;
	bool direct; /* the server's size says nothing about the content */
	/* The copy that private mappings share, and what the file was like when it was made. */
	struct memory_object *snapshot;
	int64_t snapshot_size;
	struct lx_timespec snapshot_time;
};

struct directory_entry {
	uint64_t number;
	uint64_t next_position;
	uint32_t type;
	char name[LX_NAME_MAX + 1];
};

void fuse_handle_release(struct fuse_node *node, uint64_t handle, uint32_t open_flags)
{
	const struct lx_fuse_release_in arguments = {.handle = handle, .flags = open_flags};
	const enum lx_fuse_opcode opcode =
	        S_ISDIR(node->inode.attributes.mode) ? LX_FUSE_RELEASEDIR : LX_FUSE_RELEASE;
	fuse_post(node->connection, &(struct fuse_message){opcode, node->id, {BYTES_OF(arguments)}});
}

static uint64_t handle_of(const struct file *file)
{
	const struct fuse_file *state = file->data;
	return state->handle;
}

static void file_release(struct file *file)
{
	struct fuse_file *state = file->data;
	fuse_handle_release(fuse_node_of(file->inode), state->handle, file->flags);
	if (state->snapshot)
		memory_object_unref(state->snapshot);
	memory_free(state);
}

/* The VFS takes -EAGAIN as an order to wait on a queue that these files do not have. */
static long transfer_call(struct file *file, const struct fuse_message *message, void *reply, size_t capacity)
{
	const long result = fuse_call(fuse_node_of(file->inode)->connection, message, reply, capacity);
	return result == -EAGAIN ? -EIO : result;
}

static long chunk_fetch(struct file *file, enum lx_fuse_opcode opcode, void *buffer, uint32_t size,
                        uint64_t offset)
{
	const struct lx_fuse_transfer_in arguments = {
	        .handle = handle_of(file), .offset = offset, .size = size, .flags = file->flags};
	const struct fuse_message message = {opcode, fuse_node_of(file->inode)->id, {BYTES_OF(arguments)}};
	return transfer_call(file, &message, buffer, size);
}

static long chunk_read(void *file, struct io *io, int64_t offset, size_t size)
{
	SCOPED uint8_t *buffer = memory_alloc_uninitialised(size);
	if (!buffer)
		return -ENOMEM;
	const long length = TRY(chunk_fetch(file, LX_FUSE_READ, buffer, size, offset));
	return length ? io_put(io, buffer, length) : 0;
}

static long chunk_write(void *context, struct io *io, int64_t offset, size_t size)
{
	struct file *file = context;
	SCOPED uint8_t *buffer = memory_alloc_uninitialised(size);
	if (!buffer)
		return -ENOMEM;
	struct io ahead = *io;
	const struct lx_fuse_transfer_in arguments = {.handle = handle_of(file),
	                                              .offset = offset,
	                                              .size = TRY(io_get(&ahead, buffer, size)),
	                                              .flags = file->flags};
	struct fuse_node *node = fuse_node_of(file->inode);
	const struct fuse_message message = {
	        LX_FUSE_WRITE, node->id, {BYTES_OF(arguments), {buffer, arguments.size}}};
	struct lx_fuse_write_out reply;
	if (TRY(transfer_call(file, &message, &reply, sizeof reply)) != sizeof reply ||
	    reply.size > arguments.size)
		return -EIO;

	node->inode.attributes.size = MAX(node->inode.attributes.size, add_saturating(offset, reply.size));
	node->attributes_expiry_ns = 0;
	return io_skip(io, reply.size);
}

static long regular_read(struct file *file, struct io *io, int64_t offset)
{
	const struct fuse_file *state = file->data;
	if (!state->direct && offset >= file->inode->attributes.size) {
		TRY(inode_refresh(file->inode));
		if (offset >= file->inode->attributes.size)
			return 0;
	}
	return io_in_pieces(io, offset, fuse_filesystem_of(file->inode)->max_read, chunk_read, file);
}

static long regular_write(struct file *file, struct io *io, int64_t offset)
{
	return io_in_pieces(io, offset, fuse_node_of(file->inode)->connection->max_write, chunk_write, file);
}

static int snapshot_fill(struct file *file, const struct memory_object *snapshot, int64_t size)
{
	const uint32_t chunk_bytes = fuse_filesystem_of(file->inode)->max_read;
	SCOPED uint8_t *buffer = memory_alloc_uninitialised(chunk_bytes);
	if (!buffer)
		return -ENOMEM;
	for (int64_t offset = 0; offset < size;) {
		const long length =
		        TRY(chunk_fetch(file, LX_FUSE_READ, buffer, MIN(size - offset, chunk_bytes), offset));
		if (length == 0)
			break;
		struct io io = io_over_kernel(task_current(), buffer, length);
		offset += TRY(io_write_host(&io, snapshot->host_fd, offset, false));
	}
	return 0;
}

static int regular_map(struct file *file, struct map_request *request, struct memory_object **out)
{
	if (request->shared) {
		LOG_UNSUPPORTED("a shared mapping of a FUSE file");
		return -ENODEV;
	}
	TRY(inode_refresh(file->inode));
	struct fuse_file *state = file->data;
	const struct inode_attributes now = file->inode->attributes;
	if (!state->snapshot || state->snapshot_size != now.size ||
	    state->snapshot_time.seconds != now.modify_time.seconds ||
	    state->snapshot_time.nanoseconds != now.modify_time.nanoseconds) {
		OWNED(memory_object) *snapshot = NULL;
		TRY(memory_object_new_charged(now.size, &snapshot));
		TRY(snapshot_fill(file, snapshot, now.size));
		if (state->snapshot)
			memory_object_unref(state->snapshot);
		state->snapshot = TAKE(snapshot);
		state->snapshot_size = now.size;
		state->snapshot_time = now.modify_time;
	}
	*out = memory_object_ref(state->snapshot);
	return 0;
}

/* A server that lacks the request has nothing to do for it. */
static int notice_call(struct file *file, enum lx_fuse_opcode opcode, struct bytes arguments)
{
	const long error =
	        fuse_call_optional(file->inode, (struct fuse_message){opcode, 0, {arguments}}, NULL, 0);
	return error == -ENOSYS ? 0 : error;
}

static int any_sync(struct file *file, enum sync_kind kind)
{
	if (kind == SYNC_START)
		return 0;
	const struct lx_fuse_fsync_in arguments = {.handle = handle_of(file),
	                                           .flags = kind == SYNC_DATA ? LX_FUSE_FSYNC_FDATASYNC : 0};
	return notice_call(file, S_ISDIR(file->inode->attributes.mode) ? LX_FUSE_FSYNCDIR : LX_FUSE_FSYNC,
	                   BYTES_OF(arguments));
}

static int regular_flush(struct file *file)
{
	const struct lx_fuse_flush_in arguments = {.handle = handle_of(file)};
	return notice_call(file, LX_FUSE_FLUSH, BYTES_OF(arguments));
}

static int regular_allocate(struct file *file, uint32_t mode, int64_t offset, int64_t length)
{
	const struct lx_fuse_fallocate_in arguments = {
	        .handle = handle_of(file), .offset = offset, .length = length, .mode = mode};
	const long error = fuse_call_optional(
	        file->inode, (struct fuse_message){LX_FUSE_FALLOCATE, 0, {BYTES_OF(arguments)}}, NULL, 0);
	fuse_node_of(file->inode)->attributes_expiry_ns = 0;
	return error == -ENOSYS ? -EOPNOTSUPP : error;
}

/* u64 inode | u64 next position | u32 name length | u32 type | name | padding. The last may be cut short. */
static int entry_decode(struct reader *reader, struct directory_entry *entry)
{
	uint32_t length;
	struct bytes name;
	TRY(reader_u64(reader, &entry->number));
	TRY(reader_u64(reader, &entry->next_position));
	TRY(reader_u32(reader, &length));
	TRY(reader_u32(reader, &entry->type));
	TRY(reader_bytes(reader, align_up(length, DIRECTORY_ENTRY_ALIGNMENT), &name));
	if (length == 0 || length > LX_NAME_MAX || memchr(name.data, '/', length) ||
	    memchr(name.data, '\0', length))
		return -EIO;
	memcpy(entry->name, name.data, length);
	entry->name[length] = '\0';
	return 0;
}

/*
 * A server may mark the end with any number, as ext4's INT64_MAX shows through one that passes files on. The
 * VFS keeps the topmost few for itself, so all of those become the one below them.
 */
#define END_POSITION ((uint64_t)INT64_MAX - 3)

static int directory_read(struct file *file, struct directory_sink *sink)
{
	uint8_t page[DIRECTORY_PAGE_BYTES];
	for (uint64_t position = sink->position; position < END_POSITION;) {
		const long length = TRY(chunk_fetch(file, LX_FUSE_READDIR, page, sizeof page, position));
		struct reader reader = reader_over((struct bytes){page, length});
		const uint64_t start = position;
		struct directory_entry entry;
		for (int error; (error = entry_decode(&reader, &entry)) != -EBADMSG;) {
			TRY(error);
			position = MIN(entry.next_position, END_POSITION);
			if (!sink->emit(sink, entry.name, entry.number, entry.type & LX_DT_OF_MODE(S_IFMT),
			                position))
				return 0;
		}
		if (position == start)
			break;
	}
	return 0;
}

static const struct file_operations regular_operations = {
        .traits = FILE_SEEKABLE,
        .release = file_release,
        .read = regular_read,
        .write = regular_write,
        .map = regular_map,
        .sync = any_sync,
        .allocate = regular_allocate,
        .flush = regular_flush,
};

static const struct file_operations directory_operations = {
        .traits = FILE_SEEKABLE,
        .release = file_release,
        .read_directory = directory_read,
        .sync = any_sync,
};

bool fuse_file_handle(const struct file *file, uint64_t *out)
{
	if (file->operations != &regular_operations)
		return false;
	*out = handle_of(file);
	return true;
}

static int handle_open(struct fuse_node *node, uint32_t flags, struct lx_fuse_open_out *out)
{
	if (node->has_created) {
		node->has_created = false;
		*out = node->created;
		return 0;
	}
	const struct lx_fuse_open_in arguments = {.flags = flags & ~CONSUMED_OPEN_FLAGS};
	const enum lx_fuse_opcode opcode =
	        S_ISDIR(node->inode.attributes.mode) ? LX_FUSE_OPENDIR : LX_FUSE_OPEN;
	*out = (struct lx_fuse_open_out){0};
	const long length = fuse_call_optional(
	        &node->inode, (struct fuse_message){opcode, 0, {BYTES_OF(arguments)}}, out, sizeof *out);
	/* Such a server keeps no state for an open file. */
	if (length == -ENOSYS)
		return 0;
	return TRY(length) == sizeof *out ? 0 : -EIO;
}

int fuse_open(struct inode *inode, struct file *file)
{
	SCOPED struct fuse_file *state = memory_new(struct fuse_file);
	if (!state)
		return -ENOMEM;
	struct lx_fuse_open_out opened;
	TRY(handle_open(fuse_node_of(inode), file->flags, &opened));
	state->handle = opened.handle;
	state->direct = opened.flags & LX_FOPEN_DIRECT_IO;
	file->data = TAKE(state);
	file->operations = S_ISDIR(inode->attributes.mode) ? &directory_operations : &regular_operations;
	return 0;
}
