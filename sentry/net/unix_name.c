/* The names of AF_UNIX sockets: paths, and the abstract names of a network namespace. */
#include <stdio.h>

#include "base/math.h"
#include "sentry/kernel/task.h"
#include "sentry/net/unix.h"

#define PATH_OFFSET offsetof(struct lx_sockaddr_un, path)
/* An automatic name is a NUL and five hexadecimal digits. */
#define AUTOMATIC_NAME_COUNT 0x100000U
#define AUTOMATIC_NAME_BYTES 6

static int abstract_compare(const struct unix_socket *a, const struct unix_socket *b)
{
	if (a->socket.type != b->socket.type)
		return COMPARE(a->socket.type, b->socket.type);
	if (a->name.length != b->name.length)
		return COMPARE(a->name.length, b->name.length);
	return memcmp(a->name.bytes, b->name.bytes, a->name.length);
}

DEFINE_TREE(abstract_tree, unix_socket, abstract_link, abstract_compare)

bool unix_has_name(const struct socket *socket)
{
	return unix_of(socket)->name.length > PATH_OFFSET;
}

int unix_parse_name(const struct socket_address *address, struct socket_address *out)
{
	if (address->length <= PATH_OFFSET || address->length > sizeof address->local ||
	    address->family != LX_AF_UNIX)
		return -EINVAL;
	*out = (struct socket_address){.length = address->length};
	memcpy(out->bytes, address->bytes, address->length);
	if (out->local.path[0])
		out->length = PATH_OFFSET + strlen((const char *)out->bytes + PATH_OFFSET) + 1;
	return 0;
}

const char *unix_path_of(const struct socket_address *name)
{
	return (const char *)name->bytes + PATH_OFFSET;
}

static int bind_abstract(struct unix_socket *self, const struct socket_address *name)
{
	const struct socket_address unnamed = self->name;
	self->name = *name;
	if (RB_INSERT(abstract_tree, &self->socket.net->abstract_names, self)) {
		self->name = unnamed;
		return -EADDRINUSE;
	}
	self->holds_abstract_name = true;
	return 0;
}

static int bind_automatic(struct socket *socket)
{
	struct socket_address name = {.length = PATH_OFFSET + AUTOMATIC_NAME_BYTES,
	                              .local = {.family = LX_AF_UNIX}};
	for (uint32_t tries = 0; tries < AUTOMATIC_NAME_COUNT; tries++) {
		const uint32_t number = ++socket->net->last_automatic_name % AUTOMATIC_NAME_COUNT;
		IGNORE(snprintf(name.local.path + 1, AUTOMATIC_NAME_BYTES, "%05x", number));
		if (bind_abstract(unix_of(socket), &name) == 0)
			return 0;
	}
	return -ENOSPC;
}

int unix_bind_if_needed(struct socket *socket)
{
	const bool needs_name = socket->options.pass_credentials || socket->options.pass_pidfd;
	return needs_name && !unix_has_name(socket) ? bind_automatic(socket) : 0;
}

static int bind_path(struct task *task, struct socket *socket, const struct socket_address *name)
{
	const struct inode_creation creation = {
	        .mode = S_IFSOCK | (socket->file->inode->attributes.mode & LX_S_IRWXUGO)};
	OWNED(path) path = {0};
	const int created = path_create(task, LX_AT_FDCWD, unix_path_of(name), &creation, &path);
	TRY(created == -EEXIST ? -EADDRINUSE : created);

	/* Creating may have blocked, so only now are these certain. */
	if (unix_has_name(socket)) {
		IGNORE(path_remove(task, LX_AT_FDCWD, unix_path_of(name), 0));
		return -EINVAL;
	}
	if (path_inode(&path)->ties->socket)
		return -EADDRINUSE;
	path_inode(&path)->ties->socket = socket;
	unix_of(socket)->bound_path = path_take(&path);
	unix_of(socket)->name = *name;
	return 0;
}

int unix_bind(struct task *task, struct socket *socket, const struct socket_address *address)
{
	if (address->length == PATH_OFFSET && address->family == LX_AF_UNIX)
		return unix_has_name(socket) ? 0 : bind_automatic(socket);
	struct socket_address name;
	TRY(unix_parse_name(address, &name));
	if (name.local.path[0])
		return bind_path(task, socket, &name);
	return unix_has_name(socket) ? -EINVAL : bind_abstract(unix_of(socket), &name);
}

void unix_unbind(struct socket *socket)
{
	struct unix_socket *self = unix_of(socket);
	if (self->holds_abstract_name)
		RB_REMOVE(abstract_tree, &socket->net->abstract_names, self);
	if (self->bound_path.dentry)
		path_inode(&self->bound_path)->ties->socket = NULL;
	path_cleanup(&self->bound_path);
}

static int find_by_path(struct task *task, const char *name, struct socket **out)
{
	OWNED(path) path = {0};
	TRY(path_resolve(task, LX_AT_FDCWD, name, WALK_FOLLOW, &path));
	TRY(inode_permission(path_inode(&path), task->cred, ACCESS_WRITE));
	*out = path_inode(&path)->ties->socket;
	return 0;
}

int unix_find(struct task *task, const struct socket *from, const struct socket_address *address,
              struct socket **out)
{
	struct unix_socket key = {.socket.type = from->type};
	TRY(unix_parse_name(address, &key.name));
	struct socket *found;
	if (key.name.local.path[0])
		TRY(find_by_path(task, unix_path_of(&key.name), &found));
	else
		found = (struct socket *)RB_FIND(abstract_tree, &from->net->abstract_names, &key);
	if (!found)
		return -ECONNREFUSED;
	if (found->type != from->type)
		return -EPROTOTYPE;
	*out = found;
	return 0;
}
