/* What /proc/PID shows of a task's address space. A task that has none shows empty files. */
#include <inttypes.h>
#include <string.h>

#include "abi/mman.h"
#include "base/math.h"
#include "sentry/fs/proc/files.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/mm.h"

/* The column at which a region's name starts. */
#define MAPS_NAME_COLUMN 73
/* More than execve accepts. PR_SET_MM can name longer ranges. */
#define MAX_STRINGS_BYTES (8 * MIB)

/* Counting resident pages takes time for each, so smaps skips larger regions, and stops past the total. */
#define MAX_COUNTED_REGION_BYTES (16 * GIB)
#define MAX_COUNTED_BYTES (64 * GIB)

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

static int region_print(const struct synthetic_access *access, const struct region_info *region,
                        struct text *out)
{
	const struct inode *inode = region->file ? region->file->inode : NULL;
	const uint32_t device = inode ? inode->filesystem->device : 0;
	const size_t line_start = out->length;
	text_printf(out, "%08" PRIx64 "-%08" PRIx64 " %c%c%c%c %08" PRIx64 " %02x:%02x %" PRIu64 " ",
	            region->start, region->end, region->protection & LX_PROT_READ ? 'r' : '-',
	            region->protection & LX_PROT_WRITE ? 'w' : '-',
	            region->protection & LX_PROT_EXEC ? 'x' : '-', region->shared ? 's' : 'p', region->offset,
	            LX_DEVICE_MAJOR(device), LX_DEVICE_MINOR(device),
	            inode ? inode->attributes.number : region->inode);

	OWNED(text) path = {0};
	if (region->file)
		path_print(&path, &region->file->path, &access->caller->fs->root);
	const char *name = region->file ? text_string(&path) : region->name;
	if (*name) {
		const int width = (int)(out->length - line_start);
		text_printf(out, "%*s", MAX(MAPS_NAME_COLUMN - width, 1), "");
		name_print(out, name);
	}
	text_printf(out, "\n");
	return text_status(&path);
}

int proc_show_maps(const struct synthetic_access *access, struct text *out)
{
	struct mm *mm = access->subject->mm;
	struct region_info region = {0};
	while (mm && mm_region_after(mm, region.end, &region))
		TRY(region_print(access, &region, out));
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

static int residency_count(struct platform_thread *thread, const struct region_info *region,
                           struct residency *out)
{
	uint8_t states[PLATFORM_PAGE_STATES_MAX];
	struct residency residency = {0};
	for (uint64_t start = region->start; start < region->end; start += sizeof states * LX_PAGE_SIZE) {
		const struct platform_range range = {GUEST_ADDR(start),
		                                     MIN(region->end - start, sizeof states * LX_PAGE_SIZE)};
		TRY(platform_thread_page_states(thread, range, states));
		for (size_t i = 0; i < range.length / LX_PAGE_SIZE; i++)
			if (states[i] & PAGE_RESIDENT)
				residency.bytes[states[i] & (PAGE_FILE_OR_SHARED | PAGE_EXCLUSIVE)] +=
				        LX_PAGE_SIZE;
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
	struct mm *mm = access->subject->mm;
	struct region_info region = {0};
	uint64_t counted_bytes = 0;
	while (mm && mm_region_after(mm, region.end, &region)) {
		const uint64_t size = region.end - region.start;
		TRY(region_print(access, &region, out));
		size_print(out, "Size:", size);
		size_print(out, "KernelPageSize:", LX_PAGE_SIZE);
		size_print(out, "MMUPageSize:", LX_PAGE_SIZE);
		if (size <= MAX_COUNTED_REGION_BYTES && counted_bytes < MAX_COUNTED_BYTES) {
			struct residency residency;
			counted_bytes += size;
			if (access->subject->thread &&
			    residency_count(access->subject->thread, &region, &residency) == 0)
				residency_print(&residency, region.locked, out);
		}
		text_printf(out, "VmFlags: %s%s%s%s%s%s\n", region.protection & LX_PROT_READ ? "rd " : "",
		            region.protection & LX_PROT_WRITE ? "wr " : "",
		            region.protection & LX_PROT_EXEC ? "ex " : "", region.shared ? "sh " : "",
		            region.grows_down ? "gd " : "", region.locked ? "lo " : "");
	}
	return 0;
}

/* Appends what can be read of [start, end). */
static void range_print(struct mm *mm, uint64_t start, uint64_t end, struct text *out)
{
	uint8_t buffer[LX_PAGE_SIZE];
	while (start < end && out->length < MAX_STRINGS_BYTES && text_status(out) == 0) {
		const long length =
		        mm_copy_in(mm, buffer, GUEST_ADDR(start), MIN(end - start, sizeof buffer));
		if (length <= 0)
			return;
		text_append(out, (struct bytes){buffer, length});
		start += length;
	}
}

int proc_show_command_line(const struct synthetic_access *access, struct text *out)
{
	struct mm *mm = access->subject->mm;
	if (!mm)
		return 0;
	const struct mm_layout *layout = mm_layout(mm);
	range_print(mm, layout->arguments_start, layout->arguments_end, out);
	if (out->length == 0 || out->data[out->length - 1] == '\0')
		return 0;

	/* The program has written a title over its last NUL. It is one string, and may run on into the
	 * environment. */
	if (layout->environment_start == layout->arguments_end)
		range_print(mm, layout->environment_start,
		            MIN(layout->environment_end, layout->environment_start + LX_PAGE_SIZE), out);
	out->length = MIN(out->length, strlen(out->data) + 1);
	return 0;
}

int proc_show_environment(const struct synthetic_access *access, struct text *out)
{
	struct mm *mm = access->subject->mm;
	if (mm)
		range_print(mm, mm_layout(mm)->environment_start, mm_layout(mm)->environment_end, out);
	return 0;
}

int proc_show_auxiliary_vector(const struct synthetic_access *access, struct text *out)
{
	if (access->subject->mm)
		text_append(out, mm_auxiliary_vector(access->subject->mm));
	return 0;
}

int proc_follow_executable(const struct synthetic_access *access, struct path *out)
{
	const struct file *file = access->subject->mm ? mm_executable(access->subject->mm) : NULL;
	if (!file)
		return -ENOENT;
	*out = path_ref(&file->path);
	return 0;
}
