/*
 * /proc/PID/mem and pagemap, whose offsets are distrusted. Each reaches the address space that it was opened
 * on, and so nothing after an exec.
 */
#include "base/fiber.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/fs/proc/files.h"
#include "sentry/kernel/process.h"
#include "sentry/kernel/ptrace.h"
#include "sentry/mm/mm.h"

/* The bits of an entry of pagemap. Page frame numbers are always 0. */
#define PAGEMAP_PRESENT (1ULL << 63)
#define PAGEMAP_FILE_OR_SHARED (1ULL << 61)
#define PAGEMAP_EXCLUSIVE (1ULL << 56)
#define PAGEMAP_BATCH_PAGES 512

struct memory_window {
	struct process *process;
	uint64_t mm_id;
};

static struct task *window_task(const struct memory_window *window)
{
	struct task *task = process_live_task(window->process);
	return task && task->mm && mm_id(task->mm) == window->mm_id ? task : NULL;
}

/* Blocks. One call may move gigabytes, so others get a turn, and the caller can die. */
static bool may_go_on(const struct io *io)
{
	fiber_yield();
	return !task_is_killed(io->task);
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
	while (io->remaining && (done == 0 || may_go_on(io))) {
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

/* Reads the entries of some pages from `address` on. */
static long pagemap_read_batch(struct platform_thread *thread, struct io *io, uint64_t address)
{
	uint8_t states[PAGEMAP_BATCH_PAGES] = {0};
	uint64_t entries[PAGEMAP_BATCH_PAGES];
	const uint64_t end =
	        address < PLATFORM_LOWEST_ADDRESS ? PLATFORM_LOWEST_ADDRESS : platform_address_limit();
	const size_t wanted = MIN(io->remaining / sizeof *entries, PAGEMAP_BATCH_PAGES);
	const size_t count = MIN(wanted, (end - address) / LX_PAGE_SIZE);
	if (address >= PLATFORM_LOWEST_ADDRESS)
		TRY(platform_thread_page_states(
		        thread, (struct platform_range){GUEST_ADDR(address), count * LX_PAGE_SIZE}, states));
	for (size_t i = 0; i < count; i++)
		entries[i] = (states[i] & PAGE_RESIDENT ? PAGEMAP_PRESENT : 0) |
		             (states[i] & PAGE_FILE_OR_SHARED ? PAGEMAP_FILE_OR_SHARED : 0) |
		             (states[i] & PAGE_EXCLUSIVE ? PAGEMAP_EXCLUSIVE : 0);
	TRY(io_put_all(io, entries, count * sizeof *entries));
	return (long)(count * sizeof *entries);
}

static long pagemap_read(struct file *file, struct io *io, int64_t offset)
{
	if (offset % sizeof(uint64_t) || io->remaining % sizeof(uint64_t))
		return -EINVAL;

	long done = 0;
	while (io->remaining && (done == 0 || may_go_on(io))) {
		const struct task *task = window_task(file->data);
		const uint64_t page = ((uint64_t)offset + done) / sizeof(uint64_t);
		if (!task || !task->thread || page >= platform_address_limit() / LX_PAGE_SIZE)
			break;
		const long moved = pagemap_read_batch(task->thread, io, page * LX_PAGE_SIZE);
		if (moved < 0)
			return done ? done : moved;
		done += moved;
	}
	return done;
}

static void window_release(struct file *file)
{
	struct memory_window *window = file->data;
	process_unref(window->process);
	memory_free(window);
}

static const struct file_operations memory_operations = {
        .traits = FILE_SEEKABLE,
        .release = window_release,
        .read = window_read,
        .write = window_write,
};

static const struct file_operations pagemap_operations = {
        .traits = FILE_SEEKABLE,
        .release = window_release,
        .read = pagemap_read,
};

static int window_open(const struct synthetic_access *access, const struct file_operations *operations,
                       struct file *file)
{

	if (!access->subject->mm)
		return -ESRCH;
	struct memory_window *window = memory_new(struct memory_window);
	if (!window)
		return -ENOMEM;
	*window = (struct memory_window){process_ref(access->subject->process), mm_id(access->subject->mm)};
	file->data = window;
	file->operations = operations;
	return 0;
}

int proc_open_memory(const struct synthetic_access *access, struct file *file)
{
	return window_open(access, &memory_operations, file);
}

int proc_open_pagemap(const struct synthetic_access *access, struct file *file)
{
	return window_open(access, &pagemap_operations, file);
}
