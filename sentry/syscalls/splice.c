/* splice, tee and vmsplice. */
#include "abi/splice.h"
#include "sentry/fs/pipe/pipe.h"
#include "sentry/fs/pipe/splice.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

long sys_splice(struct task *task, int32_t from_fd, guest_addr from_offset_addr, int32_t to_fd,
                guest_addr to_offset_addr, uint64_t length, uint32_t flags)
{
	if (length == 0)
		return 0;
	if (flags & ~LX_SPLICE_F_ALL)
		return -EINVAL;
	OWNED(file) *from = NULL;
	OWNED(file) *to = NULL;
	TRY(fd_get(task, from_fd, &from));
	TRY(fd_get(task, to_fd, &to));
	if ((from_offset_addr.value && pipe_of_file(from)) || (to_offset_addr.value && pipe_of_file(to)))
		return -ESPIPE;

	/* One end at least is a pipe, so there is at most one offset. */
	const guest_addr offset_addr = from_offset_addr.value ? from_offset_addr : to_offset_addr;
	int64_t offset = 0;
	if (offset_addr.value)
		TRY(copy_in(task, &offset, offset_addr, sizeof offset));
	const struct splice_end source = {from, from_offset_addr.value ? &offset : NULL};
	const struct splice_end target = {to, to_offset_addr.value ? &offset : NULL};
	const long count = TRY(pipe_splice(task, source, target, length, flags & LX_SPLICE_F_NONBLOCK));
	if (offset_addr.value)
		TRY(copy_out(task, offset_addr, &offset, sizeof offset));
	return count;
}

long sys_tee(struct task *task, int32_t from_fd, int32_t to_fd, uint64_t length, uint32_t flags)
{
	if (flags & ~LX_SPLICE_F_ALL)
		return -EINVAL;
	if (length == 0)
		return 0;
	OWNED(file) *from = NULL;
	OWNED(file) *to = NULL;
	TRY(fd_get(task, from_fd, &from));
	TRY(fd_get(task, to_fd, &to));
	return pipe_tee(task, from, to, length, flags & LX_SPLICE_F_NONBLOCK);
}

long sys_vmsplice(struct task *task, int32_t fd, guest_addr vectors_addr, uint64_t count, uint32_t flags)
{
	if (flags & ~LX_SPLICE_F_ALL)
		return -EINVAL;
	OWNED(file) *file = NULL;
	TRY(fd_get(task, fd, &file));
	OWNED(io_vectors) vectors = {0};
	struct io io;
	TRY(io_over_vectors(task, vectors_addr, count, &vectors, &io));
	return pipe_splice_memory(file, &io, flags & LX_SPLICE_F_NONBLOCK);
}
