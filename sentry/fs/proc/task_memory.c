/* What /proc/PID shows of a task's address space. A task that has none shows empty files. */
#include <inttypes.h>
#include <string.h>

#include "abi/mman.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/fs/proc/files.h"
#include "sentry/kernel/process.h"
#include "sentry/kernel/ptrace.h"
#include "sentry/mm/copy.h"
#include "sentry/mm/mm.h"

/* The column at which a region's name starts. */
#define MAPS_NAME_COLUMN 73
/* More than execve accepts. PR_SET_MM can name longer ranges. */
#define MAX_STRINGS_BYTES (8 * MIB)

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

int proc_show_smaps(const struct synthetic_access *access, struct text *out)
{
	struct mm *mm = access->subject->mm;
	struct region_info region = {0};
	while (mm && mm_region_after(mm, region.end, &region)) {
		TRY(region_print(access, &region, out));
		size_print(out, "Size:", region.end - region.start);
		size_print(out, "KernelPageSize:", LX_PAGE_SIZE);
		size_print(out, "MMUPageSize:", LX_PAGE_SIZE);
		size_print(out, "Locked:", region.locked ? region.end - region.start : 0);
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

/* An open /proc/PID/mem reaches the address space that it was opened on, and so nothing after an exec. */
struct memory_window {
	struct process *process;
	uint64_t mm_id;
};

static struct task *window_task(const struct memory_window *window)
{
	struct task *task = process_live_task(window->process);
	return task && task->mm && mm_id(task->mm) == window->mm_id ? task : NULL;
}

/* Moves a page at most. Gives 0 once the address space is gone. */
static long window_move(const struct memory_window *window, struct io *io, guest_addr address, bool write)
{
	struct task *live = window_task(window);
	if (!live)
		return 0;
	OWNED(task) *task = task_ref(live);
	uint8_t buffer[LX_PAGE_SIZE];
	const size_t length = MIN(io->remaining, LX_PAGE_SIZE - address.value % LX_PAGE_SIZE);
	if (write) {
		struct io ahead = *io;
		const long fetched = TRY(io_get(&ahead, buffer, length));
		const long written = task_write_forced(task, address, buffer, fetched);
		return written > 0 ? (long)io_skip(io, written) : -EIO;
	}
	const long fetched = task_read_forced(task, buffer, address, length);
	return fetched > 0 ? io_put(io, buffer, fetched) : -EIO;
}

static long window_transfer(struct file *file, struct io *io, int64_t offset, bool write)
{
	long done = 0;
	while (io->remaining) {
		const long moved = window_move(file->data, io, GUEST_ADDR((uint64_t)offset + done), write);
		if (moved <= 0)
			return done ? done : moved;
		done += moved;
	}
	return done;
}

static long window_read(struct file *file, struct io *io, int64_t offset)
{
	return window_transfer(file, io, offset, false);
}

static long window_write(struct file *file, struct io *io, int64_t offset)
{
	return window_transfer(file, io, offset, true);
}

static void window_release(struct file *file)
{
	struct memory_window *window = file->data;
	process_unref(window->process);
	memory_free(window);
}

static const struct file_operations window_operations = {
        .traits = FILE_SEEKABLE,
        .release = window_release,
        .read = window_read,
        .write = window_write,
};

int proc_open_memory(const struct synthetic_access *access, struct file *file)
{
	if (!task_may_inspect(access->caller, access->subject, INSPECT_BY_FILESYSTEM_IDS))
		return -EACCES;
	if (!access->subject->mm)
		return -ESRCH;
	struct memory_window *window = memory_new(struct memory_window);
	if (!window)
		return -ENOMEM;
	*window = (struct memory_window){process_ref(access->subject->process), mm_id(access->subject->mm)};
	file->data = window;
	file->operations = &window_operations;
	return 0;
}
