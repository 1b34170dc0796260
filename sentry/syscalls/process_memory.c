/* Reading and writing another process's memory. Page protection is honoured. */
#include "abi/fs.h"
#include "base/fiber.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/mm.h"
#include "sentry/security/cred.h"
#include "sentry/vfs/io.h"
#include "syscall-table/handlers.h"

#define CHUNK_BYTES (64 * KIB)

struct process_transfer {
	struct io local;
	struct mm *remote;
	bool writes;
	uint8_t *chunk;
	long total;
};

static long move_chunk(struct process_transfer *transfer, guest_addr address, size_t size)
{
	if (transfer->writes)
		return mm_copy_out(transfer->remote, address, transfer->chunk,
		                   TRY(io_get(&transfer->local, transfer->chunk, size)));
	return io_put(&transfer->local, transfer->chunk,
	              TRY(mm_copy_in(transfer->remote, transfer->chunk, address, size)));
}

static int move_vector(struct process_transfer *transfer, struct lx_iovec remote)
{
	for (uint64_t done = 0; done < remote.length && transfer->local.remaining > 0;) {
		/* A call may move gigabytes. */
		if (done > 0)
			fiber_yield();
		const size_t size = MIN(MIN(remote.length - done, transfer->local.remaining), CHUNK_BYTES);
		const long moved = TRY(move_chunk(transfer, GUEST_OFFSET(remote.base, done), size));
		transfer->total += moved;
		if ((size_t)moved < size)
			return -EFAULT;
		done += size;
	}
	return 0;
}

static int get_remote(struct task *task, int32_t pid, struct mm **out)
{
	struct task *target = task_find(task, pid);
	if (!target || !target->mm)
		return -ESRCH;
	if (target->mm != task->mm && !task_may_inspect(task, target, INSPECT_BY_REAL_IDS))
		return -EPERM;
	*out = mm_ref(target->mm);
	return 0;
}

static long transfer_vectors(struct task *task, int32_t pid, struct process_transfer *transfer,
                             guest_addr remote_addr, uint64_t remote_count)
{
	if (transfer->local.remaining == 0 || remote_count == 0)
		return 0;
	if (remote_count > LX_IOV_MAX)
		return -EINVAL;
	SCOPED struct lx_iovec *vectors = memory_array(remote_count, sizeof *vectors);
	SCOPED uint8_t *chunk = memory_alloc_uninitialised(MIN(transfer->local.remaining, CHUNK_BYTES));
	if (!vectors || !chunk)
		return -ENOMEM;
	TRY(copy_in(task, vectors, remote_addr, remote_count * sizeof *vectors));
	for (uint64_t i = 0; i < remote_count; i++) {
		if (vectors[i].length > INT64_MAX)
			return -EINVAL;
	}
	OWNED(mm) *remote = NULL;
	TRY(get_remote(task, pid, &remote));

	transfer->remote = remote;
	transfer->chunk = chunk;
	int result = 0;
	for (uint64_t i = 0; i < remote_count && result == 0; i++)
		result = move_vector(transfer, vectors[i]);
	return transfer->total ? transfer->total : result;
}

long sys_process_vm_readv(struct task *task, int32_t pid, guest_addr local_addr, uint64_t local_count,
                          guest_addr remote_addr, uint64_t remote_count, uint64_t flags)
{
	struct process_transfer transfer = {.writes = false};
	OWNED(io_vectors) storage = {0};
	TRY(flags ? -EINVAL : io_over_vectors(task, local_addr, local_count, &storage, &transfer.local));
	return transfer_vectors(task, pid, &transfer, remote_addr, remote_count);
}

long sys_process_vm_writev(struct task *task, int32_t pid, guest_addr local_addr, uint64_t local_count,
                           guest_addr remote_addr, uint64_t remote_count, uint64_t flags)
{
	struct process_transfer transfer = {.writes = true};
	OWNED(io_vectors) storage = {0};
	TRY(flags ? -EINVAL : io_over_vectors(task, local_addr, local_count, &storage, &transfer.local));
	return transfer_vectors(task, pid, &transfer, remote_addr, remote_count);
}
