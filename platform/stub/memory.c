/* platform.h's regions and copies, on stubs. */
#include <linux/mman.h>
#include <sys/uio.h>

#include "base/host.h"
#include "base/math.h"
#include "platform/host/process.h"
#include "platform/stub/operations.h"
#include "platform/stub/stub.h"

#define MAX_ERRNO 4095

static bool is_workload_range(struct platform_range range)
{
	const uint64_t limit = platform_address_limit();
	return range.start.value <= limit && range.length <= limit - range.start.value;
}

/* The Sentry's own restart codes, and whatever else a stub may make up, must not get out of here. */
static int reported_error(long result)
{
	if (result >= 0 || result < -MAX_ERRNO)
		return 0;
	return result < -EHWPOISON ? -EIO : result;
}

/* Makes a call whose first two arguments are the range. */
static int range_call(struct platform_thread *thread, struct platform_range range, struct stub_call call)
{
	if (!is_workload_range(range))
		return -EINVAL;
	call.arguments[0] = range.start.value;
	call.arguments[1] = range.length;
	return reported_error(stub_backend->call(thread, &call));
}

int stubs_map(struct platform_thread *thread, const struct platform_mapping *mapping)
{
	const bool anonymous = mapping->host_fd < 0;
	CHECK(!(anonymous && mapping->shared));
	const uint64_t flags = MAP_FIXED | (mapping->shared ? MAP_SHARED : MAP_PRIVATE) |
	                       (anonymous ? MAP_ANONYMOUS : 0) | (mapping->no_reserve ? MAP_NORESERVE : 0);
	const struct stub_call call = {
	        SYS_mmap,
	        {[2] = mapping->protection, flags, mapping->host_fd, anonymous ? 0 : mapping->offset}};
	return range_call(thread, mapping->range, call);
}

int stubs_unmap(struct platform_thread *thread, struct platform_range range)
{
	return range_call(thread, range, (struct stub_call){.number = SYS_munmap});
}

int stubs_protect(struct platform_thread *thread, struct platform_range range, uint32_t protection)
{
	return range_call(thread, range, (struct stub_call){SYS_mprotect, {[2] = protection}});
}

int stubs_move(struct platform_thread *thread, struct platform_range from, guest_addr to)
{
	if (!is_workload_range((struct platform_range){to, from.length}))
		return -EINVAL;
	return range_call(
	        thread, from,
	        (struct stub_call){SYS_mremap, {[2] = from.length, MREMAP_MAYMOVE | MREMAP_FIXED, to.value}});
}

int stubs_advise(struct platform_thread *thread, struct platform_range range, enum platform_advice advice)
{
	static const uint64_t host_advice[] = {
	        [ADVICE_DISCARD] = MADV_DONTNEED,
	        [ADVICE_POPULATE] = MADV_POPULATE_READ,
	        [ADVICE_POPULATE_WRITE] = MADV_POPULATE_WRITE,
	        [ADVICE_ZERO_ON_FORK] = MADV_WIPEONFORK,
	        [ADVICE_KEEP_ON_FORK] = MADV_KEEPONFORK,
	};
	return range_call(thread, range, (struct stub_call){SYS_madvise, {[2] = host_advice[advice]}});
}

int stubs_residency(struct platform_thread *thread, struct platform_range range, guest_addr vector)
{
	if (!is_workload_range((struct platform_range){vector, range.length / LX_PAGE_SIZE}))
		return -EFAULT;
	return range_call(thread, range, (struct stub_call){SYS_mincore, {[2] = vector.value}});
}

int stubs_compare_and_swap(struct platform_thread *thread, guest_addr address, uint32_t expected,
                           uint32_t desired, uint32_t *found)
{
	if (!is_workload_range((struct platform_range){address, sizeof *found}) ||
	    !is_aligned(address.value, sizeof *found))
		return -EFAULT;
	*found = TRY(stub_backend->compare_and_swap(thread, address, expected, desired));
	return 0;
}

long stubs_transfer(struct platform_thread *thread, const struct platform_transfer *transfer)
{
	const struct platform_range buffer = transfer->buffer;
	if (!is_workload_range(buffer))
		return -ENOTSUP;
	const struct stub_call call = {
	        transfer->direction == PLATFORM_TO_FILE ? SYS_pwrite64 : SYS_pread64,
	        {transfer->host_fd, buffer.start.value, buffer.length, transfer->offset}};
	const long result = stub_backend->call(thread, &call);
	TRY(reported_error(result));
	return MIN((uint64_t)result, buffer.length);
}

void stub_parcel_settle(struct platform_space *space)
{
	if (space->parcel_holder)
		stub_backend->parcel_deliver(TAKE(space->parcel_holder));
}

/* Stubs are reaped under the kernel lock too, so none of these ids can have been reused. */
static long copy(long number, struct platform_space *space, struct iovec local, guest_addr address)
{
	const uint64_t limit = platform_address_limit();
	if (local.iov_len == 0)
		return 0;
	if (address.value >= limit)
		return -EFAULT;
	const struct iovec remote = {(void *)address.value, MIN(local.iov_len, limit - address.value)};

	stub_parcel_settle(space);
	struct platform_thread *thread;
	LIST_FOREACH (thread, &space->threads, space_link) {
		const long result = host_call(number, thread->pid, &local, 1, &remote, 1, 0);
		if (result != -ESRCH)
			return result > 0 ? result : -EFAULT;
	}
	return -EFAULT;
}

long stubs_copy_in(struct platform_space *space, void *to, guest_addr from, size_t length)
{
	return copy(SYS_process_vm_readv, space, (struct iovec){to, length}, from);
}

long stubs_copy_out(struct platform_space *space, guest_addr to, const void *from, size_t length)
{
	return copy(SYS_process_vm_writev, space, (struct iovec){(void *)from, length}, to);
}

int stubs_thread_page_states(struct platform_thread *thread, struct platform_range range, uint8_t *states)
{
	if (!is_workload_range(range) || range.length / LX_PAGE_SIZE > PLATFORM_PAGE_STATES_MAX)
		return -EINVAL;
	return thread->reaped ? -ESRCH : host_process_page_states(thread->pid, range, states);
}
