#include "sentry/mm/parcel.h"

#include "sentry/kernel/task.h"
#include "sentry/kernel/x86_64/calls.h"
#include "sentry/mm/region.h"
#include "syscall-table/handlers.h"

/*
 * A parcel is read as the call starts and written as it returns. For these calls no program can tell. It
 * could for one like futex or io_submit, whose copies are ordered with what other threads see.
 */
static bool call_is_plain(int32_t number)
{
	switch (number) {
	case LX_SYS_read:
	case LX_SYS_readv:
	case LX_SYS_pread64:
	case LX_SYS_recvfrom:
	case LX_SYS_write:
	case LX_SYS_writev:
	case LX_SYS_pwrite64:
	case LX_SYS_sendto:
	case LX_SYS_poll:
	case LX_SYS_epoll_ctl:
	case LX_SYS_epoll_wait:
	case LX_SYS_epoll_pwait:
	case LX_SYS_open:
	case LX_SYS_openat:
	case LX_SYS_creat:
	case LX_SYS_access:
	case LX_SYS_faccessat:
	case LX_SYS_readlink:
	case LX_SYS_readlinkat:
	case LX_SYS_unlink:
	case LX_SYS_unlinkat:
	case LX_SYS_stat:
	case LX_SYS_lstat:
	case LX_SYS_fstat:
	case LX_SYS_newfstatat:
	case LX_SYS_statx:
	case LX_SYS_rt_sigaction:
	case LX_SYS_rt_sigprocmask:
		return true;
	default:
		return false;
	}
}

/* The thread of the current task, if that is in a plain call and `mm` is its memory. */
static struct platform_thread *carrier_for(const struct mm *mm)
{
	const struct task *task = task_current();
	return task && task->mm == mm && call_is_plain(registers_syscall(&task->registers)) ? task->thread
	                                                                                    : NULL;
}

bool mm_parcel_take(const struct mm *mm, void *to, guest_addr from, size_t size)
{
	struct platform_thread *carrier = carrier_for(mm);
	return carrier && platform_parcel_take(carrier, to, from, size);
}

/* No other process sees such memory, and no file's truncation can make it fault. */
static bool is_own_writable_memory(const struct mm *mm, guest_addr start, size_t size)
{
	const struct region *region = region_at(mm, start.value);
	return region && !region->attributes.object && region->attributes.protection & LX_PROT_WRITE &&
	       size <= region->span.end - start.value;
}

bool mm_parcel_give(const struct mm *mm, guest_addr to, const void *from, size_t size)
{
	struct platform_thread *carrier = carrier_for(mm);
	return carrier && is_own_writable_memory(mm, to, size) &&
	       platform_parcel_give(carrier, to, from, size);
}
