/* Giving a mirror a copy in the upper layer, before its first change. */
#include "base/math.h"
#include "base/memory.h"
#include "sentry/fs/stage/node.h"
#include "sentry/fs/stage/upper.h"

static long bytes_store(void *copy, struct io *io, int64_t offset)
{
	struct file *file = copy;
	return file->operations->write(file, io, offset);
}

static int bytes_copy(struct inode *lower, struct inode *copy, int64_t size)
{
	OWNED(file) *file = NULL;
	TRY(layer_open(copy, LX_O_RDWR, &file));
	const struct attribute_change change = {
	        .mask = ATTRIBUTE_SIZE, .size = TRY(layer_copy_bytes(lower, size, bytes_store, file))};
	return copy->attributes.size == change.size ? 0 : copy->operations->set_attributes(copy, &change);
}

/* Leaves out those that the upper layer cannot hold. */
static int xattr_store(void *copy, const char *name, const struct bytes *value)
{
	struct inode *upper = copy;
	return upper->operations->set_xattr(upper, name, value, 0) == -ENOMEM ? -ENOMEM : 0;
}

static int copy_fill(struct inode *lower, struct inode *copy, int64_t size)
{
	const struct inode_attributes original = lower->attributes;
	if (S_ISREG(original.mode))
		TRY(bytes_copy(lower, copy, MIN(original.size, size)));
	TRY(layer_copy_xattrs(lower, xattr_store, copy));

	const bool lacks_mode = copy->attributes.mode != original.mode && !S_ISLNK(original.mode);
	const struct attribute_change change = {
	        .mask = ATTRIBUTE_ACCESS_TIME | ATTRIBUTE_MODIFY_TIME | (lacks_mode ? ATTRIBUTE_MODE : 0),
	        .mode = original.mode & LX_S_IALLUGO,
	        .access_time = original.access_time,
	        .modify_time = original.modify_time,
	};
	return copy->operations->set_attributes(copy, &change);
}

/* The parent is copied up already. A mirror that has lost its name gets a copy that has none either. */
static int copy_one(struct stage_node *node, int64_t size)
{
	struct inode *lower = node->lower;
	/* It outlives the parent's node, which the mirror may be all that holds. */
	OWNED(inode) *directory =
	        inode_ref(node->parent ? node->parent->upper : stage_filesystem_of(node)->upper->root);
	TRY(inode_refresh(lower));
	if (!node->parent && !S_ISREG(lower->attributes.mode))
		return -ENOENT;
	OWNED(text) target = {0};
	if (S_ISLNK(lower->attributes.mode))
		TRY(lower->operations->read_link(lower, &target));
	const struct inode_creation creation = {.mode = lower->attributes.mode | S_IWUSR,
	                                        .user = lower->attributes.user,
	                                        .group = lower->attributes.group,
	                                        .target = target.data,
	                                        .will_open = S_ISREG(lower->attributes.mode),
	                                        .open_flags = LX_O_RDWR};

	OWNED(widening) widening = {0};
	upper_widen(&widening, directory);
	OWNED(temporary) temporary = {0};
	OWNED(inode) *copy = NULL;
	if (node->parent) {
		TRY(temporary_create(&temporary, directory, &creation));
		copy = inode_ref(temporary.inode);
	} else {
		TRY(directory->operations->create(directory, NULL, &creation, &copy));
	}
	TRY(copy_fill(lower, copy, size));
	if (node->parent) {
		TRY(upper_note_covered(directory, node->name, lower));
		TRY(temporary_publish(&temporary, node->name, NULL));
	}
	stage_node_attach(node, copy);
	stage_readers_follow(node);
	return 0;
}

int stage_copy_up(struct stage_node *node, int64_t size)
{
	while (!node->upper) {
		struct stage_node *topmost = node;
		while (topmost->parent && !topmost->parent->upper)
			topmost = topmost->parent;
		TRY(copy_one(topmost, size));
	}
	return 0;
}

/* The merged directories that were found, each after its parent. */
struct merged_queue {
	struct text pointers;
};

static struct stage_node *merged_at(const struct merged_queue *queue, size_t index)
{
	struct stage_node *node = NULL;
	if (index < queue->pointers.length / sizeof(void *))
		memcpy(&node, queue->pointers.data + index * sizeof(void *), sizeof(void *));
	return node;
}

static int merged_add(struct merged_queue *queue, struct stage_node *node)
{
	text_append(&queue->pointers, (struct bytes){(const uint8_t *)&node, sizeof(void *)});
	TRY(text_status(&queue->pointers));
	inode_ref(&node->inode);
	return 0;
}

static void merged_queue_cleanup(struct merged_queue *queue)
{
	struct stage_node *node;
	for (size_t i = 0; (node = merged_at(queue, i)); i++)
		inode_unref(&node->inode);
	text_cleanup(&queue->pointers);
}

static int children_copy_up(struct stage_node *directory, struct merged_queue *queue)
{
	OWNED(stage_listing) listing = {0};
	TRY(stage_listing_read(directory, &listing));
	for (size_t i = 0; i < listing.count; i++) {
		OWNED(inode) *inode = NULL;
		const int error = stage_lookup(&directory->inode,
		                               &(struct lookup){.name = listing.entries[i].name}, &inode);
		if (error == -ENOENT)
			continue;
		TRY(error);
		struct stage_node *child = stage_node_of(inode);
		TRY(stage_copy_up(child, INT64_MAX));
		if (child->lower)
			TRY(merged_add(queue, child));
	}
	return 0;
}

int stage_copy_up_whole(struct stage_node *node)
{
	TRY(stage_copy_up(node, INT64_MAX));
	if (!node->lower)
		return 0;

	OWNED(merged_queue) queue = {0};
	struct stage_node *directory;
	TRY(merged_add(&queue, node));
	for (size_t i = 0; (directory = merged_at(&queue, i)); i++)
		TRY(children_copy_up(directory, &queue));
	TRY(upper_mark_opaque(node->upper));

	node->is_opaque = true;
	for (size_t i = 0; (directory = merged_at(&queue, i)); i++) {
		stage_number_keep(directory);
		stage_node_set_lower(directory, NULL);
	}
	return 0;
}
