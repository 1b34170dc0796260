/* The life of an address space, and what /proc shows of it. */
#include <string.h>

#include "base/host.h"
#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/region.h"
#include "sentry/rewrite/rewrite.h"
#include "sentry/vfs/file.h"
#include "sentry/vfs/inode.h"

int mm_new(struct platform_space *space, struct mm **out)
{
	struct mm *mm = memory_new(struct mm);
	if (!mm)
		return -ENOMEM;
	mm->references = 1;
	mm->identity = memory_identity_new();
	mm->space = platform_space_ref(space);
	mm->placement_ceiling = platform_address_limit();
	host_random(&mm->regions.random_state, sizeof mm->regions.random_state);
	mm->regions.random_state |= 1;
	*out = mm;
	return 0;
}

int mm_set_executable(struct mm *mm, struct file *file)
{
	TRY(inode_deny_writers(file->inode));
	mm->executable = file_ref(file);
	return 0;
}

struct mm *mm_ref(struct mm *mm)
{
	mm->references++;
	return mm;
}

void mm_unref(struct mm *mm)
{
	if (--mm->references > 0)
		return;
	rewrites_free(mm->rewrites);
	aio_contexts_clear(&mm->aio_contexts);
	struct region *region = region_after(mm, 0);
	while (region) {
		struct region *next = region_next(region);
		region_free(region);
		region = next;
	}
	if (mm->executable) {
		inode_allow_writers(mm->executable->inode);
		file_unref(mm->executable);
	}
	platform_space_unref(mm->space);
	memory_free(mm);
}

/* Memory locks are not inherited. */
static int copy_regions(struct mm *child, const struct mm *parent)
{
	for (const struct region *region = region_after(parent, 0); region; region = region_next(region)) {
		if (region_has(region, REGION_OMIT_ON_FORK))
			continue;
		struct region *copy = region_new(region_range(region), &region->attributes);
		if (!copy)
			return -ENOMEM;
		copy->attributes.flags &= ~REGION_LOCKED;
		region_insert(child, copy);
	}
	return 0;
}

static int mm_copy(const struct mm *parent, struct platform_space *space, struct mm **out)
{
	OWNED(mm) *child = NULL;
	TRY(mm_new(space, &child));
	TRY(copy_regions(child, parent));
	TRY(rewrites_copy(parent->rewrites, &child->rewrites));
	TRY(mm_set_executable(child, parent->executable));
	child->placement_ceiling = parent->placement_ceiling;
	child->layout = parent->layout;
	child->auxiliary_word_count = parent->auxiliary_word_count;
	memcpy(child->auxiliary_vector, parent->auxiliary_vector, sizeof child->auxiliary_vector);
	*out = TAKE(child);
	return 0;
}

/* The platform has copied every region. */
static int omitted_unmap(const struct mm *parent, struct platform_thread *child)
{
	for (const struct region *region = region_after(parent, 0); region; region = region_next(region))
		if (region_has(region, REGION_OMIT_ON_FORK) &&
		    platform_unmap(child, range_for_platform(region_range(region))) < 0)
			return -ENOMEM;
	return 0;
}

int mm_clone(struct task *parent, bool share_memory, struct mm **mm_out, struct platform_thread **thread_out)
{
	FIBER_MUTEX_HOLD(&parent->mm->mutex);
	OWNED(platform_thread) *thread = NULL;
	TRY(platform_thread_clone(parent->thread, share_memory, &thread));

	if (share_memory) {
		*mm_out = mm_ref(parent->mm);
	} else {
		TRY(omitted_unmap(parent->mm, thread));
		TRY(mm_copy(parent->mm, platform_thread_space(thread), mm_out));
	}
	*thread_out = TAKE(thread);
	return 0;
}

uint64_t mm_id(const struct mm *mm)
{
	return mm->identity.inode;
}

static const char *region_name(const struct mm *mm, const struct region *region)
{
	const struct mm_layout *layout = &mm->layout;
	const struct range range = region_range(region);
	if (region->attributes.name)
		return region->attributes.name;
	if (range.start < layout->heap_end && range.end > layout->heap_start)
		return "[heap]";
	if (range.start <= layout->stack_start && layout->stack_start < range.end)
		return "[stack]";
	return "";
}

bool mm_region_after(struct mm *mm, uint64_t address, struct region_info *out)
{
	const struct region *region = region_after(mm, address);
	if (!region)
		return false;
	const struct region_attributes *attributes = &region->attributes;
	const bool shared = region_has(region, REGION_SHARED);
	*out = (struct region_info){
	        .start = region->span.start,
	        .end = region->span.end,
	        .protection = attributes->protection,
	        .shared = shared,
	        .locked = region_has(region, REGION_LOCKED),
	        .grows_down = region_has(region, REGION_GROWS_DOWN),
	        .offset = shared || attributes->file ? attributes->offset : 0,
	        .file = attributes->file,
	        .name = region_name(mm, region),
	        .inode = shared ? attributes->object->identity.inode : 0,
	};
	return true;
}

struct mm_layout *mm_layout(struct mm *mm)
{
	return &mm->layout;
}

struct mm_usage mm_usage(const struct mm *mm)
{
	return mm->usage;
}

struct file *mm_executable(const struct mm *mm)
{
	return mm->executable;
}

struct bytes mm_auxiliary_vector(const struct mm *mm)
{
	return (struct bytes){(const uint8_t *)mm->auxiliary_vector,
	                      mm->auxiliary_word_count * sizeof(uint64_t)};
}
