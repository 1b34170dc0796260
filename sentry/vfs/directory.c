#include "sentry/vfs/directory.h"

#include <string.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/mm/copy.h"
#include "sentry/vfs/events.h"

/* Offsets 0 and 1 are "." and "..", and the filesystem's positions follow. */
#define DOT_ENTRIES 2
#define MAX_LISTING_BYTES (64 * KIB)
/* u64 inode | u64 next offset | u16 record length */
#define RECORD_HEADER_BYTES 18

struct listing {
	struct directory_sink sink;
	enum dirent_format format;
	struct writer records;
	int64_t offset;
	bool is_full;
};

static bool listing_add(struct listing *listing, const char *name, uint64_t number, uint8_t type,
                        int64_t next_offset)
{
	static const uint8_t padding[sizeof(uint64_t)];
	struct writer *records = &listing->records;
	const size_t name_size = strlen(name) + 1;
	const size_t used = RECORD_HEADER_BYTES + name_size + sizeof type;
	const size_t length = align_up(used, sizeof padding);
	listing->is_full |= length > records->capacity - records->length;
	if (listing->is_full)
		return false;

	writer_u64(records, number);
	writer_u64(records, next_offset);
	writer_u16(records, length);
	if (listing->format == DIRENT_64)
		writer_u8(records, type);
	writer_bytes(records, (struct bytes){(const uint8_t *)name, name_size});
	writer_bytes(records, (struct bytes){padding, length - used});
	if (listing->format == DIRENT_OLD)
		writer_u8(records, type);
	listing->offset = next_offset;
	return true;
}

static bool listing_emit(struct directory_sink *sink, const char *name, uint64_t number, uint8_t type,
                         uint64_t next_position)
{
	struct listing *listing = CONTAINER_OF(sink, struct listing, sink);
	const int64_t next_offset = next_position + DOT_ENTRIES;
	if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		listing->offset = next_offset;
	else if (!listing_add(listing, name, number, type, next_offset))
		return false;
	sink->position = next_position;
	return true;
}

static int listing_fill(struct listing *listing, struct file *file)
{
	const struct dentry *self = file->path.dentry;
	const struct dentry *parent = self->parent ? self->parent : self;
	if (listing->offset == 0)
		listing_add(listing, ".", self->inode->attributes.number, LX_DT_OF_MODE(S_IFDIR), 1);
	if (listing->offset == 1)
		listing_add(listing, "..", parent->inode->attributes.number, LX_DT_OF_MODE(S_IFDIR), 2);
	if (listing->is_full)
		return 0;
	listing->sink.position = (uint64_t)listing->offset - DOT_ENTRIES;
	return file->operations->read_directory(file, &listing->sink);
}

long directory_list(struct task *task, struct file *file, guest_addr buffer, uint32_t capacity,
                    enum dirent_format format)
{
	if (!S_ISDIR(file->inode->attributes.mode) || !file->operations->read_directory)
		return -ENOTDIR;
	if (file->path.dentry->removed)
		return -ENOENT;
	capacity = MIN(capacity, MAX_LISTING_BYTES);
	SCOPED void *records = memory_alloc_uninitialised(MAX(capacity, 1));
	if (!records)
		return -ENOMEM;

	FIBER_MUTEX_HOLD(&file->offset_lock);
	struct listing listing = {.sink = {.emit = listing_emit},
	                          .format = format,
	                          .records = writer_over(records, capacity),
	                          .offset = file->offset};
	const int result = listing_fill(&listing, file);
	const size_t length = listing.records.length;
	if (!length && (result < 0 || listing.is_full))
		return result < 0 ? result : -EINVAL;

	TRY(copy_out(task, buffer, records, length));
	file->offset = listing.offset;
	file_accessed(file);
	event_on_file(file->path.dentry, NOTIFY_ACCESS);
	return length;
}
