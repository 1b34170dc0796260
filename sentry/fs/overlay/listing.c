/* Listing a directory of an overlay: its tmpfs entries, then what is left of the lower directory's. */
#include <string.h>

#include "base/memory.h"
#include "sentry/fs/overlay/node.h"

struct listed_entry {
	uint64_t number;
	uint32_t name_offset;
	uint8_t type;
};

/* A copy of the lower listing, since the lower filesystem's positions leave no room for others. */
struct listing {
	struct directory_sink sink;
	struct text entries; /* an array of struct listed_entry */
	struct text names;
};

static void listing_free(struct listing *listing)
{
	text_cleanup(&listing->entries);
	text_cleanup(&listing->names);
	memory_free(listing);
}

DEFINE_OWNED(listing, listing_free)

static bool listing_add(struct directory_sink *sink, const char *name, uint64_t number, uint8_t type,
                        uint64_t next_position)
{
	struct listing *listing = CONTAINER_OF(sink, struct listing, sink);
	sink->position = next_position;
	if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return true;
	const struct listed_entry entry = {
	        .number = number, .name_offset = listing->names.length, .type = type};
	text_append(&listing->entries, (struct bytes){(const uint8_t *)&entry, sizeof entry});
	text_append(&listing->names, (struct bytes){(const uint8_t *)name, strlen(name) + 1});
	return text_status(&listing->entries) == 0 && text_status(&listing->names) == 0;
}

static int listing_new(struct overlay_node *directory, struct listing **out)
{
	OWNED(file) *lower = NULL;
	TRY(layer_open(directory->lower, LX_O_RDONLY, &lower));
	OWNED(listing) *listing = memory_new(struct listing);
	if (!listing)
		return -ENOMEM;
	listing->sink.emit = listing_add;

	uint64_t position;
	do {
		position = listing->sink.position;
		TRY(lower->operations->read_directory(lower, &listing->sink));
		TRY(text_status(&listing->entries));
		TRY(text_status(&listing->names));
	} while (listing->sink.position != position);
	*out = TAKE(listing);
	return 0;
}

/* Emits the entries from index `first` on that the directory does not hide. */
static void listing_emit(const struct listing *listing, struct overlay_node *directory, uint64_t first,
                         struct directory_sink *sink)
{
	for (uint64_t index = first; index < listing->entries.length / sizeof(struct listed_entry); index++) {
		struct listed_entry entry;
		memcpy(&entry, listing->entries.data + index * sizeof entry, sizeof entry);
		const char *name = listing->names.data + entry.name_offset;
		if (overlay_shows(directory, name, &entry.number) &&
		    !sink->emit(sink, name, entry.number, entry.type, TMPFS_POSITION_LIMIT + index + 1))
			return;
	}
}

static void directory_release(struct file *file)
{
	if (file->data)
		listing_free(TAKE(file->data));
}

static int directory_read(struct file *file, struct directory_sink *sink)
{
	struct overlay_node *directory = overlay_node_of(file->inode);
	const uint64_t position = sink->position;
	if (position == 0)
		directory_release(file);
	if (!file->data) {
		struct listing *listing;
		TRY(listing_new(directory, &listing));
		file->data = listing;
	}

	if (position >= TMPFS_POSITION_LIMIT)
		listing_emit(file->data, directory, position - TMPFS_POSITION_LIMIT, sink);
	else if (tmpfs_directory_list(file->inode, sink))
		listing_emit(file->data, directory, 0, sink);
	return 0;
}

const struct file_operations overlay_directory_operations = {
        .traits = FILE_SEEKABLE,
        .release = directory_release,
        .read_directory = directory_read,
};

static bool note_any_entry(struct directory_sink *sink, const char *name UNUSED, uint64_t number UNUSED,
                           uint8_t type UNUSED, uint64_t next_position)
{
	sink->position = next_position;
	return false;
}

int overlay_check_empty(struct inode *inode)
{
	struct overlay_node *node = overlay_node_of(inode);
	if (!S_ISDIR(inode->attributes.mode))
		return 0;
	if (!tmpfs_directory_is_empty(inode))
		return -ENOTEMPTY;
	if (!node->lower)
		return 0;

	OWNED(listing) *listing = NULL;
	TRY(listing_new(node, &listing));
	struct directory_sink sink = {.emit = note_any_entry};
	listing_emit(listing, node, 0, &sink);
	return sink.position ? -ENOTEMPTY : 0;
}
