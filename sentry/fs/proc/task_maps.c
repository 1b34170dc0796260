/* /proc/PID/maps and smaps. The argument of their ioctl is distrusted. */
#include <inttypes.h>
#include <string.h>

#include "abi/mman.h"
#include "abi/proc.h"
#include "base/fiber.h"
#include "base/log.h"
#include "base/math.h"
#include "sentry/fs/proc/files.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/task.h"
#include "sentry/kernel/wait.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/mm.h"

/* The column at which a region's name starts. */
#define MAPS_NAME_COLUMN 73
/*
 * Counting resident pages takes time for each, so smaps skips larger regions, and stops after so many
 * requests.
 */
#define MAX_COUNTED_REGION_BYTES (16 * GIB)
#define MAX_PAGE_REQUESTS 4096

/* A newline in a file's name must not start a line. */
static void name_print(struct text *out, const char *name)
{
	for (;;) {
		const size_t length = strcspn(name, "\n");
		text_append(out, (struct bytes){(const uint8_t *)name, length});
		if (!name[length])
			return;
		text_printf(out, "\\012");
		name += length + 1;
	}
}

static uint32_t region_device(const struct region_info *region)
{
	return region->file ? region->file->inode->filesystem->device : 0;
}

static uint64_t region_inode(const struct region_info *region)
{
	return region->file ? region->file->inode->attributes.number : region->inode;
}

static int region_name(const struct synthetic_access *access, const struct region_info *region,
                       struct text *out)
{
	if (region->file)
		path_print(out, &region->file->path, &access->caller->fs->root);
	else
		text_append(out, bytes_of_string(region->name));
	return text_status(out);
}

static int region_print(const struct synthetic_access *access, const struct region_info *region,
                        struct text *out)
{
	OWNED(text) name = {0};
	TRY(region_name(access, region, &name));
	const uint32_t device = region_device(region);
	const size_t line_start = out->length;
	text_printf(out, "%08" PRIx64 "-%08" PRIx64 " %c%c%c%c %08" PRIx64 " %02x:%02x %" PRIu64 " ",
	            region->start, region->end, region->protection & LX_PROT_READ ? 'r' : '-',
	            region->protection & LX_PROT_WRITE ? 'w' : '-',
	            region->protection & LX_PROT_EXEC ? 'x' : '-', region->shared ? 's' : 'p', region->offset,
	            LX_DEVICE_MAJOR(device), LX_DEVICE_MINOR(device), region_inode(region));

	if (name.length) {
		const int width = (int)(out->length - line_start);
		text_printf(out, "%*s", MAX(MAPS_NAME_COLUMN - width, 1), "");
		name_print(out, text_string(&name));
	}
	text_printf(out, "\n");
	return 0;
}

/* `mm_id` is that of the address space in which the listing began. */
struct region_cursor {
	const struct task *subject;
	uint64_t mm_id;
	struct region_info region;
};

static struct region_cursor regions_begin(const struct synthetic_access *access)
{
	return (struct region_cursor){.mm_id = access->subject->mm ? mm_id(access->subject->mm) : 0};
}

/*
 * Blocks: each name may take a long climb, so others get a turn. The listing ends if the subject exits or
 * execs.
 */
static bool region_next(const struct synthetic_access *access, struct region_cursor *cursor,
                        const struct text *out)
{
	fiber_yield();
	const struct task *subject = cursor->subject = access->node->pid->task;
	return !out->failed && !task_is_killed(access->caller) && subject && subject->mm &&
	       mm_id(subject->mm) == cursor->mm_id &&
	       mm_region_after(subject->mm, cursor->region.end, &cursor->region);
}

int proc_show_maps(const struct synthetic_access *access, struct text *out)
{
	for (struct region_cursor cursor = regions_begin(access); region_next(access, &cursor, out);)
		TRY(region_print(access, &cursor.region, out));
	return 0;
}

static void size_print(struct text *out, const char *label, uint64_t bytes)
{
	text_printf(out, "%-16s%8" PRIu64 " kB\n", label, (uint64_t)(bytes / KIB));
}

/* Resident bytes, by the PAGE_FILE_OR_SHARED and PAGE_EXCLUSIVE bits of their pages. */
struct residency {
	uint64_t bytes[(PAGE_FILE_OR_SHARED | PAGE_EXCLUSIVE) + 1];
};

/* The states of the pages that were last asked for. One request serves many neighbouring regions. */
struct page_scan {
	struct platform_thread *thread;
	uint32_t request_count;
	uint64_t start;
	uint64_t end;
	uint8_t states[PLATFORM_PAGE_STATES_MAX];
};

static int page_scan_advance(struct page_scan *scan, uint64_t start)
{
	const uint64_t length = MIN(platform_address_limit() - start, sizeof scan->states * LX_PAGE_SIZE);
	if (!scan->thread || scan->request_count >= MAX_PAGE_REQUESTS)
		return -ENODATA;
	scan->request_count++;
	TRY(platform_thread_page_states(scan->thread, (struct platform_range){GUEST_ADDR(start), length},
	                                scan->states));
	scan->start = start;
	scan->end = start + length;
	return 0;
}

/* Regions come in the order of their addresses. */
static int residency_count(struct page_scan *scan, const struct region_info *region, struct residency *out)
{
	struct residency residency = {0};
	for (uint64_t address = region->start; address < region->end; address += LX_PAGE_SIZE) {
		if (address >= scan->end)
			TRY(page_scan_advance(scan, address));
		const uint8_t state = scan->states[(address - scan->start) / LX_PAGE_SIZE];
		if (state & PAGE_RESIDENT)
			residency.bytes[state & (PAGE_FILE_OR_SHARED | PAGE_EXCLUSIVE)] += LX_PAGE_SIZE;
	}
	*out = residency;
	return 0;
}

/* Anonymous pages count as dirty, and those of files as clean. How many share a page is not known: no Pss. */
static void residency_print(const struct residency *residency, bool locked, struct text *out)
{
	const uint64_t *bytes = residency->bytes;
	const uint64_t anonymous = bytes[0] + bytes[PAGE_EXCLUSIVE];
	const uint64_t resident =
	        anonymous + bytes[PAGE_FILE_OR_SHARED] + bytes[PAGE_FILE_OR_SHARED | PAGE_EXCLUSIVE];
	size_print(out, "Rss:", resident);
	size_print(out, "Shared_Clean:", bytes[PAGE_FILE_OR_SHARED]);
	size_print(out, "Shared_Dirty:", bytes[0]);
	size_print(out, "Private_Clean:", bytes[PAGE_FILE_OR_SHARED | PAGE_EXCLUSIVE]);
	size_print(out, "Private_Dirty:", bytes[PAGE_EXCLUSIVE]);
	size_print(out, "Anonymous:", anonymous);
	size_print(out, "Swap:", 0);
	size_print(out, "Locked:", locked ? resident : 0);
}

int proc_show_smaps(const struct synthetic_access *access, struct text *out)
{
	struct page_scan scan = {0};
	for (struct region_cursor cursor = regions_begin(access); region_next(access, &cursor, out);) {
		const struct region_info region = cursor.region;
		scan.thread = cursor.subject->thread;
		const uint64_t size = region.end - region.start;
		TRY(region_print(access, &region, out));
		size_print(out, "Size:", size);
		size_print(out, "KernelPageSize:", LX_PAGE_SIZE);
		size_print(out, "MMUPageSize:", LX_PAGE_SIZE);
		struct residency residency;
		if (size <= MAX_COUNTED_REGION_BYTES && residency_count(&scan, &region, &residency) == 0)
			residency_print(&residency, region.locked, out);
		text_printf(out, "VmFlags: %s%s%s%s%s%s\n", region.protection & LX_PROT_READ ? "rd " : "",
		            region.protection & LX_PROT_WRITE ? "wr " : "",
		            region.protection & LX_PROT_EXEC ? "ex " : "", region.shared ? "sh " : "",
		            region.grows_down ? "gd " : "", region.locked ? "lo " : "");
	}
	return 0;
}

static uint64_t region_flags(const struct region_info *region)
{
	return (region->protection & LX_PROT_ALL) | (region->shared ? LX_PROCMAP_SHARED : 0) |
	       (region->file ? LX_PROCMAP_FILE_BACKED : 0);
}

static int region_find(struct mm *mm, const struct lx_procmap_query *query, struct region_info *out)
{
	const bool may_skip = query->query_flags & LX_PROCMAP_COVERING_OR_NEXT;
	const uint64_t wanted = query->query_flags & ~(uint64_t)LX_PROCMAP_COVERING_OR_NEXT;
	for (uint64_t address = query->query_address; mm_region_after(mm, address, out); address = out->end) {
		if (!may_skip && out->start > query->query_address)
			break;
		if ((region_flags(out) & wanted) == wanted)
			return 0;
	}
	return -ENOENT;
}

static int query_answer(const struct synthetic_access *access, const struct region_info *region,
                        struct lx_procmap_query *query)
{
	OWNED(text) name = {0};
	TRY(region_name(access, region, &name));
	if (query->name_size) {
		const size_t size = name.length ? name.length + 1 : 0;
		if (size > query->name_size)
			return -ENAMETOOLONG;
		TRY(copy_out(access->caller, query->name, name.data, size));
		query->name_size = size;
	}
	if (query->build_id_size)
		LOG_UNSUPPORTED("build ids in PROCMAP_QUERY");
	query->build_id_size = 0;
	query->start = region->start;
	query->end = region->end;
	query->flags = region_flags(region) & ~(uint64_t)LX_PROCMAP_FILE_BACKED;
	query->page_size = LX_PAGE_SIZE;
	query->offset = region->offset;
	query->inode = region_inode(region);
	query->device_major = LX_DEVICE_MAJOR(region_device(region));
	query->device_minor = LX_DEVICE_MINOR(region_device(region));
	return 0;
}

int proc_query_maps(const struct synthetic_access *access, uint32_t command, guest_addr argument)
{
	if (command != LX_PROCMAP_QUERY)
		return -ENOTTY;
	uint64_t size;
	struct lx_procmap_query query;
	TRY(copy_in(access->caller, &size, argument, sizeof size));
	if (size < offsetof(struct lx_procmap_query, start))
		return -EINVAL;
	TRY(copy_in_extensible(access->caller, &query, sizeof query, argument, size));
	if ((query.query_flags & ~(uint64_t)LX_PROCMAP_ALL_FLAGS) || !query.name_size != !query.name.value ||
	    !query.build_id_size != !query.build_id.value)
		return -EINVAL;
	if (!access->subject->mm)
		return -ESRCH;

	struct region_info region;
	TRY(region_find(access->subject->mm, &query, &region));
	TRY(query_answer(access, &region, &query));
	return copy_out(access->caller, argument, &query, MIN(size, sizeof query));
}
