#include "sentry/fs/fuse/node.h"

#include "base/math.h"
#include "base/memory.h"
#include "sentry/time/clock.h"

static int node_compare(const struct fuse_node *a, const struct fuse_node *b)
{
	return COMPARE(a->id, b->id);
}

DEFINE_TREE(node_tree, fuse_node, link, node_compare)

static struct lx_timespec timespec_of(int64_t seconds, uint32_t nanoseconds)
{
	return (struct lx_timespec){seconds, MIN(nanoseconds, NS_PER_SECOND - 1)};
}

int64_t fuse_expiry_ns(uint64_t seconds, uint32_t nanoseconds)
{
	if (seconds == 0 && nanoseconds == 0)
		return 0;
	return deadline_after(timespec_to_ns(timespec_of(MIN(seconds, INT64_MAX), nanoseconds)));
}

struct fuse_node *fuse_node_find(struct fuse_connection *connection, uint64_t id)
{
	struct fuse_node key;
	key.id = id;
	return RB_FIND(node_tree, &connection->nodes, &key);
}

static void node_unindex(struct fuse_node *node)
{
	if (node->indexed)
		RB_REMOVE(node_tree, &node->connection->nodes, node);
	node->indexed = false;
}

static void forget_send(struct fuse_connection *connection, uint64_t id, uint64_t lookups)
{
	fuse_post(connection, &(struct fuse_message){LX_FUSE_FORGET, id, {BYTES_OF(lookups)}});
}

int fuse_node_new(struct fuse_filesystem *filesystem, uint64_t id, uint32_t mode, struct inode **out)
{
	struct fuse_node *node = memory_new(struct fuse_node);
	if (!node)
		return -ENOMEM;
	inode_init(&node->inode, &filesystem->filesystem, &fuse_inode_operations);
	node->inode.attributes = (struct inode_attributes){
	        .number = id, .mode = mode, .links = 1, .user = filesystem->user, .group = filesystem->group};
	node->connection = fuse_connection_ref(filesystem->connection);
	node->id = id;
	node->indexed = true;
	RB_INSERT(node_tree, &node->connection->nodes, node);
	*out = &node->inode;
	return 0;
}

void fuse_node_release(struct inode *inode)
{
	struct fuse_node *node = fuse_node_of(inode);
	if (node->has_created)
		fuse_handle_release(node, node->created.handle, 0);
	if (node->lookups)
		forget_send(node->connection, node->id, node->lookups);
	node_unindex(node);
	fuse_connection_unref(node->connection);
	memory_free(node);
}

static bool attributes_are_valid(const struct lx_fuse_attr *attributes)
{
	const uint32_t mode = attributes->mode;
	return attributes->size <= INT64_MAX &&
	       (S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode) || S_ISFIFO(mode) || S_ISSOCK(mode) ||
	        S_ISCHR(mode) || S_ISBLK(mode));
}

int fuse_node_store(struct fuse_node *node, const struct lx_fuse_attr *attributes, int64_t expiry_ns)
{
	if (!attributes_are_valid(attributes) || (attributes->mode ^ node->inode.attributes.mode) & S_IFMT)
		return -EIO;
	const struct user_namespace *namespace = node->connection->user_namespace;
	node->inode.attributes = (struct inode_attributes){
	        .number = attributes->inode,
	        .mode = attributes->mode & (S_IFMT | LX_S_IALLUGO),
	        .links = attributes->links,
	        .user = id_to_kernel(namespace, ID_USER, attributes->user),
	        .group = id_to_kernel(namespace, ID_GROUP, attributes->group),
	        .special_device = attributes->special_device,
	        .size = attributes->size,
	        .blocks = attributes->blocks,
	        .access_time = timespec_of(attributes->access_seconds, attributes->access_nanoseconds),
	        .modify_time = timespec_of(attributes->modify_seconds, attributes->modify_nanoseconds),
	        .change_time = timespec_of(attributes->change_seconds, attributes->change_nanoseconds),
	};
	node->attributes_expiry_ns = expiry_ns;
	return 0;
}

static int node_get(struct inode *directory, const struct lx_fuse_entry_out *entry, struct inode **out)
{
	struct fuse_node *node = fuse_node_find(fuse_node_of(directory)->connection, entry->node_id);
	if (node && node->generation == entry->generation &&
	    !((node->inode.attributes.mode ^ entry->attributes.mode) & S_IFMT)) {
		*out = inode_ref(&node->inode);
		return 0;
	}
	if (node)
		node_unindex(node);
	TRY(fuse_node_new(fuse_filesystem_of(directory), entry->node_id, entry->attributes.mode, out));
	fuse_node_of(*out)->generation = entry->generation;
	return 0;
}

int fuse_node_from_entry(struct inode *directory, const struct lx_fuse_entry_out *entry, uint32_t type,
                         struct inode **out)
{
	if (entry->node_id <= LX_FUSE_ROOT_ID || !attributes_are_valid(&entry->attributes) ||
	    (type && (entry->attributes.mode & S_IFMT) != type))
		return -EIO;
	OWNED(inode) *inode = NULL;
	const int error = node_get(directory, entry, &inode);
	if (error < 0) {
		forget_send(fuse_node_of(directory)->connection, entry->node_id, 1);
		return error;
	}
	fuse_node_of(inode)->lookups++;
	TRY(fuse_node_store(
	        fuse_node_of(inode), &entry->attributes,
	        fuse_expiry_ns(entry->attributes_valid_seconds, entry->attributes_valid_nanoseconds)));
	*out = TAKE(inode);
	return 0;
}

long fuse_call_optional(struct inode *inode, struct fuse_message message, void *reply, size_t capacity)
{
	const struct fuse_node *node = fuse_node_of(inode);
	if (node->connection->unimplemented & 1ULL << message.opcode)
		return -ENOSYS;
	message.node_id = node->id;
	return fuse_call(node->connection, &message, reply, capacity);
}
