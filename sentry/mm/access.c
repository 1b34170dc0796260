/* Reaching into an address space in ways that a plain copy cannot: for futexes, and for debuggers. */
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/region.h"
#include "sentry/rewrite/rewrite.h"

int mm_futex_key(struct mm *mm, guest_addr address, bool shared, struct futex_key *out)
{
	struct futex_key key = {.identity = mm->identity, .offset = address.value};
	if (shared) {
		const struct region *region = region_at(mm, address.value);
		if (!region || region->attributes.protection == LX_PROT_NONE)
			return -EFAULT;
		const struct region_attributes attributes = region_attributes_from(region, address.value);
		/* Private zeros that cannot be written can never change, so Linux refuses to wait on them. */
		if (!attributes.object && !(attributes.protection & LX_PROT_WRITE))
			return -EFAULT;
		if (attributes.object && region_has(region, REGION_SHARED))
			key = (struct futex_key){.identity = attributes.object->identity,
			                         .offset = attributes.offset};
	}
	*out = key;
	return 0;
}

int mm_compare_and_swap(struct task *task, guest_addr address, uint32_t expected, uint32_t desired,
                        uint32_t *found)
{
	FIBER_MUTEX_HOLD(&task->mm->mutex);
	const struct region *region = region_at(task->mm, address.value);
	if (!is_aligned(address.value, sizeof expected) || !region ||
	    !(region->attributes.protection & LX_PROT_WRITE))
		return -EFAULT;

	/* This catches a page past the end of its file, and saves the round trip if the word differs. */
	uint32_t current;
	TRY(copy_in(task, &current, address, sizeof current));
	if (current != expected) {
		*found = current;
		return 0;
	}
	return platform_compare_and_swap(task->thread, address, expected, desired, found);
}

/* Exactly one of `into` and `from` is set. */
struct forced_copy {
	struct mm *mm;
	struct platform_thread *stopped;
	uint8_t *into;
	const uint8_t *from;
};

static long copy_plainly(const struct forced_copy *copy, uint64_t address, size_t done, size_t size)
{
	if (copy->into)
		return mm_copy_in(copy->mm, copy->into + done, GUEST_ADDR(address), size);
	return mm_copy_out(copy->mm, GUEST_ADDR(address), copy->from + done, size);
}

/* Copies within one page, which is opened up meanwhile. Shared pages are never forced for writing. */
static long copy_by_force(const struct forced_copy *copy, uint64_t address, size_t done, size_t size)
{
	FIBER_MUTEX_HOLD(&copy->mm->mutex);
	const struct region *region = region_at(copy->mm, address);
	const uint32_t needed = copy->into ? LX_PROT_READ : LX_PROT_WRITE;
	if (!region || !(region->attributes.max_protection & needed) ||
	    (copy->from && region_has(region, REGION_SHARED)))
		return -EFAULT;

	const struct platform_range page = {GUEST_ADDR(align_down(address, LX_PAGE_SIZE)), LX_PAGE_SIZE};
	rewrite_withdraw(&(struct mm_editor){.mm = copy->mm, .thread = copy->stopped},
	                 (struct range){page.start.value, page.start.value + page.length});
	if (platform_protect(copy->stopped, page, region->attributes.protection | needed) < 0)
		return -EFAULT;
	const long copied =
	        copy_plainly(copy, address, done, MIN(size, page.start.value + page.length - address));
	TRY(platform_protect(copy->stopped, page, region->attributes.protection));
	return copied;
}

static long copy_forced(const struct forced_copy *copy, guest_addr start, size_t size)
{
	size_t done = 0;
	while (done < size) {
		long copied = copy_plainly(copy, start.value + done, done, size - done);
		if (copied < 0 && copy->stopped)
			copied = copy_by_force(copy, start.value + done, done, size - done);
		if (copied < 0)
			return done ? (long)done : -EFAULT;
		done += (size_t)copied;
	}
	return (long)done;
}

long mm_read_forced(struct mm *mm, struct platform_thread *stopped, void *to, guest_addr from, size_t size)
{
	return copy_forced(&(struct forced_copy){.mm = mm, .stopped = stopped, .into = to}, from, size);
}

long mm_write_forced(struct mm *mm, struct platform_thread *stopped, guest_addr to, const void *from,
                     size_t size)
{
	return copy_forced(&(struct forced_copy){.mm = mm, .stopped = stopped, .from = from}, to, size);
}
