/* An open regular file of a stage. It passes each operation to an open file of one of the layers. */
#include "base/memory.h"
#include "sentry/fs/stage/node.h"
#include "sentry/fs/stage/upper.h"

struct stage_file {
	struct file *inner;
	bool reads_lower;
	LIST_ENTRY(stage_file) link;
};

static struct file *inner_of(const struct file *file)
{
	const struct stage_file *state = file->data;
	return state->inner;
}

void stage_readers_follow(struct stage_node *node)
{
	while (!LIST_EMPTY(&node->lower_readers)) {
		struct stage_file *state = LIST_FIRST(&node->lower_readers);
		LIST_REMOVE(state, link);
		state->reads_lower = false;
		struct file *upper;
		if (layer_open(node->upper, LX_O_RDONLY, &upper) == 0) {
			file_unref(state->inner);
			state->inner = upper;
		}
	}
}

static void regular_release(struct file *file)
{
	struct stage_file *state = file->data;
	if (state->reads_lower)
		LIST_REMOVE(state, link);
	file_unref(state->inner);
	memory_free(state);
}

static long regular_read(struct file *file, struct io *io, int64_t offset)
{
	/* A long read lets other tasks run, and they may copy the file up. */
	OWNED(file) *inner = file_ref(inner_of(file));
	return inner->operations->read(inner, io, offset);
}

static long regular_write(struct file *file, struct io *io, int64_t offset)
{
	struct file *inner = inner_of(file);
	const long written = inner->operations->write(inner, io, offset);
	stage_node_update(stage_node_of(file->inode));
	return written;
}

static int64_t regular_seek(struct file *file, int64_t offset, int whence)
{
	return file_seek(inner_of(file), offset, whence);
}

static int regular_map(struct file *file, struct map_request *request, struct memory_object **out)
{
	struct file *inner = inner_of(file);
	return inner->operations->map ? inner->operations->map(inner, request, out) : -ENODEV;
}

static int regular_sync(struct file *file, enum sync_kind kind)
{
	OWNED(file) *inner = file_ref(inner_of(file));
	return stage_node_of(file->inode)->upper ? file_sync(inner, kind) : 0;
}

static int regular_allocate(struct file *file, uint32_t mode, int64_t offset, int64_t length)
{
	struct file *inner = inner_of(file);
	if (!inner->operations->allocate)
		return -EOPNOTSUPP;
	TRY(inner->operations->allocate(inner, mode, offset, length));
	stage_node_update(stage_node_of(file->inode));
	return 0;
}

static int regular_advise(struct file *file, int64_t offset, int64_t length, int advice)
{
	struct file *inner = inner_of(file);
	return inner->operations->advise ? inner->operations->advise(inner, offset, length, advice) : 0;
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

int stage_open(struct inode *inode, struct file *file)
{
	struct stage_node *node = stage_node_of(inode);
	if (inode_is_directory(inode)) {
		file->operations = &stage_directory_operations;
		return 0;
	}

	if (file->writable)
		TRY(stage_copy_up(node, file->truncates ? 0 : INT64_MAX));
	SCOPED struct stage_file *state = memory_new(struct stage_file);
	if (!state)
		return -ENOMEM;
	TRY(layer_open(stage_node_top(node), file->flags & LX_O_ACCMODE, &state->inner));
	state->reads_lower = !node->upper;
	if (state->reads_lower)
		LIST_INSERT_HEAD(&node->lower_readers, state, link);
	stage_node_update(node);
	file->data = TAKE(state);
	file->operations = &regular_operations;
	return 0;
}
