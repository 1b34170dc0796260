#include "sentry/mm/copy.h"

#include <string.h>

#include "sentry/kernel/task.h"
#include "sentry/mm/parcel.h"
#include "sentry/mm/region.h"

/* Linux's TASK_SIZE_MAX with four levels of page tables. */
#define USER_ADDRESS_END ((1ULL << 47) - LX_PAGE_SIZE)
/* Most strings are short enough for a parcel, and a copy costs more the longer it is. */
#define FIRST_STRING_CHUNK_BYTES 128ULL

int user_range_check(guest_addr start, uint64_t length)
{
	return length <= USER_ADDRESS_END && start.value <= USER_ADDRESS_END - length ? 0 : -EFAULT;
}

/* What lies above the limit is the platform's own. */
static size_t reachable_bytes(const struct mm *mm, guest_addr start, size_t size)
{
	const uint64_t limit = platform_address_limit();
	if (!mm || start.value < PLATFORM_LOWEST_ADDRESS || start.value >= limit)
		return 0;
	return MIN(size, limit - start.value);
}

long mm_copy_in(struct mm *mm, void *to, guest_addr from, size_t size)
{
	if (size == 0)
		return 0;
	const size_t reachable = reachable_bytes(mm, from, size);
	if (!reachable)
		return -EFAULT;
	memory_watch_note_copy(mm, reachable);
	if (mm_parcel_take(mm, to, from, reachable))
		return reachable;
	return platform_copy_in(mm->space, to, from, reachable);
}

long mm_copy_out(struct mm *mm, guest_addr to, const void *from, size_t size)
{
	if (size == 0)
		return 0;
	const size_t reachable = reachable_bytes(mm, to, size);
	if (!reachable)
		return -EFAULT;
	memory_watch_note_copy(mm, reachable);
	if (mm_parcel_give(mm, to, from, reachable))
		return reachable;
	return platform_copy_out(mm->space, to, from, reachable);
}

int copy_in(struct task *task, void *to, guest_addr from, size_t size)
{
	return (size_t)TRY(mm_copy_in(task->mm, to, from, size)) == size ? 0 : -EFAULT;
}

int copy_out(struct task *task, guest_addr to, const void *from, size_t size)
{
	return (size_t)TRY(mm_copy_out(task->mm, to, from, size)) == size ? 0 : -EFAULT;
}

int copy_out_zeros(struct task *task, guest_addr to, size_t size)
{
	static const uint8_t zeros[LX_PAGE_SIZE];
	for (size_t done = 0; done < size; done += sizeof zeros)
		TRY(copy_out(task, GUEST_OFFSET(to, done), zeros, MIN(size - done, sizeof zeros)));
	return 0;
}

long copy_in_string(struct task *task, char *to, guest_addr from, size_t capacity)
{
	size_t length = 0;
	while (length < capacity) {
		const size_t rest_of_page = LX_PAGE_SIZE - from.value % LX_PAGE_SIZE;
		const size_t wanted = length ? 8 * MAX(FIRST_STRING_CHUNK_BYTES, length)
		                             : MIN(FIRST_STRING_CHUNK_BYTES, rest_of_page);
		const size_t chunk = MIN(capacity - length, wanted);
		const size_t copied =
		        TRY(mm_copy_in(task->mm, to + length, GUEST_OFFSET(from, length), chunk));
		const char *end = memchr(to + length, '\0', copied);
		if (end)
			return end - to;
		length += copied;
	}
	return -ENAMETOOLONG;
}

int copy_in_extensible(struct task *task, void *to, size_t size, guest_addr from, size_t given_size)
{
	uint8_t given[LX_PAGE_SIZE];
	if (given_size > sizeof given)
		return -E2BIG;
	TRY(copy_in(task, given, from, given_size));
	for (size_t i = size; i < given_size; i++) {
		if (given[i] != 0)
			return -E2BIG;
	}
	memset(to, 0, size);
	memcpy(to, given, MIN(size, given_size));
	return 0;
}
