/* The attributes of FUSE inodes, who may use them, symlinks and extended attributes. */
#include <string.h>

#include "base/memory.h"
#include "sentry/fs/fuse/node.h"
#include "sentry/kernel/task.h"

bool fuse_admits(const struct fuse_filesystem *filesystem, const struct cred *cred)
{
	if (filesystem->allow_other)
		return user_namespace_is_within(cred->user_namespace, filesystem->connection->user_namespace);
	const struct id_set user = cred->user;
	const struct id_set group = cred->group;
	return user.real == filesystem->user && user.effective == filesystem->user &&
	       user.saved == filesystem->user && group.real == filesystem->group &&
	       group.effective == filesystem->group && group.saved == filesystem->group;
}

static int attributes_call(struct fuse_node *node, enum lx_fuse_opcode opcode, struct bytes arguments)
{
	struct lx_fuse_attr_out reply;
	TRY(fuse_call_exact(node->connection, &(struct fuse_message){opcode, node->id, {arguments}}, &reply,
	                    sizeof reply));
	return fuse_node_store(node, &reply.attributes,
	                       fuse_expiry_ns(reply.valid_seconds, reply.valid_nanoseconds));
}

static int attributes_renew(struct inode *inode)
{
	struct fuse_node *node = fuse_node_of(inode);
	if (monotonic_now_ns() < node->attributes_expiry_ns)
		return 0;
	const struct lx_fuse_getattr_in arguments = {0};
	return attributes_call(node, LX_FUSE_GETATTR, BYTES_OF(arguments));
}

int fuse_refresh(struct inode *inode)
{
	const struct task *task = task_current();
	if (task && !fuse_admits(fuse_filesystem_of(inode), task->cred))
		return -EACCES;
	return attributes_renew(inode);
}

int fuse_permission(struct inode *inode, const struct cred *cred, uint32_t access)
{
	const struct fuse_filesystem *filesystem = fuse_filesystem_of(inode);
	if (!fuse_admits(filesystem, cred))
		return -EACCES;
	const bool executes = access & ACCESS_EXECUTE && S_ISREG(inode->attributes.mode);
	if (!filesystem->default_permissions && !executes)
		return 0;
	TRY(attributes_renew(inode));
	if (filesystem->default_permissions)
		return inode_permission_by_mode(inode, cred, access);
	return inode->attributes.mode & LX_S_IXUGO ? 0 : -EACCES;
}

static void times_encode(const struct attribute_change *change, struct lx_fuse_setattr_in *arguments)
{
	struct inode scratch = {0};
	inode_apply_change(&scratch, change);
	if (change->mask & ATTRIBUTE_ACCESS_TIME) {
		arguments->valid |=
		        LX_FATTR_ATIME |
		        (change->access_time.nanoseconds == LX_UTIME_NOW ? LX_FATTR_ATIME_NOW : 0);
		arguments->access_seconds = scratch.attributes.access_time.seconds;
		arguments->access_nanoseconds = scratch.attributes.access_time.nanoseconds;
	}
	if (change->mask & ATTRIBUTE_MODIFY_TIME) {
		arguments->valid |=
		        LX_FATTR_MTIME |
		        (change->modify_time.nanoseconds == LX_UTIME_NOW ? LX_FATTR_MTIME_NOW : 0);
		arguments->modify_seconds = scratch.attributes.modify_time.seconds;
		arguments->modify_nanoseconds = scratch.attributes.modify_time.nanoseconds;
	}
}

int fuse_set_attributes(struct inode *inode, const struct attribute_change *change)
{
	struct fuse_node *node = fuse_node_of(inode);
	const struct user_namespace *namespace = node->connection->user_namespace;
	if (!fuse_admits(fuse_filesystem_of(inode), task_current()->cred))
		return -EACCES;

	struct lx_fuse_setattr_in arguments = {0};
	if (change->mask & ATTRIBUTE_MODE) {
		arguments.valid |= LX_FATTR_MODE;
		arguments.mode = (inode->attributes.mode & S_IFMT) | change->mode;
	}
	if (change->mask & ATTRIBUTE_USER) {
		arguments.valid |= LX_FATTR_UID;
		arguments.user = id_from_kernel(namespace, ID_USER, change->user);
	}
	if (change->mask & ATTRIBUTE_GROUP) {
		arguments.valid |= LX_FATTR_GID;
		arguments.group = id_from_kernel(namespace, ID_GROUP, change->group);
	}
	if (arguments.user == ID_INVALID || arguments.group == ID_INVALID)
		return -EOVERFLOW;
	if (change->mask & ATTRIBUTE_SIZE) {
		arguments.valid |= LX_FATTR_SIZE;
		arguments.size = change->size;
	}
	if (change->file && fuse_file_handle(change->file, &arguments.handle))
		arguments.valid |= LX_FATTR_FH;
	times_encode(change, &arguments);
	return attributes_call(node, LX_FUSE_SETATTR, BYTES_OF(arguments));
}

int fuse_read_link(struct inode *inode, struct text *target)
{
	const struct fuse_node *node = fuse_node_of(inode);
	char text[LX_PATH_MAX - 1];
	const long length = TRY(fuse_call(
	        node->connection, &(struct fuse_message){.opcode = LX_FUSE_READLINK, .node_id = node->id},
	        text, sizeof text));
	text_append(target, (struct bytes){(const uint8_t *)text, strnlen(text, length)});
	return text_status(target);
}

/* With a name, its value; without, the list of names. */
static int xattr_fetch(struct inode *inode, const char *name, struct text *out)
{
	const struct lx_fuse_xattr_in arguments = {.size = LX_XATTR_SIZE_MAX};
	SCOPED uint8_t *buffer = memory_alloc_uninitialised(arguments.size);
	if (!buffer)
		return -ENOMEM;
	const struct fuse_message message = {
	        name ? LX_FUSE_GETXATTR : LX_FUSE_LISTXATTR,
	        0,
	        {BYTES_OF(arguments), name ? bytes_of_name(name) : (struct bytes){0}}};
	const long length = fuse_call_optional(inode, message, buffer, arguments.size);
	if (length < 0)
		return length == -ENOSYS ? -EOPNOTSUPP : length;
	if (!name && length > 0 && buffer[length - 1] != '\0')
		return -EIO;
	text_append(out, (struct bytes){buffer, length});
	return text_status(out);
}

int fuse_get_xattr(struct inode *inode, const char *name, struct text *value)
{
	return xattr_fetch(inode, name, value);
}

int fuse_list_xattrs(struct inode *inode, struct text *names)
{
	if (!fuse_admits(fuse_filesystem_of(inode), task_current()->cred))
		return -EACCES;
	return xattr_fetch(inode, NULL, names);
}

int fuse_set_xattr(struct inode *inode, const char *name, const struct bytes *value, uint32_t flags)
{
	const struct lx_fuse_xattr_in arguments = {value ? value->length : 0, flags};
	struct fuse_message message = {LX_FUSE_REMOVEXATTR, 0, {bytes_of_name(name)}};
	if (value)
		message = (struct fuse_message){
		        LX_FUSE_SETXATTR, 0, {BYTES_OF(arguments), bytes_of_name(name), *value}};
	const long error = fuse_call_optional(inode, message, NULL, 0);
	fuse_node_of(inode)->attributes_expiry_ns = 0;
	return error == -ENOSYS ? -EOPNOTSUPP : error;
}
