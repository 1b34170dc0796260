/*
 * Opening files, and writing them under --disk. Then the Sentry gets no descriptor that can write: the node
 * keeps it in place of its O_PATH one, and each write is a request.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "gofer/fs/guard.h"
#include "gofer/fs/handlers.h"
#include "gofer/fs/node.h"
#include "gofer/fs/record.h"

#define ALLOCATION_MODES (FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE | FALLOC_FL_ZERO_RANGE)

static int descriptor_reopen(int fd, int flags)
{
	return host_call(SYS_openat, AT_FDCWD, fd_name_of(fd).text, flags | O_NONBLOCK | O_CLOEXEC);
}

int writer_withhold(struct call *call, struct node *node, bool keeps_writer)
{
	OWNED(host_fd) writer = {host_fd_take(&call->attached)};
	call->attached.number = descriptor_reopen(writer.number, O_RDONLY);
	if (call->attached.number == -EACCES)
		call->attached.number = descriptor_reopen(writer.number, O_PATH);
	TRY(call->attached.number);
	if (keeps_writer) {
		host_close(node->fd);
		node->fd = host_fd_take(&writer);
		node->is_open_for_writing = true;
	}
	return 0;
}

static int writer_open(struct call *call)
{
	struct node *node = call->node;
	if (S_ISREG(node->type) && node->access == GOFER_WRITABLE) {
		TRY(guard_check_node(call->server, node, ACT_WRITE));
		TRY(record_change(call->server, &(struct change){.action = "write", .node = node}));
	}
	call->attached.number = TRY(node_open(call->server, node, call->request->flags));
	return call->server->quota.limit_bytes ? writer_withhold(call, node, true) : 0;
}

int serve_open(struct call *call)
{
	const bool writes = call->request->flags & GOFER_OPEN_WRITE;
	const bool is_copy = !writes && place_is_masked(&call->node->place);
	if (writes) {
		TRY(writer_open(call));
	} else {
		OWNED(host_fd) file = {TRY(node_open(call->server, call->node, call->request->flags))};
		call->attached.number = is_copy ? TRY(guard_masked_copy(file.number)) : host_fd_take(&file);
	}
	TRY(serve_stat(call));
	writer_u8(&call->reply, is_copy);
	return 0;
}

static int writer_close(struct node *node)
{
	const int fd = TRY(descriptor_reopen(node->fd, O_PATH));
	host_close(node->fd);
	node->fd = fd;
	node->is_open_for_writing = false;
	return 0;
}

static int size_read(const struct call *call, uint64_t *out)
{
	struct gofer_attributes attributes;
	TRY(attributes_read(call->server, call->node->fd, "", &attributes));
	*out = attributes.size_bytes;
	return 0;
}

static int data_write(struct call *call)
{
	const struct gofer_request *request = call->request;
	const int fd = call->node->fd;
	uint64_t offset = request->offset;
	const bool appends = request->flags & GOFER_WRITE_APPEND;
	if (appends)
		TRY(size_read(call, &offset));
	TRY(quota_cover_write(call->server, fd, offset, request->data.length));

	const struct iovec data = {(void *)request->data.data, request->data.length};
	const long written = host_call(SYS_pwritev2, fd, &data, 1, offset, 0, appends ? RWF_APPEND : 0);
	if (written != (long)data.iov_len)
		quota_settle_size(call->server, fd);
	writer_u32(&call->reply, TRY(written));
	return 0;
}

static int size_set(struct call *call)
{
	TRY(quota_cover_write(call->server, call->node->fd, call->request->offset, 0));
	const int error = host_call(SYS_ftruncate, call->node->fd, call->request->offset);
	quota_settle_size(call->server, call->node->fd);
	return error;
}

/* Blocks past the end, and ranges that shift, would escape the count. */
static int space_allocate(struct call *call)
{
	const struct gofer_request *request = call->request;
	uint64_t size;
	TRY(size_read(call, &size));
	const bool punches = request->mode & FALLOC_FL_PUNCH_HOLE;
	const bool passes_end = request->offset > size || request->length > size - request->offset;
	if (request->mode & ~ALLOCATION_MODES ||
	    (request->mode & FALLOC_FL_KEEP_SIZE && !punches && passes_end))
		return -EOPNOTSUPP;

	/* A hole stays paid for, so the file needs an account before it gets one. */
	if (punches)
		quota_charge(call->server, call->node->fd, 0);
	else
		TRY(quota_cover_write(call->server, call->node->fd, request->offset, request->length));
	const int error =
	        host_call(SYS_fallocate, call->node->fd, request->mode, request->offset, request->length);
	/* These come before any block is taken. After another failure, some may lie past the end. */
	if (error == -EOPNOTSUPP || error == -EINVAL || error == -EFBIG)
		quota_settle_size(call->server, call->node->fd);
	return error;
}

int serve_write(struct call *call)
{
	if (!call->node->is_open_for_writing)
		return -EBADF;
	switch (call->request->flags) {
	case 0:
	case GOFER_WRITE_APPEND:
		return data_write(call);
	case GOFER_WRITE_TRUNCATE:
		return size_set(call);
	case GOFER_WRITE_ALLOCATE:
		return space_allocate(call);
	case GOFER_WRITE_CLOSE:
		return writer_close(call->node);
	default:
		return -EINVAL;
	}
}
