#include "sentry/fs/gofer/listing.h"

#include <string.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/fs/gofer/coherence.h"
#include "sentry/fs/gofer/handle.h"

#define MAX_KEPT_LISTINGS 2048
/* In all but the newest listing. */
#define MAX_KEPT_ENTRIES 32768
/* Under a small memory limit the listings stay a small share of it. */
#define LIMIT_BYTES_PER_ENTRY (8 * KIB)

/* A listing is fetched unasked only once walks have cost about as much as it will. */
#define WALKS_BEFORE_LISTING 2
#define DIRECTORY_BYTES_PER_WALK 2048
#define WALKS_PER_PAGE 16
#define ENTRIES_PER_WALK 16

struct entry {
	RB_ENTRY(entry) link;
	const char *name; /* follows the struct */
	struct gofer_attributes host;
};

/* One allocation, with the names after the items. */
struct snapshot {
	uint32_t references;
	size_t count;
	struct item {
		const char *name;
		uint64_t number;
		uint8_t type;
	} items[];
};

struct listing {
	int64_t stamp;
	size_t count;
	RB_HEAD(entry_tree, entry) entries;
	bool hides_names;          /* so the Gofer wants to hear of each lookup that misses */
	struct snapshot *snapshot; /* of the present names, or NULL */
};

static int entry_compare(const struct entry *a, const struct entry *b)
{
	return strcmp(a->name, b->name);
}

DEFINE_TREE(entry_tree, entry, link, entry_compare)

static struct entry *entry_find(struct listing *listing, const char *name)
{
	struct entry key;
	key.name = name;
	return RB_FIND(entry_tree, &listing->entries, &key);
}

static int entry_set(struct listing *listing, const char *name, const struct gofer_attributes *host)
{
	const size_t name_size = strlen(name) + 1;
	struct entry *entry = memory_alloc_uninitialised(sizeof *entry + name_size);
	if (!entry)
		return -ENOMEM;
	*entry = (struct entry){.name = memcpy(entry + 1, name, name_size), .host = *host};
	struct entry *existing = RB_INSERT(entry_tree, &listing->entries, entry);
	if (existing) {
		existing->host = *host;
		memory_free(entry);
	} else {
		listing->count++;
	}
	return 0;
}

static void entry_remove(struct listing *listing, struct entry *entry)
{
	if (!entry)
		return;
	RB_REMOVE(entry_tree, &listing->entries, entry);
	listing->count--;
	memory_free(entry);
}

static void snapshot_unref(struct snapshot *snapshot)
{
	if (snapshot && --snapshot->references == 0)
		memory_free(snapshot);
}

static struct snapshot *snapshot_new(const struct gofer_inode *directory)
{
	struct listing *listing = directory->listing;
	struct entry *entry;
	size_t size = sizeof(struct snapshot);
	RB_FOREACH (entry, entry_tree, &listing->entries)
		size += sizeof(struct item) + strlen(entry->name) + 1;
	struct snapshot *snapshot = memory_alloc_uninitialised(size);
	if (!snapshot)
		return NULL;

	*snapshot = (struct snapshot){.references = 1};
	char *names = (char *)&snapshot->items[listing->count];
	RB_FOREACH (entry, entry_tree, &listing->entries) {
		snapshot->items[snapshot->count++] =
		        (struct item){names, gofer_inode_number(gofer_filesystem_of(directory), &entry->host),
		                      LX_DT_OF_MODE(entry->host.mode)};
		names = stpcpy(names, entry->name) + 1;
	}
	return snapshot;
}

static void listing_free(struct listing *listing)
{
	struct entry *entry, *next;
	RB_FOREACH_SAFE (entry, entry_tree, &listing->entries, next)
		entry_remove(listing, entry);
	snapshot_unref(listing->snapshot);
	memory_free(listing);
}

DEFINE_OWNED(listing, listing_free)

static struct listing *listing_take(struct gofer_inode *directory)
{
	struct gofer_client *client = gofer_client_of(directory);
	TAILQ_REMOVE(&client->listed.inodes, directory, listing_link);
	client->listed.count--;
	client->listed_entries -= directory->listing->count;
	return TAKE(directory->listing);
}

void listing_drop(struct gofer_inode *directory)
{
	if (directory->listing)
		listing_free(listing_take(directory));
}

static void listing_keep(struct gofer_inode *directory, struct listing *listing)
{
	struct gofer_client *client = gofer_client_of(directory);
	listing_drop(directory);
	const uint64_t max_entries = MIN(MAX_KEPT_ENTRIES, memory_limit_bytes() / LIMIT_BYTES_PER_ENTRY);
	while (client->listed.count >= MAX_KEPT_LISTINGS || client->listed_entries > max_entries)
		listing_drop(TAILQ_FIRST(&client->listed.inodes));
	directory->listing = listing;
	directory->unlisted_walks = 0;
	TAILQ_INSERT_TAIL(&client->listed.inodes, directory, listing_link);
	client->listed.count++;
	client->listed_entries += listing->count;
}

static bool listing_holds(const struct gofer_inode *directory)
{
	return directory->listing && coherence_holds(directory, directory->listing->stamp);
}

void listing_start_empty(struct gofer_inode *directory)
{
	struct listing *listing = memory_new(struct listing);
	if (!listing)
		return;
	listing->stamp = coherence_stamp(gofer_client_of(directory));
	listing_keep(directory, listing);
}

void listing_amend(struct gofer_inode *directory, const char *name, const struct gofer_inode *node)
{
	if (!listing_holds(directory)) {
		listing_drop(directory);
		return;
	}
	OWNED(listing) *listing = listing_take(directory);
	snapshot_unref(TAKE(listing->snapshot));
	if (node) {
		const struct gofer_attributes identity = {.device = node->host_device,
		                                          .inode = node->host_number,
		                                          .mode = node->inode.attributes.mode};
		if (entry_set(listing, name, &identity) < 0)
			return;
	} else {
		entry_remove(listing, entry_find(listing, name));
	}
	listing_keep(directory, TAKE(listing));
}

void listing_outdate(struct gofer_inode *directory, const char *name)
{
	struct entry *entry = directory->listing ? entry_find(directory->listing, name) : NULL;
	if (entry)
		entry->host.link_count = 0;
}

/* Returns whether it was the last. */
static int page_fetch(struct gofer_inode *directory, struct listing *listing, uint32_t flags,
                      uint64_t *offset)
{
	OWNED(gofer_reply) reply = GOFER_NO_REPLY;
	TRY(gofer_call_on(directory,
	                  &(struct gofer_request){.kind = GOFER_LIST, .flags = flags, .offset = *offset},
	                  &reply));
	if (flags & GOFER_WATCH_FIRST) {
		struct watched_state state;
		TRY(watched_state_decode(&reply.reader, &state));
		coherence_watch_accept(directory, &state);
	}
	for (;;) {
		const char *name;
		struct gofer_attributes host;
		TRY(reader_string(&reply.reader, &name));
		if (!name[0])
			break;
		if (!gofer_name_is_valid(name))
			return -EBADMSG;
		TRY(gofer_attributes_decode(&reply.reader, &host));
		TRY(entry_set(listing, name, &host));
	}
	bool last;
	bool hides_names;
	TRY(reader_u64(&reply.reader, offset));
	TRY(reader_bool(&reply.reader, &last));
	TRY(reader_bool(&reply.reader, &hides_names));
	listing->hides_names |= hides_names;
	return last;
}

/* Fails with -E2BIG past `max_pages`. */
static int listing_fetch(struct gofer_inode *directory, size_t max_pages)
{
	OWNED(listing) *listing = memory_new(struct listing);
	if (!listing)
		return -ENOMEM;
	uint64_t offset = 0;
	bool last = TRY(page_fetch(directory, listing, coherence_flag_for_listing(directory), &offset));
	listing->stamp = coherence_stamp(gofer_client_of(directory));
	for (size_t pages = 1; !last; pages++) {
		if (pages == max_pages)
			return -E2BIG;
		last = TRY(page_fetch(directory, listing, 0, &offset));
	}
	listing_keep(directory, TAKE(listing));
	return 0;
}

void listing_consider(struct gofer_inode *directory)
{
	if (!coherence_lasts(directory) || listing_holds(directory))
		return;
	/* A directory's size is only a hint. Trying at powers of two bounds what failures cost. */
	const uint32_t walks = ++directory->unlisted_walks;
	if (walks >= WALKS_BEFORE_LISTING && !(walks & (walks - 1)) &&
	    walks >= directory->inode.attributes.size / DIRECTORY_BYTES_PER_WALK)
		IGNORE(listing_fetch(directory, 1 + walks / WALKS_PER_PAGE));
}

int listing_find(const struct gofer_inode *directory, const char *name, const struct gofer_attributes **out,
                 int64_t *stamp)
{
	if (!listing_holds(directory))
		return -EAGAIN;
	const struct entry *entry = entry_find(directory->listing, name);
	if (!entry && directory->listing->hides_names)
		return -EAGAIN;
	*out = entry ? &entry->host : NULL;
	*stamp = directory->listing->stamp;
	return 0;
}

static void directory_release(struct file *file)
{
	snapshot_unref(TAKE(file->data));
}

/*
 * Whoever reads a directory mostly goes on to look its names up, and each outdated entry would take a walk.
 */
static bool listing_is_worn(struct gofer_inode *directory)
{
	struct listing *listing = directory->listing;
	if (listing->snapshot)
		return false;
	size_t walks = 0;
	struct entry *entry;
	RB_FOREACH (entry, entry_tree, &listing->entries)
		walks += entry->host.link_count == 0 && !gofer_child_find(directory, entry->name);
	return walks >= WALKS_BEFORE_LISTING && walks >= listing->count / ENTRIES_PER_WALK;
}

static int directory_rewind(struct file *file)
{
	struct gofer_inode *directory = gofer_inode_of(file->inode);
	coherence_catch_up(gofer_client_of(directory));
	const int error = listing_holds(directory) && !listing_is_worn(directory)
	                          ? 0
	                          : listing_fetch(directory, SIZE_MAX);
	if (error < 0)
		return error == -ESTALE ? -ENOENT : error;

	struct listing *listing = directory->listing;
	if (!listing->snapshot)
		listing->snapshot = snapshot_new(directory);
	if (!listing->snapshot)
		return -ENOMEM;
	listing->snapshot->references++;
	directory_release(file);
	file->data = listing->snapshot;
	return 0;
}

static int directory_read(struct file *file, struct directory_sink *sink)
{
	if (sink->position == 0 || !file->data)
		TRY(directory_rewind(file));
	const struct snapshot *snapshot = file->data;
	for (uint64_t i = sink->position; i < snapshot->count; i++) {
		const struct item *item = &snapshot->items[i];
		if (!sink->emit(sink, item->name, item->number, item->type, i + 1))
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
