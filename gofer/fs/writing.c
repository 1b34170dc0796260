/*
 * The requests that change a writable root. Each is checked against the rules and the quota, then recorded,
 * then done. None makes a device node, nor a set-id file but with true owners.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "gofer/fs/guard.h"
#include "gofer/fs/handlers.h"
#include "gofer/fs/node.h"
#include "gofer/fs/record.h"
#include "gofer/fs/watch.h"
#include "gofer/rpc/layer.h"

#define HARMLESS_MODE_BITS (S_ISVTX | ACCESSPERMS)
/* A longer target takes a block. */
#define MAX_INLINE_TARGET_BYTES 59

/* A file on its way to being made. */
struct creation {
	uint32_t mode;
	uint64_t cost_bytes;
	uint64_t directory_bytes;
};

static const char *creation_action(const struct call *call, uint32_t mode)
{
	if (call->server->roots[call->node->root].is_layer && layer_mode_is_whiteout(mode))
		return "remove";
	return S_ISDIR(mode) ? "mkdir" : S_ISLNK(mode) ? "symlink" : "create";
}

static int creation_begin(struct call *call, uint32_t mode, struct creation *out)
{
	const struct gofer_request *request = call->request;
	struct server *server = call->server;
	const bool takes_block =
	        S_ISDIR(mode) || (S_ISLNK(mode) && strlen(request->text) > MAX_INLINE_TARGET_BYTES);
	const uint64_t cost_bytes = QUOTA_INODE_BYTES + (takes_block ? QUOTA_BLOCK_BYTES : 0);
	TRY(handle_check_assignable(server, request->new_handle));
	TRY(node_check_depth(call->node));
	if (S_ISDIR(mode))
		TRY(node_check_new_folder(server, call->node));
	if (request->name)
		TRY(guard_check_name(server, call->node, request->name, ACT_MAKE, mode));
	TRY(quota_check(server, cost_bytes));
	if (request->name)
		TRY(record_change(server, &(struct change){.action = creation_action(call, mode),
		                                           .node = call->node,
		                                           .name = request->name,
		                                           .target = request->text}));
	*out = (struct creation){mode, cost_bytes, quota_directory_size(server, call->node->fd)};
	return 0;
}

static int owner_set(const struct node *node, const struct gofer_request *request)
{
	return host_call(SYS_fchownat, node->fd, "", request->user, request->group, AT_EMPTY_PATH);
}

static int mode_set(const struct node *node, uint32_t mode)
{
	return host_call(SYS_fchmodat, AT_FDCWD, fd_name_of(node->fd).text, mode & ALLPERMS);
}

/* The request's new handle stands for the file, and `attributes` are those that it was made with. */
static int creation_finish(struct call *call, const struct creation *creation,
                           struct gofer_attributes *attributes)
{
	struct server *server = call->server;
	const struct node *node = &server->nodes[call->request->new_handle];
	guard_file_made(server, call->request->new_handle, call->request->name);
	quota_charge(server, node->fd, creation->cost_bytes);
	if (server->has_true_owners && node->type == (creation->mode & S_IFMT)) {
		TRY(owner_set(node, call->request));
		if (creation->mode & (S_ISUID | S_ISGID))
			TRY(mode_set(node, creation->mode));
		TRY(attributes_read(server, node->fd, "", attributes));
	}
	gofer_attributes_encode(&call->reply, attributes);
	return 0;
}

static int file_create(struct call *call, const char *name, int open_flags)
{
	const struct gofer_request *request = call->request;
	struct server *server = call->server;
	struct creation creation;
	TRY(creation_begin(call, S_IFREG | (request->mode & ALLPERMS), &creation));
	call->attached.number =
	        TRY(host_call(SYS_openat, call->node->fd, name, open_flags | O_RDWR | O_CLOEXEC,
	                      request->mode & HARMLESS_MODE_BITS));
	quota_settle_directory(server, call->node->fd, creation.directory_bytes);
	struct gofer_attributes attributes;
	TRY(node_adopt(server, call->node, request->name, call->attached.number, request->new_handle,
	               &attributes));
	TRY(creation_finish(call, &creation, &attributes));

	/* A new repository's config may start empty, but gets its content only by a checked rename. */
	struct node *node = &server->nodes[request->new_handle];
	const bool stays_empty = node->place.git == GIT_CONFIG && !server->roots[node->root].is_layer;
	return stays_empty || server->quota.limit_bytes ? writer_withhold(call, node, !stays_empty) : 0;
}

int serve_create(struct call *call)
{
	return file_create(call, call->request->name, O_CREAT | O_EXCL | O_NOFOLLOW);
}

int serve_create_unnamed(struct call *call)
{
	TRY(file_create(call, ".", O_TMPFILE));
	OWNED(leaving_file) file =
	        quota_watch_removal(call->server, AT_FDCWD, fd_name_of(call->attached.number).text);
	quota_settle_removal(call->server, &file);
	return 0;
}

static int new_name_report(struct call *call, const struct creation *creation)
{
	quota_settle_directory(call->server, call->node->fd, creation->directory_bytes);
	struct gofer_attributes attributes;
	const int error = node_open_child(call->server, call->node, call->request->name,
	                                  call->request->new_handle, &attributes);
	if (error == 0)
		return creation_finish(call, creation, &attributes);
	/* It is out of reach, as when descriptors have run out, but takes its space all the same. */
	quota_charge(call->server, call->node->fd, creation->cost_bytes);
	return error;
}

int serve_make_node(struct call *call)
{
	const struct gofer_request *request = call->request;
	const uint32_t type = request->mode & S_IFMT;
	const uint32_t permissions = request->mode & HARMLESS_MODE_BITS;
	if (type != S_IFDIR && type != S_IFIFO && type != S_IFSOCK)
		return -EPERM;
	struct creation creation;
	TRY(creation_begin(call, type | (request->mode & ALLPERMS), &creation));
	if (type == S_IFDIR)
		TRY(host_call(SYS_mkdirat, call->node->fd, request->name, permissions));
	else
		TRY(host_call(SYS_mknodat, call->node->fd, request->name, type | permissions, 0));
	TRY(new_name_report(call, &creation));

	call->node = &call->server->nodes[request->new_handle];
	if (!(request->flags & GOFER_WATCH_FIRST))
		return 0;
	watch_append(call->server, call->node, &call->reply);
	TRY(serve_stat(call));
	writer_u8(&call->reply, directory_is_empty(call->node));
	return 0;
}

int serve_make_symlink(struct call *call)
{
	struct creation creation;
	TRY(creation_begin(call, S_IFLNK, &creation));
	TRY(host_call(SYS_symlinkat, call->request->text, call->node->fd, call->request->name));
	return new_name_report(call, &creation);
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
	struct server *server = call->server;
	const char *name = call->request->name;
	struct node *file;
	TRY(other_node_find(call, &file));
	struct gofer_attributes attributes;
	TRY(attributes_read(server, file->fd, "", &attributes));
	const bool grants_rights = attributes.mode & (S_ISUID | S_ISGID) && !server->has_true_owners;
	if (grants_rights || S_ISCHR(attributes.mode) || S_ISBLK(attributes.mode))
		return -EPERM;
	TRY(guard_check_node(server, file, ACT_LEAVE));
	TRY(guard_check_name(server, call->node, name, ACT_ARRIVE, attributes.mode));
	TRY(quota_check_link(server, &attributes));
	TRY(record_change(server, &(struct change){.action = attributes.link_count ? "link" : "create",
	                                           .node = call->node,
	                                           .name = name,
	                                           .source = attributes.link_count ? file : NULL}));

	const uint64_t directory_bytes = quota_directory_size(server, call->node->fd);
	TRY(host_call(SYS_linkat, AT_FDCWD, fd_name_of(file->fd).text, call->node->fd, name,
	              AT_SYMLINK_FOLLOW));
	quota_settle_directory(server, call->node->fd, directory_bytes);
	TRY(attributes_read(server, file->fd, "", &attributes));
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
	struct server *server = call->server;
	TRY(name_check_unprotected(server, call->node, request->name));
	TRY(guard_check_removal(server, call->node, request->name));
	TRY(record_change(server,
	                  &(struct change){.action = "remove", .node = call->node, .name = request->name}));

	OWNED(leaving_file) file = quota_watch_removal(server, call->node->fd, request->name);
	TRY(host_call(SYS_unlinkat, call->node->fd, request->name,
	              request->flags & GOFER_REMOVE_DIRECTORY ? AT_REMOVEDIR : 0));
	quota_settle_removal(server, &file);
	return 0;
}

int serve_rename(struct call *call)
{
	const struct gofer_request *request = call->request;
	struct server *server = call->server;
	const bool exchanges = request->flags & GOFER_RENAME_EXCHANGE;
	struct node *destination;
	TRY(other_node_find(call, &destination));
	TRY(name_check_unprotected(server, call->node, request->name));
	TRY(name_check_unprotected(server, destination, request->other_name));
	TRY(quota_check(server, 0));
	const struct entry_name from = {call->node, request->name};
	const struct entry_name to = {destination, request->other_name};
	const bool is_copy = TRY(guard_prepare_rename(server, from, to, exchanges));
	TRY(record_change(server, &(struct change){.action = exchanges ? "exchange" : "rename",
	                                           .node = destination,
	                                           .name = request->other_name,
	                                           .source = call->node,
	                                           .source_name = request->name}));

	const uint64_t directory_bytes = quota_directory_size(server, destination->fd);
	OWNED(leaving_file) replaced = quota_watch_removal(server, destination->fd, request->other_name);
	const unsigned flags = (request->flags & GOFER_RENAME_NO_REPLACE ? RENAME_NOREPLACE : 0) |
	                       (exchanges ? RENAME_EXCHANGE : 0);
	TRY(host_call(SYS_renameat2, call->node->fd, request->name, destination->fd, request->other_name,
	              flags));
	guard_finish_rename(server, from, to);
	quota_settle_removal(server, &replaced);
	quota_settle_directory(server, destination->fd, directory_bytes);
	writer_u8(&call->reply, is_copy);
	return 0;
}

int label_change_begin(struct call *call, const char *action)
{
	TRY(guard_check_node(call->server, call->node, ACT_LABEL));
	return record_change(call->server, &(struct change){.action = action, .node = call->node});
}

static int owner_change(struct call *call)
{
	if (!call->server->has_true_owners)
		return -EPERM;
	TRY(label_change_begin(call, "chown"));
	TRY(owner_set(call->node, call->request));
	return serve_stat(call);
}

int serve_set_mode(struct call *call)
{
	const struct node *node = call->node;
	if (S_ISCHR(node->type) || S_ISBLK(node->type))
		return -EPERM;
	if (call->request->flags & GOFER_SET_OWNER)
		return owner_change(call);
	if (S_ISLNK(node->type))
		return -EOPNOTSUPP;

	/* On a directory the set-group-id bit grants nothing. One that is there may stay. */
	struct gofer_attributes attributes;
	TRY(attributes_read(call->server, node->fd, "", &attributes));
	const uint32_t allowed = HARMLESS_MODE_BITS | (S_ISDIR(node->type) ? attributes.mode & S_ISGID : 0);
	TRY(label_change_begin(call, "chmod"));
	TRY(mode_set(node, call->request->mode & (call->server->has_true_owners ? ALLPERMS : allowed)));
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
	TRY(label_change_begin(call, "touch"));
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
