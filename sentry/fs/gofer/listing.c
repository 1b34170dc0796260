#include "sentry/fs/gofer/listing.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "sentry/fs/gofer/coherence.h"
#include "sentry/fs/gofer/handle.h"

#define MAX_KEPT_LISTINGS 256
/* In all but the newest listing. */
#define MAX_KEPT_ENTRIES 32768
#define FIRST_CAPACITY 16

struct entry {
	char *name;
	struct gofer_attributes host;
};

struct listing {
	uint32_t references;
	int64_t stamp;
	size_t count;
	size_t capacity;
	struct entry *entries;
};

static void listing_unref(struct listing *listing)
{
	if (--listing->references > 0)
		return;
	for (size_t i = 0; i < listing->count; i++)
		memory_free(listing->entries[i].name);
	memory_free(listing->entries);
	memory_free(listing);
}

DEFINE_OWNED(listing, listing_unref)

void listing_drop(struct gofer_inode *directory)
{
	if (!directory->listing)
		return;
	struct gofer_client *client = gofer_client_of(directory);
	TAILQ_REMOVE(&client->listed.inodes, directory, listing_link);
	client->listed.count--;
	client->listed_entries -= directory->listing->count;
	listing_unref(TAKE(directory->listing));
}

static void listing_keep(struct gofer_inode *directory, struct listing *listing)
{
	struct gofer_client *client = gofer_client_of(directory);
	listing_drop(directory);
	while (client->listed.count >= MAX_KEPT_LISTINGS || client->listed_entries > MAX_KEPT_ENTRIES)
		listing_drop(TAILQ_FIRST(&client->listed.inodes));
	directory->listing = listing;
	TAILQ_INSERT_TAIL(&client->listed.inodes, directory, listing_link);
	client->listed.count++;
	client->listed_entries += listing->count;
}

static int entry_add(struct listing *listing, const char *name, const struct gofer_attributes *host)
{
	if (listing->count == listing->capacity) {
		const size_t capacity = listing->capacity ? 2 * listing->capacity : FIRST_CAPACITY;
		struct entry *entries = memory_resize(listing->entries, capacity * sizeof *entries);
		if (!entries)
			return -ENOMEM;
		listing->entries = entries;
		listing->capacity = capacity;
	}
	char *copy = memory_copy_string(name);
	if (!copy)
		return -ENOMEM;
	listing->entries[listing->count++] = (struct entry){copy, *host};
	return 0;
}

/* Returns whether it was the last. */
static int page_fetch(struct gofer_inode *directory, struct listing *listing, uint64_t *offset)
{
	OWNED(gofer_reply) reply = GOFER_NO_REPLY;
	TRY(gofer_call_on(directory, &(struct gofer_request){.kind = GOFER_LIST, .offset = *offset}, &reply));
	for (;;) {
		const char *name;
		struct gofer_attributes host;
		TRY(reader_string(&reply.reader, &name));
		if (!name[0])
			break;
		if (!gofer_name_is_valid(name))
			return -EBADMSG;
		TRY(gofer_attributes_decode(&reply.reader, &host));
		TRY(entry_add(listing, name, &host));
	}
	bool last;
	TRY(reader_u64(&reply.reader, offset));
	TRY(reader_bool(&reply.reader, &last));
	return last;
}

static int entry_compare(const void *a, const void *b)
{
	return strcmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

static void heap_sift(struct entry *entries, size_t index, size_t count)
{
	const struct entry sinking = entries[index];
	for (size_t child; (child = 2 * index + 1) < count; index = child) {
		if (child + 1 < count && entry_compare(&entries[child], &entries[child + 1]) < 0)
			child++;
		if (entry_compare(&sinking, &entries[child]) >= 0)
			break;
		entries[index] = entries[child];
	}
	entries[index] = sinking;
}

/* A heap sort: libc's qsort allocates outside our budget, and asks the host for its memory size. */
static void listing_sort(struct listing *listing)
{
	struct entry *entries = listing->entries;
	for (size_t i = listing->count / 2; i-- > 0;)
		heap_sift(entries, i, listing->count);
	for (size_t end = listing->count; end-- > 1;) {
		const struct entry largest = entries[0];
		entries[0] = entries[end];
		entries[end] = largest;
		heap_sift(entries, 0, end);
	}
}

static bool listing_holds(const struct gofer_inode *directory)
{
	return directory->listing && coherence_holds(directory, directory->listing->stamp);
}

static int listing_renew(struct gofer_inode *directory)
{
	coherence_catch_up(gofer_client_of(directory));
	if (listing_holds(directory))
		return 0;
	coherence_consider_watch(directory, true);

	OWNED(listing) *listing = memory_new(struct listing);
	if (!listing)
		return -ENOMEM;
	*listing = (struct listing){.references = 1, .stamp = coherence_stamp(gofer_client_of(directory))};
	uint64_t offset = 0;
	for (bool last = false; !last;)
		last = TRY(page_fetch(directory, listing, &offset));
	listing_sort(listing);
	listing_keep(directory, TAKE(listing));
	return 0;
}

int listing_find(const struct gofer_inode *directory, const char *name, const struct gofer_attributes **out,
                 int64_t *stamp)
{
	if (!listing_holds(directory))
		return -EAGAIN;
	const struct listing *listing = directory->listing;
	const struct entry key = {.name = (char *)name};
	const struct entry *entry =
	        listing->count ? bsearch(&key, listing->entries, listing->count, sizeof key, entry_compare)
	                       : NULL;
	*out = entry ? &entry->host : NULL;
	*stamp = listing->stamp;
	return 0;
}

static void directory_release(struct file *file)
{
	if (file->data)
		listing_unref(TAKE(file->data));
}

static int directory_read(struct file *file, struct directory_sink *sink)
{
	struct gofer_inode *directory = gofer_inode_of(file->inode);
	if (sink->position == 0 || !file->data) {
		const int error = listing_renew(directory);
		if (error < 0)
			return error == -ESTALE ? -ENOENT : error;
		directory_release(file);
		directory->listing->references++;
		file->data = directory->listing;
	}

	const struct listing *listing = file->data;
	for (uint64_t i = sink->position; i < listing->count; i++) {
		const struct entry *entry = &listing->entries[i];
		const uint64_t number = gofer_inode_number(gofer_filesystem_of(directory), &entry->host);
		if (!sink->emit(sink, entry->name, number, LX_DT_OF_MODE(entry->host.mode), i + 1))
			break;
	}
	return 0;
}

static int directory_sync(struct file *file, enum sync_kind kind)
{
	struct gofer_inode *directory = gofer_inode_of(file->inode);
	if (kind == SYNC_START || gofer_filesystem_of(directory)->root->access != GOFER_WRITABLE)
		return 0;
	return gofer_call_on(directory, &(struct gofer_request){.kind = GOFER_SYNC}, NULL);
}

const struct file_operations gofer_directory_operations = {
        .traits = FILE_SEEKABLE,
        .release = directory_release,
        .read_directory = directory_read,
        .sync = directory_sync,
};
