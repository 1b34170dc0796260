#include "sentry/vfs/fd_table.h"

#include <string.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/task.h"
#include "sentry/vfs/events.h"
#include "sentry/vfs/lock.h"

#define WORD_BITS 64U

static bool bit_get(const uint64_t *bits, uint32_t index)
{
	return bits[index / WORD_BITS] >> (index % WORD_BITS) & 1;
}

static void bit_set(uint64_t *bits, uint32_t index, bool value)
{
	const uint64_t mask = 1ULL << (index % WORD_BITS);
	bits[index / WORD_BITS] = (bits[index / WORD_BITS] & ~mask) | (value ? mask : 0);
}

/* The first index from `start` on whose bit is `value`; `count` or more if there is none. */
static uint32_t bit_find(const uint64_t *bits, uint32_t count, uint32_t start, bool value)
{
	for (; start < count; start = align_down(start, WORD_BITS) + WORD_BITS) {
		const uint64_t word = bits[start / WORD_BITS];
		const uint64_t matches = (value ? word : ~word) >> (start % WORD_BITS);
		if (matches)
			return start + __builtin_ctzll(matches);
	}
	return start;
}

/* The three arrays share one block, which starts at `files`. */
static int table_make_room(struct fd_table *table, uint32_t fd)
{
	if (fd < table->capacity)
		return 0;
	if (fd >= FD_TABLE_MAX_DESCRIPTORS)
		return -EMFILE;
	uint32_t capacity = MAX(table->capacity, WORD_BITS);
	while (capacity <= fd)
		capacity *= 2;

	const size_t words = capacity / WORD_BITS;
	struct file **files = memory_alloc(capacity * sizeof *files + 2 * words * sizeof(uint64_t));
	if (!files)
		return -ENOMEM;
	uint64_t *used = (uint64_t *)(files + capacity);
	if (table->capacity) {
		memcpy(files, table->files, table->capacity * sizeof *files);
		memcpy(used, table->used, table->capacity / 8);
		memcpy(used + words, table->close_on_exec, table->capacity / 8);
	}
	memory_free(table->files);
	table->files = files;
	table->used = used;
	table->close_on_exec = used + words;
	table->capacity = capacity;
	return 0;
}

static void table_put(struct fd_table *table, int fd, struct file *file, bool close_on_exec)
{
	table->files[fd] = file;
	bit_set(table->used, fd, true);
	bit_set(table->close_on_exec, fd, close_on_exec);
}

static void table_free_number(struct fd_table *table, int fd)
{
	bit_set(table->used, fd, false);
	bit_set(table->close_on_exec, fd, false);
	table->first_free = MIN(table->first_free, (uint32_t)fd);
}

/* Drops the table's reference to a file that it no longer lists. */
static void table_drop(const struct fd_table *table, struct file *file)
{
	if (!(file->flags & LX_O_PATH)) {
		directory_signal_remove(file, table);
		locks_release(file->inode, table);
	}
	file_unref(file);
}

int fd_table_new(struct fd_table **out)
{
	SCOPED struct fd_table *table = memory_new(struct fd_table);
	if (!table)
		return -ENOMEM;
	TRY(table_make_room(table, 0));
	table->references = 1;
	*out = TAKE(table);
	return 0;
}

int fd_table_copy(const struct fd_table *table, struct fd_table **out)
{
	OWNED(fd_table) *copy = NULL;
	TRY(fd_table_new(&copy));
	for (int fd = fd_table_next(table, 0); fd >= 0; fd = fd_table_next(table, fd + 1)) {
		TRY(table_make_room(copy, fd));
		table_put(copy, fd, file_ref(table->files[fd]), bit_get(table->close_on_exec, fd));
	}
	*out = TAKE(copy);
	return 0;
}

struct fd_table *fd_table_ref(struct fd_table *table)
{
	table->references++;
	return table;
}

void fd_table_unref(struct fd_table *table)
{
	if (--table->references)
		return;
	for (int fd = fd_table_next(table, 0); fd >= 0; fd = fd_table_next(table, fd + 1))
		IGNORE(fd_close(table, fd));
	memory_free(table->files);
	memory_free(table);
}

int fd_table_unshare(struct task *task)
{
	struct fd_table *shared = task->fds;
	if (shared->references == 1)
		return 0;
	TRY(fd_table_copy(shared, &task->fds));
	fd_table_unref(shared);
	return 0;
}

void fd_table_close_on_exec(struct fd_table *table)
{
	for (uint32_t fd = 0;
	     (fd = bit_find(table->close_on_exec, table->capacity, fd, true)) < table->capacity; fd++)
		IGNORE(fd_close(table, fd));
}

struct file *fd_table_peek(const struct fd_table *table, int fd)
{
	return (uint32_t)fd < table->capacity ? table->files[fd] : NULL;
}

int fd_table_next(const struct fd_table *table, int fd)
{
	for (uint32_t next = fd;
	     (next = bit_find(table->used, table->capacity, next, true)) < table->capacity; next++) {
		if (table->files[next])
			return next;
	}
	return -1;
}

bool fd_is_close_on_exec(const struct fd_table *table, int fd)
{
	return fd_table_peek(table, fd) && bit_get(table->close_on_exec, fd);
}

void fd_set_close_on_exec(struct fd_table *table, int fd, bool close_on_exec)
{
	if (fd_table_peek(table, fd))
		bit_set(table->close_on_exec, fd, close_on_exec);
}

int fd_table_set(struct fd_table *table, int fd, struct file *file, bool close_on_exec)
{
	if ((uint32_t)fd >= FD_TABLE_MAX_DESCRIPTORS)
		return -EBADF;
	TRY(table_make_room(table, fd));
	struct file *replaced = table->files[fd];
	if (!replaced && bit_get(table->used, fd))
		return -EBUSY;
	table_put(table, fd, file_ref(file), close_on_exec);
	if (replaced)
		table_drop(table, replaced);
	return 0;
}

int fd_get_any(struct task *task, int fd, struct file **out)
{
	struct file *file = fd_table_peek(task->fds, fd);
	if (!file)
		return -EBADF;
	*out = file_ref(file);
	return 0;
}

int fd_get(struct task *task, int fd, struct file **out)
{
	struct file *file = fd_table_peek(task->fds, fd);
	if (!file || (file->flags & LX_O_PATH))
		return -EBADF;
	*out = file_ref(file);
	return 0;
}

void fd_slot_cleanup(struct fd_slot *slot)
{
	if (slot->table)
		table_free_number(TAKE(slot->table), slot->fd);
}

int fd_reserve_from(struct task *task, uint32_t lowest, struct fd_slot *slot)
{
	struct fd_table *table = task->fds;
	const uint32_t fd = bit_find(table->used, table->capacity, MAX(lowest, table->first_free), false);
	if (fd >= task_limit(task, LX_RLIMIT_NOFILE))
		return -EMFILE;
	TRY(table_make_room(table, fd));

	bit_set(table->used, fd, true);
	if (lowest <= table->first_free)
		table->first_free = fd + 1;
	*slot = (struct fd_slot){.table = table, .fd = fd};
	return 0;
}

int fd_reserve(struct task *task, struct fd_slot *slot)
{
	return fd_reserve_from(task, 0, slot);
}

int fd_install(struct fd_slot *slot, struct file *file, bool close_on_exec)
{
	table_put(TAKE(slot->table), slot->fd, file, close_on_exec);
	return slot->fd;
}

int fd_add(struct task *task, struct file *file, bool close_on_exec)
{
	struct fd_slot slot;
	TRY(fd_reserve(task, &slot));
	return fd_install(&slot, file_ref(file), close_on_exec);
}

int fd_close(struct fd_table *table, int fd)
{
	struct file *file = fd_table_peek(table, fd);
	if (!file)
		return -EBADF;
	table->files[fd] = NULL;
	table_free_number(table, fd);
	table_drop(table, file);
	return 0;
}
