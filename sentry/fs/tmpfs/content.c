#include "sentry/fs/tmpfs/content.h"

#include <sys/stat.h>

#include "abi/fs.h"
#include "base/host.h"
#include "base/math.h"
#include "base/memory.h"

/* Past this many memfds in one filesystem, files that are no longer mapped go back to the heap. */
#define MAX_IDLE_MEMFDS 128
/* How many files are looked at for that, each time that another gets a memfd. */
#define EVICTION_ATTEMPTS 4
#define IMPORT_BUFFER_BYTES (64 * KIB)

/* Charges as much of `bytes` as the limit has room for: the pages exist already. */
static void charge_set(struct content *content, uint64_t bytes)
{
	memory_uncharge(content->charged_bytes);
	content->charged_bytes = MIN(bytes, tmpfs_affordable_bytes());
	if (memory_charge(content->charged_bytes) < 0)
		content->charged_bytes = 0;
}

void content_measure(struct content *content)
{
	uint64_t pages = content->chunks.page_count;
	if (content->object) {
		struct stat status;
		if (host_call(SYS_fstat, content->object->host_fd, &status) < 0)
			return;
		pages = status.st_blocks / STAT_BLOCKS_PER_PAGE;
		charge_set(content, pages * LX_PAGE_SIZE);
	}
	content->space->used_pages += pages - content->page_count;
	content->page_count = pages;
}

static void memfd_drop(struct content *content)
{
	TAILQ_REMOVE(&content->space->hosted, content, hosted_link);
	content->space->hosted_count--;
	mapped_file_remove(&content->mapped);
	memory_object_unref(TAKE(content->object));
	charge_set(content, 0);
}

void content_clear(struct content *content)
{
	if (content->object)
		memfd_drop(content);
	chunks_cleanup(&content->chunks);
	content->size = 0;
	content_measure(content);
}

long content_read(struct content *content, struct io *io, int64_t offset)
{
	if (offset >= content->size)
		return 0;
	const size_t beyond = io->remaining - MIN(io->remaining, (uint64_t)(content->size - offset));
	io->remaining -= beyond;
	const long result = content->object ? io_read_host(io, content->object->host_fd, offset)
	                                    : chunks_read(&content->chunks, io, offset);
	io->remaining += beyond;
	return result;
}

/* How many of `length` bytes at `offset` the memfd can take without growing past the space that is left. */
static uint64_t memfd_room(struct content *content, int64_t offset, uint64_t length)
{
	const uint64_t spare_bytes = tmpfs_space_free_pages(content->space) * LX_PAGE_SIZE;
	uint64_t end = align_down(offset, LX_PAGE_SIZE) + spare_bytes;
	if (end < offset + length) {
		const long hole = host_call(SYS_lseek, content->object->host_fd, offset, LX_SEEK_HOLE);
		if (hole > offset)
			end = align_up(hole, LX_PAGE_SIZE) + spare_bytes;
	}
	return end > (uint64_t)offset ? MIN(length, end - offset) : 0;
}

static long memfd_write(struct content *content, struct io *io, int64_t offset)
{
	const uint64_t room = memfd_room(content, offset, io->remaining);
	if (room == 0)
		return -ENOSPC;
	const size_t beyond = io->remaining - room;
	io->remaining -= beyond;
	const long result = io_write_host(io, content->object->host_fd, offset, false);
	io->remaining += beyond;
	return result;
}

long content_write(struct content *content, struct io *io, int64_t offset)
{
	const long written = content->object ? memfd_write(content, io, offset)
	                                     : chunks_write(&content->chunks, io, offset,
	                                                    tmpfs_space_free_pages(content->space));
	if (written > 0)
		content->size = MAX(content->size, offset + written);
	content_measure(content);
	return written;
}

int content_resize(struct content *content, int64_t size)
{
	if (content->object)
		TRY(host_call(SYS_ftruncate, content->object->host_fd, size));
	else if (size <= content->size)
		chunks_discard(&content->chunks, size, UINT64_MAX);
	content->size = size;
	content_measure(content);
	return 0;
}

bool content_has_room(struct content *content, int64_t start, int64_t end)
{
	if (content->object)
		return memfd_room(content, start, end - start) == (uint64_t)(end - start);
	return chunks_count_holes(&content->chunks, start, end) <= tmpfs_space_free_pages(content->space);
}

int content_allocate(struct content *content, int64_t start, int64_t end)
{
	if (!content_has_room(content, start, end))
		return -ENOSPC;
	const int result = content->object ? (int)host_call(SYS_fallocate, content->object->host_fd,
	                                                    LX_FALLOC_FL_KEEP_SIZE, start, end - start)
	                                   : chunks_allocate(&content->chunks, start, end);
	content_measure(content);
	return result;
}

int content_punch(struct content *content, int64_t start, int64_t end)
{
	if (content->object)
		TRY(host_call(SYS_fallocate, content->object->host_fd,
		              LX_FALLOC_FL_PUNCH_HOLE | LX_FALLOC_FL_KEEP_SIZE, start, end - start));
	else
		chunks_discard(&content->chunks, start, end);
	content_measure(content);
	return 0;
}

int64_t content_seek(struct content *content, int64_t offset, int whence)
{
	if (content->object)
		return host_call(SYS_lseek, content->object->host_fd, offset, whence);

	const uint64_t found = whence == LX_SEEK_HOLE ? chunks_next_hole(&content->chunks, offset)
	                                              : chunks_next_data(&content->chunks, offset);
	if (found < (uint64_t)content->size)
		return (int64_t)found;
	return whence == LX_SEEK_HOLE ? content->size : -ENXIO;
}

/* Copies the memfd's data into the chunks. */
static int memfd_import(struct content *content)
{
	SCOPED uint8_t *buffer = memory_alloc_uninitialised(IMPORT_BUFFER_BYTES);
	if (!buffer)
		return -ENOMEM;

	int64_t offset = 0;
	while (offset < content->size) {
		offset = content_seek(content, offset, LX_SEEK_DATA);
		if (offset < 0)
			return offset == -ENXIO ? 0 : (int)offset;
		const int64_t hole = TRY(content_seek(content, offset, LX_SEEK_HOLE));
		while (offset < hole) {
			const long length = MIN((uint64_t)(hole - offset), IMPORT_BUFFER_BYTES);
			struct io io = io_over_kernel(NULL, buffer, length);
			if (host_call(SYS_pread64, content->object->host_fd, buffer, length, offset) !=
			            length ||
			    chunks_write(&content->chunks, &io, offset, UINT32_MAX) != length)
				return -ENOMEM;
			offset += length;
		}
	}
	return 0;
}

static void memfd_mark_used(struct content *content)
{
	TAILQ_REMOVE(&content->space->hosted, content, hosted_link);
	TAILQ_INSERT_TAIL(&content->space->hosted, content, hosted_link);
}

static void memfds_evict(struct tmpfs_space *space)
{
	int attempts = 0;
	struct content *content, *next;
	TAILQ_FOREACH_SAFE (content, &space->hosted, hosted_link, next) {
		if (space->hosted_count < MAX_IDLE_MEMFDS || attempts++ == EVICTION_ATTEMPTS)
			return;
		if (content->object->references == 1 && memfd_import(content) == 0) {
			memfd_drop(content);
			content_measure(content);
		} else {
			chunks_cleanup(&content->chunks);
			memfd_mark_used(content);
		}
	}
}

static bool content_has_holes(const struct content *content)
{
	return content->page_count * LX_PAGE_SIZE < (uint64_t)content->size;
}

static uint64_t mapped_measure(struct mapped_file *file, bool *has_holes)
{
	struct content *content = CONTAINER_OF(file, struct content, mapped);
	content_measure(content);
	*has_holes = content_has_holes(content);
	return content->page_count * LX_PAGE_SIZE - content->charged_bytes;
}

static int memfd_attach(struct content *content)
{
	memfds_evict(content->space);

	OWNED(memory_object) *object = NULL;
	TRY(memory_object_new(content->size, &object));
	TRY(chunks_export(&content->chunks, object->host_fd, content->size));

	chunks_cleanup(&content->chunks);
	content->object = TAKE(object);
	TAILQ_INSERT_TAIL(&content->space->hosted, content, hosted_link);
	content->space->hosted_count++;
	content->mapped = (struct mapped_file){.object = content->object, .measure = mapped_measure};
	mapped_file_add(&content->mapped);
	content_measure(content);
	return 0;
}

int content_map(struct content *content, struct memory_object **out)
{
	if (content_has_holes(content) && tmpfs_affordable_bytes() < LX_PAGE_SIZE)
		return -ENOMEM;
	if (content->object)
		memfd_mark_used(content);
	else
		TRY(memfd_attach(content));
	*out = memory_object_ref(content->object);
	return 0;
}
