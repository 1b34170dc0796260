/*
 * Listing a directory of a stage: the upper directory's files, and those of the lower one that nothing
 * covers.
 */
#include "base/memory.h"
#include "sentry/fs/stage/node.h"
#include "sentry/fs/stage/upper.h"

/* In the collected bytes: this header, then the name and its NUL. */
struct collected {
	uint64_t number;
	uint8_t type;
};

struct collector {
	struct directory_sink sink;
	struct text *bytes;
	size_t count;
};

static bool collect(struct directory_sink *sink, const char *name, uint64_t number, uint8_t type,
                    uint64_t next_position)
{
	struct collector *collector = CONTAINER_OF(sink, struct collector, sink);
	sink->position = next_position;
	if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return true;
	const struct collected header = {number, type};
	text_append(collector->bytes, (struct bytes){(const uint8_t *)&header, sizeof header});
	text_append(collector->bytes, (struct bytes){(const uint8_t *)name, strlen(name) + 1});
	collector->count++;
	return text_status(collector->bytes) == 0;
}

/* Appends a directory's entries. Their names stay in `bytes`. */
static int listing_extend(struct stage_listing *listing, struct inode *directory, struct text *bytes)
{
	OWNED(file) *file = NULL;
	TRY(layer_open(directory, LX_O_RDONLY, &file));
	struct collector collector = {.sink.emit = collect, .bytes = bytes};
	uint64_t position;
	do {
		position = collector.sink.position;
		TRY(file->operations->read_directory(file, &collector.sink));
		TRY(text_status(bytes));
	} while (collector.sink.position != position);

	struct stage_entry *entries =
	        memory_resize(listing->entries, (listing->count + collector.count + 1) * sizeof *entries);
	if (!entries)
		return -ENOMEM;
	listing->entries = entries;
	for (size_t offset = 0; offset < bytes->length;) {
		struct collected header;
		memcpy(&header, bytes->data + offset, sizeof header);
		const char *name = bytes->data + offset + sizeof header;
		entries[listing->count++] =
		        (struct stage_entry){.name = name, .number = header.number, .type = header.type};
		offset += sizeof header + strlen(name) + 1;
	}
	return 0;
}

int layer_listing_read(struct inode *directory, struct stage_listing *listing)
{
	return listing_extend(listing, directory, &listing->names[0]);
}

static int entry_compare(const struct stage_entry *a, const struct stage_entry *b)
{
	return strcmp(a->name, b->name);
}

RB_HEAD(entry_tree, stage_entry);
DEFINE_TREE(entry_tree, stage_entry, link, entry_compare)

/* Gives the number 0 to each entry whose name an earlier one has. */
static void covered_entries_mark(struct stage_listing *listing)
{
	struct entry_tree seen = RB_INITIALIZER(&seen);
	for (size_t i = 0; i < listing->count; i++)
		if (RB_INSERT(entry_tree, &seen, &listing->entries[i]))
			listing->entries[i].number = 0;
}

/* Gives an upper entry the number that shows, or 0 if it is a whiteout. */
static int upper_entry_present(struct stage_node *directory, struct stage_entry *entry)
{
	entry->number = stage_number_shown(stage_filesystem_of(directory), entry->number);
	const bool may_merge = entry->type == LX_DT_OF_MODE(S_IFDIR) && directory->lower;
	if (entry->type != LX_DT_OF_MODE(S_IFSOCK) && !may_merge)
		return 0;
	OWNED(inode) *inode = NULL;
	const int error = stage_lookup(&directory->inode, &(struct lookup){.name = entry->name}, &inode);
	entry->number = inode ? inode->attributes.number : 0;
	return error == -ENOENT ? 0 : error;
}

int stage_listing_read(struct stage_node *directory, struct stage_listing *listing)
{
	if (directory->upper)
		TRY(listing_extend(listing, directory->upper, &listing->names[0]));
	const size_t upper_count = listing->count;
	if (directory->lower)
		TRY(listing_extend(listing, directory->lower, &listing->names[1]));

	if (upper_count > 0 && listing->count > upper_count)
		covered_entries_mark(listing);

	struct stage_entry *entries = listing->entries;
	size_t kept = 0;
	for (size_t i = 0; i < listing->count; i++) {
		if (i < upper_count)
			TRY(upper_entry_present(directory, &entries[i]));
		if (entries[i].number && !layer_name_is_reserved(entries[i].name))
			entries[kept++] = entries[i];
	}
	listing->count = kept;
	return 0;
}

void stage_listing_cleanup(struct stage_listing *listing)
{
	memory_free(listing->entries);
	for (size_t i = 0; i < ARRAY_SIZE(listing->names); i++)
		text_cleanup(&listing->names[i]);
	*listing = (struct stage_listing){0};
}

static void directory_release(struct file *file)
{
	if (file->data)
		stage_listing_cleanup(file->data);
	memory_free(TAKE(file->data));
}

static int directory_rewind(struct file *file)
{
	directory_release(file);
	file->data = memory_new(struct stage_listing);
	if (!file->data)
		return -ENOMEM;
	const int error = stage_listing_read(stage_node_of(file->inode), file->data);
	if (error < 0)
		directory_release(file);
	return error;
}

static int directory_read(struct file *file, struct directory_sink *sink)
{
	if (sink->position == 0 || !file->data)
		TRY(directory_rewind(file));
	const struct stage_listing *listing = file->data;
	for (uint64_t i = sink->position; i < listing->count; i++) {
		const struct stage_entry *entry = &listing->entries[i];
		if (!sink->emit(sink, entry->name, entry->number, entry->type, i + 1))
			break;
	}
	return 0;
}

static int directory_sync(struct file *file, enum sync_kind kind)
{
	struct inode *upper = stage_node_of(file->inode)->upper;
	if (!upper)
		return 0;
	OWNED(file) *inner = NULL;
	TRY(layer_open(upper, LX_O_RDONLY, &inner));
	return file_sync(inner, kind);
}

const struct file_operations stage_directory_operations = {
        .traits = FILE_SEEKABLE,
        .release = directory_release,
        .read_directory = directory_read,
        .sync = directory_sync,
};
