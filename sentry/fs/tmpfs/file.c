/* The open regular files of a tmpfs, and their seals. */
#include "base/fiber.h"
#include "base/math.h"
#include "sentry/fs/tmpfs/node.h"
#include "sentry/kernel/task.h"

#define ALLOCATION_TURN_BYTES ((int64_t)(4 * MIB))

#define WRITE_SEALS (LX_F_SEAL_WRITE | LX_F_SEAL_FUTURE_WRITE)
#define SIZE_SEALS (LX_F_SEAL_SHRINK | LX_F_SEAL_GROW)
#define ALL_SEALS (LX_F_SEAL_SEAL | SIZE_SEALS | WRITE_SEALS | LX_F_SEAL_EXEC)

static void node_note_write(struct tmpfs_node *node)
{
	tmpfs_node_update_size(node);
	inode_touch(&node->inode, ATTRIBUTE_MODIFY_TIME | ATTRIBUTE_CHANGE_TIME);
}

static bool seals_forbid_end(const struct tmpfs_node *node, int64_t end)
{
	return end > node->content.size && (node->seals & LX_F_SEAL_GROW);
}

static long regular_read(struct file *file, struct io *io, int64_t offset)
{
	return content_read(&tmpfs_node_of(file->inode)->content, io, offset);
}

static long regular_write(struct file *file, struct io *io, int64_t offset)
{
	struct tmpfs_node *node = tmpfs_node_of(file->inode);
	int64_t end;
	if (add_overflows(offset, io->remaining, &end))
		return -EFBIG;
	if ((node->seals & WRITE_SEALS) || seals_forbid_end(node, end))
		return -EPERM;
	const long written = TRY(content_write(&node->content, io, offset));
	node_note_write(node);
	return written;
}

static int64_t regular_seek(struct file *file, int64_t offset, int whence)
{
	return content_seek(&tmpfs_node_of(file->inode)->content, offset, whence);
}

static int regular_map(struct file *file, struct map_request *request, struct memory_object **out)
{
	struct tmpfs_node *node = tmpfs_node_of(file->inode);
	const bool sealed = node->seals & WRITE_SEALS;
	if (sealed && request->shared) {
		if (request->writable)
			return -EPERM;
		request->may_write = false;
	}
	TRY(content_map(&node->content, out));
	(*out)->write_sealed = sealed;
	return 0;
}

/* Gives others a turn between pieces, so the seals and the room that is left may change on the way. */
static int node_allocate(struct tmpfs_node *node, int64_t start, int64_t end)
{
	if (seals_forbid_end(node, end))
		return -EPERM;
	if (!content_has_room(&node->content, start, end))
		return -ENOSPC;
	while (end - start > ALLOCATION_TURN_BYTES) {
		TRY(content_allocate(&node->content, start, start + ALLOCATION_TURN_BYTES));
		start += ALLOCATION_TURN_BYTES;
		fiber_yield();
		if (task_is_killed(task_current()))
			return -EINTR;
	}
	return seals_forbid_end(node, end) ? -EPERM : content_allocate(&node->content, start, end);
}

static int regular_allocate(struct file *file, uint32_t mode, int64_t offset, int64_t length)
{
	struct tmpfs_node *node = tmpfs_node_of(file->inode);
	int64_t end;
	if (mode & ~(LX_FALLOC_FL_KEEP_SIZE | LX_FALLOC_FL_PUNCH_HOLE))
		return -EOPNOTSUPP;
	if (add_overflows(offset, length, &end))
		return -EFBIG;

	if (mode & LX_FALLOC_FL_PUNCH_HOLE) {
		if (node->seals & WRITE_SEALS)
			return -EPERM;
		TRY(content_punch(&node->content, offset, end));
	} else {
		TRY(node_allocate(node, offset, end));
		if (!(mode & LX_FALLOC_FL_KEEP_SIZE) && end > node->content.size)
			TRY(content_resize(&node->content, end));
	}
	node_note_write(node);
	return 0;
}

static int seals_add(struct file *file, uint32_t seals)
{
	struct tmpfs_node *node = tmpfs_node_of(file->inode);
	struct memory_object *object = node->content.object;
	if (!file->writable)
		return -EPERM;
	if (seals & ~ALL_SEALS)
		return -EINVAL;
	if (node->seals & LX_F_SEAL_SEAL)
		return -EPERM;

	/* A file that stays executable for good must not be writable too. */
	if ((seals & LX_F_SEAL_EXEC) && (file->inode->attributes.mode & LX_S_IXUGO))
		seals |= SIZE_SEALS | WRITE_SEALS;
	if ((seals & ~node->seals & LX_F_SEAL_WRITE) && object && object->writable_region_count)
		return -EBUSY;
	node->seals |= seals;
	if (object)
		object->write_sealed = node->seals & WRITE_SEALS;
	return 0;
}

static long regular_fcntl(struct task *task UNUSED, struct file *file, uint32_t command, uint64_t argument)
{
	switch (command) {
	case LX_F_ADD_SEALS:
		return seals_add(file, (uint32_t)argument);
	case LX_F_GET_SEALS:
		return tmpfs_node_of(file->inode)->seals;
	default:
		return -ENOTTY;
	}
}

/* What was written through a mapping is charged at the latest here. */
static void regular_release(struct file *file)
{
	content_measure(&tmpfs_node_of(file->inode)->content);
}

const struct file_operations tmpfs_file_operations = {
        .traits = FILE_SEEKABLE,
        .release = regular_release,
        .read = regular_read,
        .write = regular_write,
        .fcntl = regular_fcntl,
        .seek = regular_seek,
        .map = regular_map,
        .allocate = regular_allocate,
};
