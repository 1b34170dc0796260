/* The mmap family. */
#include "base/log.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/operations.h"
#include "sentry/vfs/fd_table.h"
#include "syscall-table/handlers.h"

/* For the calls that want an aligned start, and round the length up. */
static int aligned_range(guest_addr start, uint64_t length, int wrap_error, struct range *out)
{
	if (!is_aligned(start.value, LX_PAGE_SIZE))
		return -EINVAL;
	return range_of_pages(start.value, length, out) ? 0 : wrap_error;
}

/* For the calls that take all pages that the bytes touch. */
static int touched_range(guest_addr start, uint64_t length, struct range *out)
{
	const uint64_t first_page = align_down(start.value, LX_PAGE_SIZE);
	if (add_overflows(length, start.value - first_page, &length) ||
	    !range_of_pages(first_page, length, out))
		return -EINVAL;
	return 0;
}

long sys_mmap(struct task *task, guest_addr address, uint64_t length, uint32_t protection, uint32_t flags,
              int32_t fd, uint64_t offset)
{
	if (!is_aligned(offset, LX_PAGE_SIZE))
		return -EINVAL;
	OWNED(file) *file = NULL;
	if (!(flags & LX_MAP_ANONYMOUS))
		TRY(fd_get(task, fd, &file));
	if (length == 0)
		return -EINVAL;

	const struct mmap_call call = {
	        .address = address.value,
	        .length = align_up(length, LX_PAGE_SIZE),
	        .protection = protection,
	        .flags = flags,
	        .file = file,
	        .offset = offset,
	};
	return call.length ? mm_mmap(task, &call) : -ENOMEM;
}

long sys_munmap(struct task *task, guest_addr address, uint64_t length)
{
	struct range range;
	TRY(aligned_range(address, length, -EINVAL, &range));
	if (length == 0 || user_range_check(address, length) < 0)
		return -EINVAL;
	return mm_munmap(task, range);
}

long sys_brk(struct task *task, guest_addr address)
{
	return (long)mm_set_break(task, address.value);
}

long sys_mprotect(struct task *task, guest_addr address, uint64_t length, uint32_t protection)
{
	const uint32_t growth = LX_PROT_GROWSDOWN | LX_PROT_GROWSUP;
	if ((protection & growth) == growth)
		return -EINVAL;
	struct range range;
	TRY(aligned_range(address, length, -ENOMEM, &range));
	if (length == 0)
		return 0;
	if (protection & ~(LX_PROT_ALL | LX_PROT_SEM | growth))
		return -EINVAL;
	return mm_protect(task, range, protection);
}

/* As on a processor without protection keys, where only "no key" is valid. */
long sys_pkey_mprotect(struct task *task, guest_addr address, uint64_t length, uint32_t protection,
                       int32_t key)
{
	return key == -1 ? sys_mprotect(task, address, length, protection) : -EINVAL;
}

long sys_mseal(struct task *task, guest_addr address, uint64_t length, uint64_t flags)
{
	if (flags != 0)
		return -EINVAL;
	struct range range;
	TRY(aligned_range(address, length, -EINVAL, &range));
	return length ? mm_seal(task, range) : 0;
}

long sys_mremap(struct task *task, guest_addr address, uint64_t old_length, uint64_t new_length,
                uint32_t flags, guest_addr new_address)
{
	if (flags & ~(LX_MREMAP_MAYMOVE | LX_MREMAP_FIXED | LX_MREMAP_DONTUNMAP))
		return -EINVAL;
	if (flags && !(flags & LX_MREMAP_MAYMOVE))
		return -EINVAL;
	if ((flags & LX_MREMAP_DONTUNMAP) && old_length != new_length)
		return -EINVAL;

	struct mremap_call call = {
	        .new_length = align_up(new_length, LX_PAGE_SIZE),
	        .new_address = new_address.value,
	        .flags = flags,
	};
	TRY(aligned_range(address, old_length, -EINVAL, &call.old));
	return call.new_length ? mm_remap(task, &call) : -EINVAL;
}

long sys_remap_file_pages(struct task *task, guest_addr address, uint64_t length, uint64_t protection,
                          uint64_t page_offset, UNUSED uint32_t flags)
{
	struct range range;
	uint64_t offset;
	if (protection != 0 || length < LX_PAGE_SIZE ||
	    multiply_overflows(page_offset, LX_PAGE_SIZE, &offset) ||
	    !range_of_pages(align_down(address.value, LX_PAGE_SIZE), align_down(length, LX_PAGE_SIZE),
	                    &range))
		return -EINVAL;
	return mm_remap_offset(task, range, offset);
}

long sys_madvise(struct task *task, guest_addr address, uint64_t length, int32_t advice)
{
	if (!advice_is_known(advice)) {
		LOG_UNSUPPORTED("madvise with advice %d", advice);
		return -EINVAL;
	}
	struct range range;
	TRY(aligned_range(address, length, -EINVAL, &range));
	return mm_advise(task, range, advice);
}

long sys_msync(struct task *task, guest_addr address, uint64_t length, uint32_t flags)
{
	if ((flags & ~(LX_MS_ASYNC | LX_MS_INVALIDATE | LX_MS_SYNC)) ||
	    ((flags & LX_MS_ASYNC) && (flags & LX_MS_SYNC)))
		return -EINVAL;
	struct range range;
	TRY(aligned_range(address, length, -ENOMEM, &range));
	return mm_sync(task, range, flags);
}

long sys_mincore(struct task *task, guest_addr address, uint64_t length, guest_addr vector_addr)
{
	struct range range;
	TRY(aligned_range(address, length, -ENOMEM, &range));
	if (user_range_check(address, length) < 0)
		return -ENOMEM;
	return length ? mm_residency(task, range, vector_addr) : 0;
}

long sys_mlock2(struct task *task, guest_addr address, uint64_t length, uint32_t flags)
{
	if (flags & ~LX_MLOCK_ONFAULT)
		return -EINVAL;
	if (!task_may_lock_memory(task))
		return -EPERM;
	struct range range;
	TRY(touched_range(address, length, &range));
	return range_length(range) ? mm_lock(task, range, flags != 0) : 0;
}

long sys_mlock(struct task *task, guest_addr address, uint64_t length)
{
	return sys_mlock2(task, address, length, 0);
}

long sys_munlock(struct task *task, guest_addr address, uint64_t length)
{
	struct range range;
	TRY(touched_range(address, length, &range));
	return range_length(range) ? mm_unlock(task, range) : 0;
}

long sys_mlockall(struct task *task, uint32_t flags)
{
	if (!(flags & (LX_MCL_CURRENT | LX_MCL_FUTURE)) ||
	    (flags & ~(LX_MCL_CURRENT | LX_MCL_FUTURE | LX_MCL_ONFAULT)))
		return -EINVAL;
	return task_may_lock_memory(task) ? mm_lock_all(task, flags) : -EPERM;
}

long sys_munlockall(struct task *task)
{
	mm_unlock_all(task);
	return 0;
}
