/* The requests that change a writable root. None of them makes a device node or a set-id file. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "gofer/fs/handlers.h"
#include "gofer/fs/node.h"
#include "gofer/fs/watch.h"

#define HARMLESS_MODE_BITS (S_ISVTX | ACCESSPERMS)

static int file_create(struct call *call, const char *name, int open_flags)
{
	const struct gofer_request *request = call->request;
	TRY(handle_check_assignable(call->server, request->new_handle));
	call->attached.number =
	        TRY(host_call(SYS_openat, call->node->fd, name, open_flags | O_RDWR | O_CLOEXEC,
	                      request->mode & HARMLESS_MODE_BITS));
	struct gofer_attributes attributes;
	TRY(node_adopt(call->server, call->node, call->attached.number, request->new_handle, &attributes));
	gofer_attributes_encode(&call->reply, &attributes);
	return 0;
}

int serve_create(struct call *call)
{
	return file_create(call, call->request->name, O_CREAT | O_EXCL | O_NOFOLLOW);
}

int serve_create_unnamed(struct call *call)
{
	return file_create(call, ".", O_TMPFILE);
}

static int new_name_report(struct call *call)
{
	struct gofer_attributes attributes;
	TRY(node_open_child(call->server, call->node, call->request->name, call->request->new_handle,
	                    &attributes));
	gofer_attributes_encode(&call->reply, &attributes);
	return 0;
}

int serve_make_node(struct call *call)
{
	const struct gofer_request *request = call->request;
	const uint32_t type = request->mode & S_IFMT;
	const uint32_t permissions = request->mode & HARMLESS_MODE_BITS;
	TRY(handle_check_assignable(call->server, request->new_handle));
	if (type == S_IFDIR)
		TRY(host_call(SYS_mkdirat, call->node->fd, request->name, permissions));
	else if (type == S_IFIFO || type == S_IFSOCK)
		TRY(host_call(SYS_mknodat, call->node->fd, request->name, type | permissions, 0));
	else
		return -EPERM;
	TRY(new_name_report(call));
	if (!(request->flags & GOFER_WATCH_FIRST))
		return 0;

	call->node = &call->server->nodes[request->new_handle];
	watch_append(call->server, call->node, &call->reply);
	TRY(serve_stat(call));
	writer_u8(&call->reply, directory_is_empty(call->node));
	return 0;
}

int serve_make_symlink(struct call *call)
{
	TRY(handle_check_assignable(call->server, call->request->new_handle));
	TRY(host_call(SYS_symlinkat, call->request->text, call->node->fd, call->request->name));
	return new_name_report(call);
}

/* The second handle of a link or rename must be writable too, and of the same root. */
static int other_node_find(const struct call *call, struct node **out)
{
	struct node *other;
	TRY(node_find(call->server, call->request->other_handle, &other));
	if (other->root != call->node->root || other->access != GOFER_WRITABLE)
		return -EXDEV;
	*out = other;
	return 0;
}

int serve_link(struct call *call)
{
	struct node *file;
	TRY(other_node_find(call, &file));
	struct gofer_attributes attributes;
	TRY(attributes_read(call->server, file->fd, "", &attributes));
	if (attributes.mode & (S_ISUID | S_ISGID) || S_ISCHR(attributes.mode) || S_ISBLK(attributes.mode))
		return -EPERM;

	TRY(host_call(SYS_linkat, AT_FDCWD, fd_name_of(file->fd).text, call->node->fd, call->request->name,
	              AT_SYMLINK_FOLLOW));
	TRY(attributes_read(call->server, file->fd, "", &attributes));
	gofer_attributes_encode(&call->reply, &attributes);
	return 0;
}

static int name_check_unprotected(const struct server *server, const struct node *directory, const char *name)
{
	if (!server->has_protected_root)
		return 0;
	struct gofer_attributes attributes;
	const int error = attributes_read(server, directory->fd, name, &attributes);
	if (error < 0)
		return error == -ENOENT ? 0 : error;
	return file_is_protected(server, &attributes) || folder_is_pinned(server, &attributes) ? -EBUSY : 0;
}

int serve_remove(struct call *call)
{
	const struct gofer_request *request = call->request;
	TRY(name_check_unprotected(call->server, call->node, request->name));
	return host_call(SYS_unlinkat, call->node->fd, request->name,
	                 request->flags & GOFER_REMOVE_DIRECTORY ? AT_REMOVEDIR : 0);
}

int serve_rename(struct call *call)
{
	const struct gofer_request *request = call->request;
	struct node *destination;
	TRY(other_node_find(call, &destination));
	TRY(name_check_unprotected(call->server, call->node, request->name));
	TRY(name_check_unprotected(call->server, destination, request->other_name));
	const unsigned flags = (request->flags & GOFER_RENAME_NO_REPLACE ? RENAME_NOREPLACE : 0) |
	                       (request->flags & GOFER_RENAME_EXCHANGE ? RENAME_EXCHANGE : 0);
	return host_call(SYS_renameat2, call->node->fd, request->name, destination->fd, request->other_name,
	                 flags);
}

int serve_set_mode(struct call *call)
{
	const struct node *node = call->node;
	if (S_ISLNK(node->type))
		return -EOPNOTSUPP;
	if (S_ISCHR(node->type) || S_ISBLK(node->type))
		return -EPERM;

	/* On a directory the set-group-id bit grants nothing. One that is there may stay. */
	struct gofer_attributes attributes;
	TRY(attributes_read(call->server, node->fd, "", &attributes));
	const uint32_t allowed = HARMLESS_MODE_BITS | (S_ISDIR(node->type) ? attributes.mode & S_ISGID : 0);
	TRY(host_call(SYS_fchmodat, AT_FDCWD, fd_name_of(node->fd).text, call->request->mode & allowed));
	return serve_stat(call);
}

static struct timespec timespec_of(struct gofer_time time)
{
	if (time.nanoseconds == GOFER_TIME_NOW)
		return (struct timespec){.tv_nsec = UTIME_NOW};
	if (time.nanoseconds == GOFER_TIME_KEEP)
		return (struct timespec){.tv_nsec = UTIME_OMIT};
	return (struct timespec){time.seconds, time.nanoseconds};
}

int serve_set_times(struct call *call)
{
	const struct timespec times[2] = {timespec_of(call->request->access_time),
	                                  timespec_of(call->request->modify_time)};
	TRY(host_call(SYS_utimensat, AT_FDCWD, fd_name_of(call->node->fd).text, times, 0));
	return serve_stat(call);
}

int serve_sync(struct call *call)
{
	if (!S_ISDIR(call->node->type) && !S_ISREG(call->node->type))
		return -EINVAL;
	const int fd = TRY(host_call(SYS_openat, AT_FDCWD, fd_name_of(call->node->fd).text,
	                             O_RDONLY | O_NONBLOCK | O_CLOEXEC));
	const int error =
	        host_call(call->request->flags & GOFER_SYNC_FILESYSTEM ? SYS_syncfs : SYS_fsync, fd);
	host_close(fd);
	return error;
}
