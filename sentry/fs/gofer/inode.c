#include "sentry/fs/gofer/inode.h"

#include <string.h>

#include "base/math.h"
#include "base/memory.h"
#include "sentry/fs/gofer/attributes.h"
#include "sentry/fs/gofer/coherence.h"
#include "sentry/fs/gofer/file.h"
#include "sentry/fs/gofer/handle.h"
#include "sentry/fs/gofer/listing.h"
#include "sentry/fs/gofer/ties.h"

/* A deleted file of this size gives its space back at once, and not with the next request. */
#define LARGE_FILE_BLOCKS 2048

static int identity_compare(const struct gofer_inode *a, const struct gofer_inode *b)
{
	return a->host_number != b->host_number ? COMPARE(a->host_number, b->host_number)
	                                        : COMPARE(a->host_device, b->host_device);
}

static int name_compare(const struct gofer_inode *a, const struct gofer_inode *b)
{
	CHECK(a->name && b->name);
	return strcmp(a->name, b->name);
}

DEFINE_TREE(identity_tree, gofer_inode, identity_link, identity_compare)
DEFINE_TREE(child_tree, gofer_inode, sibling_link, name_compare)

uint64_t gofer_inode_number(const struct gofer_filesystem *filesystem, const struct gofer_attributes *host)
{
	/* All of a root has one device number inside, so the host's mounts in it differ in the high bits. */
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	const uint64_t high_bits = 0x7fffff0000000000;
	if (host->device == filesystem->root->attributes.device)
		return host->inode;
	return host->inode ^ (host->device * golden_ratio & high_bits);
}

bool gofer_inode_is(const struct gofer_inode *node, const struct gofer_attributes *host)
{
	const struct inode_attributes *known = &node->inode.attributes;
	if (node->host_device != host->device || node->host_number != host->inode ||
	    (known->mode ^ host->mode) & S_IFMT)
		return false;
	/* The host reuses numbers, but not that of a file that is held. A copy-up changes the birth time. */
	return node->handle != NO_HANDLE || node->reader || node->writer ||
	       (known->birth_time.seconds == host->birth_time.seconds &&
	        known->birth_time.nanoseconds == host->birth_time.nanoseconds);
}

struct gofer_inode *gofer_inode_find(struct gofer_filesystem *filesystem, const struct gofer_attributes *host)
{
	struct gofer_inode key;
	key.host_device = host->device;
	key.host_number = host->inode;
	return RB_FIND(identity_tree, &filesystem->inodes, &key);
}

struct gofer_inode *gofer_inode_next(struct gofer_filesystem *filesystem, struct gofer_inode *node)
{
	struct gofer_inode *next = node ? RB_NEXT(identity_tree, &filesystem->inodes, node)
	                                : RB_MIN(identity_tree, &filesystem->inodes);
	return next ? gofer_inode_ref(next) : NULL;
}

static void inode_unplace(struct gofer_inode *node)
{
	if (!node->parent)
		return;
	RB_REMOVE(child_tree, &node->parent->children, node);
	memory_free(TAKE(node->name));
	gofer_inode_unref(TAKE(node->parent));
}

static void inode_unindex(struct gofer_inode *node)
{
	if (node->indexed)
		RB_REMOVE(identity_tree, &gofer_filesystem_of(node)->inodes, node);
	node->indexed = false;
}

void gofer_inode_retire(struct gofer_inode *node)
{
	node->inode.attributes.links = 0;
	inode_unplace(node);
	inode_unindex(node);
	host_ties_retire(node->inode.ties);
	private_attributes_unpin(node);
}

int gofer_inode_get(struct gofer_filesystem *filesystem, const struct gofer_attributes *host, int64_t stamp,
                    struct gofer_inode **out)
{
	struct gofer_inode *node = gofer_inode_find(filesystem, host);
	if (node && gofer_inode_is(node, host)) {
		attributes_store(node, host, stamp);
		*out = gofer_inode_ref(node);
		return 0;
	}
	if (node)
		gofer_inode_retire(node);

	node = memory_new(struct gofer_inode);
	struct inode_ties *ties = node ? host_ties_get(host) : NULL;
	if (!ties) {
		memory_free(node);
		return -ENOMEM;
	}
	inode_init(&node->inode, &filesystem->filesystem, &gofer_inode_operations);
	node->inode.ties = ties;
	node->inode.attributes.number = gofer_inode_number(filesystem, host);
	node->inode.attributes.mode = host->mode;
	node->host_device = host->device;
	node->host_number = host->inode;
	node->handle = NO_HANDLE;
	node->indexed = true;
	RB_INSERT(identity_tree, &filesystem->inodes, node);
	attributes_store(node, host, stamp);
	*out = node;
	return 0;
}

void gofer_inode_release(struct inode *inode)
{
	struct gofer_inode *node = gofer_inode_of(inode);
	const bool frees_space = node->handle != NO_HANDLE && inode->attributes.links == 0 &&
	                         inode->attributes.blocks >= LARGE_FILE_BLOCKS;
	descriptors_drop(node);
	listing_drop(node);
	/* A root keeps its handle, and so would keep its watch. */
	if (gofer_inode_is_root(node))
		coherence_watch_lost(node);
	handle_drop(node);
	if (frees_space)
		handle_releases_flush(gofer_client_of(node));
	inode_unindex(node);
	inode_unplace(node);
	host_ties_unref(inode->ties);
	memory_free(node->link_target);
	memory_free(node);
}

struct gofer_inode *gofer_child_find(struct gofer_inode *directory, const char *name)
{
	struct gofer_inode key;
	key.name = (char *)name;
	return RB_FIND(child_tree, &directory->children, &key);
}

void gofer_child_forget(struct gofer_inode *directory, const char *name)
{
	struct gofer_inode *child = gofer_child_find(directory, name);
	if (child)
		inode_unplace(child);
}

/*
 * If the host has moved a directory below what we took for its descendant, that record is the outdated one.
 */
static void cycle_prevent(const struct gofer_inode *node, struct gofer_inode *directory)
{
	if (RB_EMPTY(&node->children))
		return;
	for (struct gofer_inode *ancestor = directory; ancestor; ancestor = ancestor->parent) {
		if (ancestor->parent == node) {
			inode_unplace(ancestor);
			return;
		}
	}
}

int gofer_inode_place(struct gofer_inode *node, struct gofer_inode *directory, const char *name,
                      int64_t stamp)
{
	if (gofer_inode_is_root(node) || node == directory)
		return -ELOOP;
	if (node->parent != directory || strcmp(node->name, name) != 0) {
		char *copy = memory_copy_string(name);
		if (!copy)
			return -ENOMEM;
		gofer_inode_ref(directory);
		cycle_prevent(node, directory);
		gofer_child_forget(directory, name);
		inode_unplace(node);
		node->parent = directory;
		node->name = copy;
		RB_INSERT(child_tree, &directory->children, node);
	}
	node->name_stamp = stamp;
	handle_name_found(node);
	return 0;
}
