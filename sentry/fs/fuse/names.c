/* Finding, making, moving and removing names in a FUSE filesystem. A name's stamp is when it expires. */
#include "sentry/fs/fuse/node.h"

static int directory_call(struct inode *directory, struct fuse_message message, void *reply, size_t size)
{
	struct fuse_node *node = fuse_node_of(directory);
	message.node_id = node->id;
	TRY(fuse_call_exact(node->connection, &message, reply, size));
	if (message.opcode != LX_FUSE_LOOKUP)
		node->attributes_expiry_ns = 0;
	return 0;
}

int fuse_lookup(struct inode *directory, struct lookup *lookup, struct inode **out)
{
	struct lx_fuse_entry_out entry;
	lookup->stamp = 0;
	TRY(directory_call(directory, (struct fuse_message){LX_FUSE_LOOKUP, 0, {bytes_of_name(lookup->name)}},
	                   &entry, sizeof entry));
	lookup->stamp = fuse_expiry_ns(entry.name_valid_seconds, entry.name_valid_nanoseconds);
	return entry.node_id ? fuse_node_from_entry(directory, &entry, 0, out) : -ENOENT;
}

bool fuse_revalidate(UNUSED struct inode *directory, struct lookup *lookup, UNUSED struct inode *cached)
{
	return monotonic_now_ns() < (int64_t)lookup->stamp;
}

static int entry_make(struct inode *directory, struct fuse_message message, uint32_t mode, struct inode **out)
{
	struct lx_fuse_entry_out entry;
	TRY(directory_call(directory, message, &entry, sizeof entry));
	return fuse_node_from_entry(directory, &entry, mode & S_IFMT, out);
}

static int create_and_open(struct inode *directory, const char *name, const struct inode_creation *creation,
                           struct inode **out)
{
	const struct lx_fuse_create_in arguments = {.flags = (creation->open_flags | LX_O_CREAT) &
	                                                     ~(LX_O_CLOEXEC | LX_O_NOCTTY),
	                                            .mode = creation->mode};
	struct {
		struct lx_fuse_entry_out entry;
		struct lx_fuse_open_out opened;
	} reply;
	const struct fuse_message message = {LX_FUSE_CREATE, 0, {BYTES_OF(arguments), bytes_of_name(name)}};
	if (TRY(fuse_call_optional(directory, message, &reply, sizeof reply)) != sizeof reply)
		return -EIO;
	fuse_node_of(directory)->attributes_expiry_ns = 0;
	TRY(fuse_node_from_entry(directory, &reply.entry, S_IFREG, out));

	struct fuse_node *node = fuse_node_of(*out);
	if (node->has_created)
		fuse_handle_release(node, node->created.handle, 0);
	node->has_created = true;
	node->created = reply.opened;
	return 0;
}

int fuse_create(struct inode *directory, const char *name, const struct inode_creation *creation,
                struct inode **out)
{
	if (!name)
		return -EOPNOTSUPP;
	const uint32_t mode = creation->mode;
	if (S_ISLNK(mode)) {
		const struct fuse_message message = {
		        LX_FUSE_SYMLINK, 0, {bytes_of_name(name), bytes_of_name(creation->target)}};
		return entry_make(directory, message, mode, out);
	}
	if (S_ISDIR(mode)) {
		const struct lx_fuse_mkdir_in arguments = {.mode = mode & LX_S_IALLUGO};
		const struct fuse_message message = {
		        LX_FUSE_MKDIR, 0, {BYTES_OF(arguments), bytes_of_name(name)}};
		return entry_make(directory, message, mode, out);
	}
	if (creation->will_open) {
		const int error = create_and_open(directory, name, creation, out);
		if (error != -ENOSYS)
			return error;
	}
	const struct lx_fuse_mknod_in arguments = {.mode = mode, .special_device = creation->special_device};
	const struct fuse_message message = {LX_FUSE_MKNOD, 0, {BYTES_OF(arguments), bytes_of_name(name)}};
	return entry_make(directory, message, mode, out);
}

int fuse_link(struct inode *directory, const char *name, struct inode *inode)
{
	struct fuse_node *node = fuse_node_of(inode);
	const struct fuse_message message = {LX_FUSE_LINK, 0, {BYTES_OF(node->id), bytes_of_name(name)}};
	OWNED(inode) *linked = NULL;
	const int error = entry_make(directory, message, inode->attributes.mode, &linked);
	node->attributes_expiry_ns = 0;
	return error == -ENOSYS ? -EPERM : error;
}

static void name_loss_record(struct inode *inode)
{
	struct inode_attributes *attributes = &inode->attributes;
	attributes->links = S_ISDIR(attributes->mode) || attributes->links == 0 ? 0 : attributes->links - 1;
	fuse_node_of(inode)->attributes_expiry_ns = 0;
}

int fuse_remove(struct inode *directory, const char *name, struct inode *inode)
{
	const enum lx_fuse_opcode opcode = S_ISDIR(inode->attributes.mode) ? LX_FUSE_RMDIR : LX_FUSE_UNLINK;
	TRY(directory_call(directory, (struct fuse_message){opcode, 0, {bytes_of_name(name)}}, NULL, 0));
	name_loss_record(inode);
	return 0;
}

int fuse_rename(const struct renaming *renaming)
{
	struct fuse_node *destination = fuse_node_of(renaming->new_directory);
	const struct lx_fuse_rename2_in arguments = {.new_directory = destination->id,
	                                             .flags = renaming->flags};
	const struct fuse_message message = {
	        renaming->flags ? LX_FUSE_RENAME2 : LX_FUSE_RENAME,
	        0,
	        {renaming->flags ? BYTES_OF(arguments) : BYTES_OF(arguments.new_directory),
	         bytes_of_name(renaming->old_name), bytes_of_name(renaming->new_name)}};
	const int error = directory_call(renaming->old_directory, message, NULL, 0);
	if (error < 0)
		return error == -ENOSYS && renaming->flags ? -EINVAL : error;

	destination->attributes_expiry_ns = 0;
	fuse_node_of(renaming->moved)->attributes_expiry_ns = 0;
	if (renaming->replaced && renaming->flags & LX_RENAME_EXCHANGE)
		fuse_node_of(renaming->replaced)->attributes_expiry_ns = 0;
	else if (renaming->replaced)
		name_loss_record(renaming->replaced);
	return 0;
}
