/* Moving bytes, and the offset at which they move. */
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/contents.h"
#include "sentry/vfs/directory.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

/* What preadv2 and pwritev2 take for "at the file's own offset". */
#define OWN_OFFSET (-1)

enum direction {
	READING,
	WRITING,
};

/* These errors come before any in the buffers. */
static int transfer_get_file(struct task *task, int fd, enum direction direction, int64_t offset,
                             struct file **out)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	if (offset != OWN_OFFSET && !file_takes_offsets(file))
		return -ESPIPE;
	if (!(direction == READING ? file->readable : file->writable))
		return -EBADF;
	*out = TAKE(file);
	return 0;
}

static long transfer(struct file *file, enum direction direction, struct io *io, int64_t offset)
{
	int64_t *position = offset == OWN_OFFSET ? NULL : &offset;
	return direction == READING ? file_read(file, io, position) : file_write(file, io, position);
}

static long transfer_buffer(struct task *task, int fd, enum direction direction, guest_addr buffer,
                            uint64_t length, int64_t offset)
{
	OWNED(file) *file = NULL;
	TRY(transfer_get_file(task, fd, direction, offset, &file));
	struct io io;
	TRY(io_over_guest(task, buffer, length, &io));
	return transfer(file, direction, &io, offset);
}

static long transfer_vectors(struct task *task, int fd, enum direction direction, guest_addr vectors_addr,
                             uint64_t count, int64_t offset, uint32_t rw_flags)
{
	if (offset < OWN_OFFSET)
		return -EINVAL;
	OWNED(file) *file = NULL;
	TRY(transfer_get_file(task, fd, direction, offset, &file));
	OWNED(io_vectors) vectors = {0};
	struct io io;
	TRY(io_over_vectors(task, vectors_addr, count, &vectors, &io));
	if (!io.remaining)
		return 0;
	TRY(io_add_rw_flags(&io, rw_flags));
	return transfer(file, direction, &io, offset);
}

long sys_read(struct task *task, int32_t fd, guest_addr buffer, uint64_t length)
{
	return transfer_buffer(task, fd, READING, buffer, length, OWN_OFFSET);
}

long sys_write(struct task *task, int32_t fd, guest_addr data, uint64_t length)
{
	return transfer_buffer(task, fd, WRITING, data, length, OWN_OFFSET);
}

long sys_pread64(struct task *task, int32_t fd, guest_addr buffer, uint64_t length, int64_t offset)
{
	return offset < 0 ? -EINVAL : transfer_buffer(task, fd, READING, buffer, length, offset);
}

long sys_pwrite64(struct task *task, int32_t fd, guest_addr data, uint64_t length, int64_t offset)
{
	return offset < 0 ? -EINVAL : transfer_buffer(task, fd, WRITING, data, length, offset);
}

long sys_readv(struct task *task, int32_t fd, guest_addr vectors_addr, uint32_t count)
{
	return transfer_vectors(task, fd, READING, vectors_addr, count, OWN_OFFSET, 0);
}

long sys_writev(struct task *task, int32_t fd, guest_addr vectors_addr, uint32_t count)
{
	return transfer_vectors(task, fd, WRITING, vectors_addr, count, OWN_OFFSET, 0);
}

long sys_preadv(struct task *task, int32_t fd, guest_addr vectors_addr, uint32_t count, int64_t offset)
{
	return offset < 0 ? -EINVAL : transfer_vectors(task, fd, READING, vectors_addr, count, offset, 0);
}

long sys_pwritev(struct task *task, int32_t fd, guest_addr vectors_addr, uint32_t count, int64_t offset)
{
	return offset < 0 ? -EINVAL : transfer_vectors(task, fd, WRITING, vectors_addr, count, offset, 0);
}

/* `offset_high` has meaning only where a register is too narrow for an offset. */
long sys_preadv2(struct task *task, int32_t fd, guest_addr vectors_addr, uint32_t count, int64_t offset,
                 UNUSED uint64_t offset_high, uint32_t flags)
{
	return transfer_vectors(task, fd, READING, vectors_addr, count, offset, flags);
}

long sys_pwritev2(struct task *task, int32_t fd, guest_addr vectors_addr, uint32_t count, int64_t offset,
                  UNUSED uint64_t offset_high, uint32_t flags)
{
	return transfer_vectors(task, fd, WRITING, vectors_addr, count, offset, flags);
}

long sys_lseek(struct task *task, int32_t fd, int64_t offset, int32_t whence)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	return file_seek(file, offset, whence);
}

long sys_getdents(struct task *task, int32_t fd, guest_addr buffer, uint32_t capacity)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	return directory_list(task, file, buffer, capacity, DIRENT_OLD);
}

long sys_getdents64(struct task *task, int32_t fd, guest_addr buffer, uint32_t capacity)
{
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	return directory_list(task, file, buffer, capacity, DIRENT_64);
}

static int offset_copy_in(struct task *task, int64_t *offset, guest_addr address)
{
	return address.value ? copy_in(task, offset, address, sizeof *offset) : 0;
}

static int offset_copy_out(struct task *task, guest_addr address, int64_t offset)
{
	return address.value ? copy_out(task, address, &offset, sizeof offset) : 0;
}

long sys_sendfile(struct task *task, int32_t to_fd, int32_t from_fd, guest_addr offset_addr, uint64_t length)
{
	int64_t offset = 0;
	TRY(offset_copy_in(task, &offset, offset_addr));
	OWNED(file) *from = NULL;
	OWNED(file) *to = NULL;
	TRY(fd_get(task, from_fd, &from));
	TRY(fd_get(task, to_fd, &to));

	const long result = file_send(task, from, offset_addr.value ? &offset : NULL, to, length);
	TRY(offset_copy_out(task, offset_addr, offset));
	return result;
}

long sys_copy_file_range(struct task *task, int32_t from_fd, guest_addr from_offset_addr, int32_t to_fd,
                         guest_addr to_offset_addr, uint64_t length, uint32_t flags)
{
	OWNED(file) *from = NULL;
	OWNED(file) *to = NULL;
	TRY(fd_get(task, from_fd, &from));
	TRY(fd_get(task, to_fd, &to));
	int64_t from_offset = 0, to_offset = 0;
	TRY(offset_copy_in(task, &from_offset, from_offset_addr));
	TRY(offset_copy_in(task, &to_offset, to_offset_addr));
	if (flags)
		return -EINVAL;

	const long count = TRY(file_copy_range(task, from, from_offset_addr.value ? &from_offset : NULL, to,
	                                       to_offset_addr.value ? &to_offset : NULL, length));
	TRY(offset_copy_out(task, from_offset_addr, from_offset));
	TRY(offset_copy_out(task, to_offset_addr, to_offset));
	return count;
}
