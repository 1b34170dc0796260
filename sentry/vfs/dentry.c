#include "sentry/vfs/dentry.h"

#include <string.h>

#include "base/host.h"
#include "base/math.h"
#include "base/memory.h"
#include "sentry/kernel/kernel.h"
#include "sentry/vfs/filesystem.h"
#include "sentry/vfs/names.h"
#include "sentry/vfs/notify.h"

#define INITIAL_BUCKET_COUNT 512
/* How often a lookup that blocked is repeated because the directory changed meanwhile. */
#define MAX_LOOKUP_ATTEMPTS 8
/* A name and its inode take under 1 KiB, so under a small memory limit the cache stays a small share. */
#define LIMIT_BYTES_PER_UNUSED (32 * KIB)

static struct dentry_cache *const cache = &kernel.vfs.names;

static uint64_t hash_mix(uint64_t a, uint64_t b)
{
	const unsigned __int128 product = (unsigned __int128)a * b;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Keyed, so that a workload cannot pick names that collide. */
static uint64_t name_hash(const struct dentry *parent, const char *name)
{
	uint64_t hash = hash_mix((uintptr_t)parent ^ cache->hash_key[0], cache->hash_key[1]);
	for (size_t left = strlen(name); left;) {
		const size_t length = MIN(left, sizeof(uint64_t));
		uint64_t word = 0;
		memcpy(&word, name, length);
		hash = hash_mix(hash ^ word, cache->hash_key[1]);
		name += length;
		left -= length;
	}
	return hash;
}

static struct dentry_bucket *bucket_of(uint64_t hash)
{
	return &cache->buckets[hash & (cache->bucket_count - 1)];
}

static int cache_init(void)
{
	cache->buckets = memory_array(INITIAL_BUCKET_COUNT, sizeof *cache->buckets);
	if (!cache->buckets)
		return -ENOMEM;
	cache->bucket_count = INITIAL_BUCKET_COUNT;
	host_random(cache->hash_key, sizeof cache->hash_key);
	cache->hash_key[1] |= 1;
	TAILQ_INIT(&cache->unused);
	return 0;
}

/* Without memory the chains just get longer. */
static void cache_grow(void)
{
	struct dentry_bucket *buckets = memory_array(cache->bucket_count * 2, sizeof *buckets);
	if (!buckets)
		return;

	SCOPED struct dentry_bucket *old = cache->buckets;
	const size_t old_count = cache->bucket_count;
	cache->buckets = buckets;
	cache->bucket_count *= 2;
	for (size_t i = 0; i < old_count; i++) {
		struct dentry *dentry, *next;
		LIST_FOREACH_SAFE (dentry, &old[i], bucket_link, next)
			LIST_INSERT_HEAD(bucket_of(dentry->hash), dentry, bucket_link);
	}
}

static struct dentry *cache_find(const struct dentry *parent, const char *name)
{
	const uint64_t hash = name_hash(parent, name);
	struct dentry *dentry;
	LIST_FOREACH (dentry, bucket_of(hash), bucket_link) {
		if (dentry->hash == hash && dentry->parent == parent && strcmp(dentry->name, name) == 0)
			return dentry;
	}
	return NULL;
}

static void cache_insert(struct dentry *dentry)
{
	if (++cache->count > cache->bucket_count)
		cache_grow();
	dentry->hash = name_hash(dentry->parent, dentry->name);
	dentry->cached = true;
	LIST_INSERT_HEAD(bucket_of(dentry->hash), dentry, bucket_link);
}

static void cache_erase(struct dentry *dentry)
{
	if (!dentry->cached)
		return;
	LIST_REMOVE(dentry, bucket_link);
	dentry->cached = false;
	cache->count--;
}

static void unused_erase(struct dentry *dentry)
{
	if (!dentry->unused_link.tqe_prev)
		return;
	TAILQ_REMOVE(&cache->unused, dentry, unused_link);
	dentry->unused_link.tqe_prev = NULL;
	cache->unused_count--;
}

int dentry_reserve_name(struct dentry *dentry, const char *name)
{
	const size_t size = strlen(name) + 1;
	if (size <= dentry->name_capacity)
		return 0;
	char *storage = memory_alloc(size);
	if (!storage)
		return -ENOMEM;
	memcpy(storage, dentry->name, dentry->name_capacity);
	if (dentry->name != dentry->inline_name)
		memory_free(dentry->name);
	dentry->name = storage;
	dentry->name_capacity = (uint32_t)size;
	return 0;
}

static int dentry_set_name(struct dentry *dentry, const char *name)
{
	TRY(dentry_reserve_name(dentry, name));
	memmove(dentry->name, name, strlen(name) + 1);
	return 0;
}

static int dentry_new(struct dentry *parent, const char *name, struct inode *inode, struct dentry **out)
{
	if (!cache->buckets)
		TRY(cache_init());
	SCOPED struct dentry *dentry = memory_new(struct dentry);
	if (!dentry)
		return -ENOMEM;
	dentry->name = dentry->inline_name;
	dentry->name_capacity = sizeof dentry->inline_name;
	TRY(dentry_set_name(dentry, name));

	dentry->references = 1;
	dentry->inode = inode ? inode_ref(inode) : NULL;
	if (parent) {
		dentry->parent = dentry_ref(parent);
		LIST_INSERT_HEAD(&parent->children, dentry, sibling_link);
	}
	*out = TAKE(dentry);
	return 0;
}

/* Makes it unreachable, so that what its inode's release does cannot meet it. */
static void dentry_unlink(struct dentry *dentry)
{
	unused_erase(dentry);
	cache_erase(dentry);
	if (dentry->parent)
		LIST_REMOVE(dentry, sibling_link);
	if (dentry->inode && dentry->inode->dentry == dentry)
		dentry->inode->dentry = NULL;
}

static void dentry_free(struct dentry *dentry)
{
	struct inode *inode = dentry->inode;
	struct filesystem *held = dentry->unnamed ? inode->filesystem : NULL;
	const bool removed = dentry->removed;
	if (dentry->name != dentry->inline_name)
		memory_free(dentry->name);
	memory_free(dentry);
	if (!inode)
		return;

	if (removed && inode->attributes.links == 0 && !LIST_EMPTY(&inode->marks))
		notify_inode_gone(inode);
	inode_unref(inode);
	if (held)
		filesystem_unref(held);
}

struct dentry *dentry_ref(struct dentry *dentry)
{
	if (dentry->references++ == 0)
		unused_erase(dentry);
	return dentry;
}

static void dentry_drop(struct dentry *dentry)
{
	while (dentry && --dentry->references == 0) {
		if (dentry->cached && !(dentry->inode && dentry->inode->is_fleeting)) {
			TAILQ_INSERT_TAIL(&cache->unused, dentry, unused_link);
			cache->unused_count++;
			return;
		}
		struct dentry *parent = dentry->parent;
		dentry_unlink(dentry);
		dentry_free(dentry);
		dentry = parent;
	}
}

void dentry_unref(struct dentry *dentry)
{
	if (dentry->references > 1)
		dentry->references--;
	else
		dentry_drop(dentry);
}

size_t dentry_cache_shrink(size_t count)
{
	size_t dropped = 0;
	for (; dropped < count && cache->unused_count; dropped++) {
		struct dentry *oldest = dentry_ref(TAILQ_FIRST(&cache->unused));
		cache_erase(oldest);
		dentry_drop(oldest);
	}
	return dropped;
}

static struct dentry *deepest_first_below(struct dentry *dentry)
{
	while (!LIST_EMPTY(&dentry->children))
		dentry = LIST_FIRST(&dentry->children);
	return dentry;
}

void dentry_prune(struct dentry *top)
{
	/* Releasing an inode may change the tree, so nothing is freed until the walk is over. */
	struct dentry *doomed = NULL;
	for (struct dentry *dentry = deepest_first_below(top), *next; dentry != top; dentry = next) {
		struct dentry *sibling = LIST_NEXT(dentry, sibling_link);
		next = sibling ? deepest_first_below(sibling) : dentry->parent;
		if (dentry->references)
			continue;
		dentry_unlink(dentry);
		dentry->parent->references--;
		dentry->parent = doomed;
		doomed = dentry;
	}
	while (doomed) {
		struct dentry *next = doomed->parent;
		dentry_free(doomed);
		doomed = next;
	}
}

static void dentry_uncache(struct dentry *dentry)
{
	OWNED(dentry) *held = dentry_ref(dentry);
	cache_erase(held);
	dentry_prune(held);
}

void dentry_remove(struct dentry *dentry)
{
	dentry->removed = true;
	dentry_uncache(dentry);
}

void dentry_forget(struct inode *directory, const char *name)
{
	struct dentry *dentry = directory->dentry ? cache_find(directory->dentry, name) : NULL;
	if (dentry && !dentry->mount_count)
		dentry_uncache(dentry);
}

bool dentry_is_below(const struct dentry *dentry, const struct dentry *ancestor)
{
	while (dentry && dentry != ancestor)
		dentry = dentry->parent;
	return dentry != NULL;
}

void dentry_move(struct dentry *dentry, struct dentry *parent, const char *name)
{
	cache_erase(dentry);
	struct dentry *displaced = cache_find(parent, name);
	if (displaced)
		dentry_uncache(displaced);
	if (dentry_is_below(parent, dentry) || dentry_set_name(dentry, name) < 0)
		return;

	struct dentry *old_parent = dentry->parent;
	LIST_REMOVE(dentry, sibling_link);
	dentry->parent = dentry_ref(parent);
	LIST_INSERT_HEAD(&parent->children, dentry, sibling_link);
	dentry->stamp = 0;
	dentry->removed = false;
	cache_insert(dentry);
	dentry_unref(old_parent);
}

struct dentry *dentry_of_root(struct filesystem *filesystem)
{
	if (!filesystem->root_dentry && dentry_new(NULL, "", filesystem->root, &filesystem->root_dentry) == 0)
		filesystem->root->dentry = filesystem->root_dentry;
	return filesystem->root_dentry;
}

int dentry_new_unnamed(struct inode *inode, const char *label, struct dentry **out)
{
	TRY(dentry_new(NULL, label, inode, out));
	(*out)->unnamed = true;
	filesystem_ref(inode->filesystem);
	return 0;
}

int dentry_new_hidden(struct dentry *parent, const char *name, struct inode *inode, struct dentry **out)
{
	TRY(dentry_new(parent, name, inode, out));
	(*out)->removed = true;
	return 0;
}

/* A directory has one place in the tree: one that turns up elsewhere was moved behind the cache's back. */
static int directory_relocate(struct dentry *known, struct dentry *parent, const char *name,
                              struct dentry **out)
{
	if (!known->parent || dentry_is_below(parent, known))
		return -ELOOP;
	TRY(dentry_reserve_name(known, name));
	*out = dentry_ref(known);
	dentry_move(known, parent, name);
	return 0;
}

int dentry_set(struct dentry *parent, const char *name, struct inode *inode, struct dentry **out)
{
	struct dentry *old = cache_find(parent, name);
	if (old && old->inode == inode) {
		*out = dentry_ref(old);
		return 0;
	}
	if (old)
		dentry_uncache(old);
	if (inode && inode->dentry)
		return directory_relocate(inode->dentry, parent, name, out);

	/* Each name that is added takes two away, since evicting a leaf may leave its parent unused. */
	if (cache->unused_count >= MIN(DENTRY_MAX_UNUSED, memory_limit_bytes() / LIMIT_BYTES_PER_UNUSED))
		dentry_cache_shrink(2);
	TRY(dentry_new(parent, name, inode, out));
	if (inode && S_ISDIR(inode->attributes.mode))
		inode->dentry = *out;
	if (inode || !(parent->inode->filesystem->operations->traits & FILESYSTEM_UNCACHED_MISSES))
		cache_insert(*out);
	return 0;
}

void dentry_cache_miss(struct dentry *parent, const char *name, uint64_t stamp)
{
	OWNED(dentry) *miss = NULL;
	if (dentry_set(parent, name, NULL, &miss) == 0)
		miss->stamp = stamp;
}

/* A mountpoint stays whatever becomes of the file beneath it, or what it hides would show. */
static bool dentry_still_holds(struct dentry *dentry, struct lookup *lookup)
{
	struct inode *directory = dentry->parent->inode;
	if (!directory->operations->revalidate || dentry->mount_count)
		return true;

	lookup->stamp = dentry->stamp;
	if (!directory->operations->revalidate(directory, lookup, dentry->inode) || !dentry->cached)
		return false;
	dentry->stamp = lookup->stamp;
	return true;
}

/* Returns 1, with no result, if `may_retry` and the answer may be out of date already. */
static int lookup_in_filesystem(struct dentry *parent, struct lookup *lookup, bool may_retry,
                                struct dentry **out)
{
	struct inode *directory = parent->inode;
	if (parent->removed || !directory->operations->lookup)
		return -ENOENT;

	const uint64_t version = directory->names_version;
	OWNED(inode) *inode = NULL;
	const int result = directory->operations->lookup(directory, lookup, &inode);
	if (result < 0 && result != -ENOENT)
		return result;
	if (may_retry && version != directory->names_version)
		return 1;

	TRY(dentry_set(parent, lookup->name, inode, out));
	(*out)->stamp = lookup->stamp;
	return 0;
}

int dentry_lookup(struct dentry *parent, const char *name, const char *rest, struct dentry **out)
{
	int result = 1;
	for (int attempt = 1; result == 1; attempt++) {
		struct lookup lookup = {.name = name, .rest = rest};
		struct dentry *found = cache_find(parent, name);
		OWNED(dentry) *cached = found ? dentry_ref(found) : NULL;
		if (cached && dentry_still_holds(cached, &lookup)) {
			*out = TAKE(cached);
			return 0;
		}
		result = lookup_in_filesystem(parent, &lookup, attempt < MAX_LOOKUP_ATTEMPTS, out);
	}
	return result;
}
