#include "sentry/mm/region.h"

#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/vfs/file.h"

static struct region *region_of(struct span *span)
{
	return span ? CONTAINER_OF(span, struct region, span) : NULL;
}

struct region *region_after(const struct mm *mm, uint64_t address)
{
	return region_of(span_after(&mm->regions, address));
}

struct region *region_at(const struct mm *mm, uint64_t address)
{
	struct region *region = region_after(mm, address);
	return region && region->span.start <= address ? region : NULL;
}

struct region *region_next(const struct region *region)
{
	return region_of(region->span.next);
}

struct region *region_previous(const struct region *region)
{
	return region_of(region->span.previous);
}

bool range_is_free(const struct mm *mm, struct range range)
{
	const struct region *region = region_after(mm, range.start);
	return !region || region->span.start >= range.end;
}

uint64_t range_mapped_until(const struct mm *mm, struct range range)
{
	uint64_t reached = range.start;
	FOR_EACH_REGION (region, mm, range) {
		if (region->span.start > reached)
			break;
		reached = region->span.end;
	}
	return MIN(reached, range.end);
}

uint64_t range_bytes_with(const struct mm *mm, struct range range, uint32_t flags)
{
	uint64_t bytes = 0;
	FOR_EACH_REGION (region, mm, range) {
		if ((region->attributes.flags & flags) == flags)
			bytes += range_length(region_overlap(region, range));
	}
	return bytes;
}

bool attributes_are_data(const struct region_attributes *attributes)
{
	return (attributes->protection & LX_PROT_WRITE) &&
	       !(attributes->flags & (REGION_SHARED | REGION_GROWS_DOWN));
}

struct region_attributes region_attributes_from(const struct region *region, uint64_t address)
{
	struct region_attributes attributes = region->attributes;
	if (attributes.object)
		attributes.offset += address - region->span.start;
	return attributes;
}

/* `change` is 1 or -1. */
static void account_usage(struct mm *mm, const struct region *region, int change)
{
	const struct region_attributes *attributes = &region->attributes;
	const uint64_t bytes = range_length(region_range(region)) * (uint64_t)change;
	struct mm_usage *usage = &mm->usage;

	usage->mapped_bytes += bytes;
	usage->peak_mapped_bytes = MAX(usage->peak_mapped_bytes, usage->mapped_bytes);
	if (region_has(region, REGION_LOCKED))
		usage->locked_bytes += bytes;
	if (region_has(region, REGION_GROWS_DOWN))
		usage->stack_bytes += bytes;
	else if (attributes_are_data(attributes))
		usage->data_bytes += bytes;
	else if ((attributes->protection & (LX_PROT_EXEC | LX_PROT_WRITE)) == LX_PROT_EXEC)
		usage->executable_bytes += bytes;
}

static void account_object(const struct region *region, int change)
{
	struct memory_object *object = region->attributes.object;
	if (!object)
		return;
	object->region_count += (uint64_t)change;
	if (region_has(region, REGION_SHARED) && (region->attributes.max_protection & LX_PROT_WRITE))
		object->writable_region_count += (uint64_t)change;
	if (object->operations && object->operations->regions_changed)
		object->operations->regions_changed(object, change);
}

/*
 * The object counts the region from here, so that it is neither sealed nor removed while the platform maps
 * it.
 */
struct region *region_new(struct range range, const struct region_attributes *attributes)
{
	struct region *region = memory_new(struct region);
	if (!region)
		return NULL;
	region->span.start = range.start;
	region->span.end = range.end;
	region->attributes = *attributes;
	if (attributes->object)
		memory_object_ref(attributes->object);
	if (attributes->file)
		file_ref(attributes->file);
	account_object(region, 1);
	return region;
}

void region_free(struct region *region)
{
	account_object(region, -1);
	if (region->attributes.object)
		memory_object_unref(region->attributes.object);
	if (region->attributes.file)
		file_unref(region->attributes.file);
	memory_free(region);
}

void region_insert(struct mm *mm, struct region *region)
{
	span_insert(&mm->regions, &region->span);
	mm->region_count++;
	account_usage(mm, region, 1);
}

static void region_remove(struct mm *mm, struct region *region)
{
	account_usage(mm, region, -1);
	mm->region_count--;
	span_remove(&mm->regions, &region->span);
	region_free(region);
}

static void region_set_end(struct mm *mm, struct region *region, uint64_t end)
{
	account_usage(mm, region, -1);
	span_resize(&region->span, region->span.start, end);
	account_usage(mm, region, 1);
}

void region_set(struct mm *mm, struct region *region, uint32_t protection, uint32_t flags)
{
	account_usage(mm, region, -1);
	region->attributes.protection = protection;
	region->attributes.flags = flags;
	account_usage(mm, region, 1);
}

bool regions_have_room(const struct mm *mm, uint32_t count)
{
	return (int64_t)mm->region_count + count <= kernel.mm.max_regions;
}

static int split_at(struct mm *mm, uint64_t address)
{
	struct region *region = region_at(mm, address);
	if (!region || region->span.start == address)
		return 0;
	if (!regions_have_room(mm, 1))
		return -ENOMEM;

	const struct region_attributes attributes = region_attributes_from(region, address);
	struct region *upper = region_new((struct range){address, region->span.end}, &attributes);
	if (!upper)
		return -ENOMEM;
	region_set_end(mm, region, address);
	region_insert(mm, upper);
	return 0;
}

int regions_isolate(struct mm *mm, struct range range)
{
	TRY(split_at(mm, range.start));
	return split_at(mm, range.end);
}

void regions_remove(struct mm *mm, struct range range)
{
	struct region *region = region_after(mm, range.start);
	while (region && region->span.start < range.end) {
		struct region *next = region_next(region);
		region_remove(mm, region);
		region = next;
	}
}

static bool continues(const struct region *lower, const struct region *upper)
{
	const struct region_attributes a = region_attributes_from(lower, lower->span.end);
	const struct region_attributes *b = &upper->attributes;
	return lower->span.end == upper->span.start && a.protection == b->protection &&
	       a.max_protection == b->max_protection && a.flags == b->flags &&
	       a.policy.mode == b->policy.mode && a.policy.has_node == b->policy.has_node &&
	       a.object == b->object && a.offset == b->offset && a.file == b->file && a.name == b->name;
}

void regions_merge(struct mm *mm, struct range range)
{
	struct region *region = region_after(mm, range.start ? range.start - 1 : 0);
	while (region && region->span.end <= range.end) {
		struct region *next = region_next(region);
		if (next && continues(region, next)) {
			const uint64_t end = next->span.end;
			region_remove(mm, next);
			region_set_end(mm, region, end);
		} else {
			region = next;
		}
	}
}
