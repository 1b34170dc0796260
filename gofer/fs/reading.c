/* The requests that change nothing. */
#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/containers.h"
#include "gofer/fs/handlers.h"
#include "gofer/fs/node.h"

/* An entry is at most five times as long in a reply as in a batch, so a page always fits. */
#define BATCH_BYTES 4096
#define BATCHES_PER_PAGE 3

#define WATCHED_CHANGES                                                                                      \
	(IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_MOVE_SELF |           \
	 IN_DELETE_SELF | IN_EXCL_UNLINK)

#define ZFS_MAGIC 0x2fc12fc1
#define BCACHEFS_MAGIC 0xca451a4e

static int step_take(struct server *server, const struct node *directory, struct gofer_step step,
                     struct gofer_attributes *out)
{
	if (!S_ISDIR(directory->type))
		return -ENOTDIR;
	const int shows = node_check_shows(server, directory, S_IXOTH);
	if (shows < 0)
		return shows == -EACCES ? -ENOENT : shows;
	return node_open_child(server, directory, step.name, step.new_handle, out);
}

int serve_walk(struct call *call)
{
	const struct gofer_request *request = call->request;
	const struct node *node = call->node;
	for (unsigned i = 0; i < request->step_count; i++) {
		if (i > 0 && !S_ISDIR(node->type))
			return 0;
		struct gofer_attributes attributes;
		const int error = step_take(call->server, node, request->steps[i], &attributes);
		writer_u32(&call->reply, error);
		if (error < 0)
			return 0;
		gofer_attributes_encode(&call->reply, &attributes);
		node = &call->server->nodes[request->steps[i].new_handle];
	}
	/* If this fails the Sentry asks again, by GOFER_OPEN, and learns why. */
	if (request->flags & GOFER_OPEN_READ)
		call->attached.number = node_open(call->server, node, GOFER_OPEN_READ);
	return 0;
}

int serve_stat(struct call *call)
{
	struct gofer_attributes attributes;
	TRY(attributes_read(call->server, call->node->fd, "", &attributes));
	gofer_attributes_encode(&call->reply, &attributes);
	return 0;
}

int serve_open(struct call *call)
{
	call->attached.number = TRY(node_open(call->server, call->node, call->request->flags));
	return serve_stat(call);
}

int serve_read_link(struct call *call)
{
	if (!S_ISLNK(call->node->type))
		return -EINVAL;
	TRY(node_check_shows(call->server, call->node, 0));
	char target[GOFER_MAX_TEXT_BYTES + 1];
	const long length = TRY(host_call(SYS_readlinkat, call->node->fd, "", target, sizeof target));
	if (length > GOFER_MAX_TEXT_BYTES)
		return -ENAMETOOLONG;
	target[length] = '\0';
	writer_string(&call->reply, target);
	return 0;
}

static void entry_append(struct call *call, const struct dirent64 *entry)
{
	if (!gofer_name_is_valid(entry->d_name))
		return;
	struct gofer_attributes attributes;
	const int error = attributes_read(call->server, call->node->fd, entry->d_name, &attributes);
	if (error == -ENOENT)
		return;
	if (error < 0)
		attributes = (struct gofer_attributes){
		        .inode = entry->d_ino,
		        .mode = entry->d_type == DT_UNKNOWN ? S_IFREG : DTTOIF(entry->d_type)};
	if (!mode_is_visible(call->node->access, attributes.mode))
		return;
	writer_string(&call->reply, entry->d_name);
	gofer_attributes_encode(&call->reply, &attributes);
}

/* Returns whether there may be more. */
static int entries_append(struct call *call, uint64_t *offset)
{
	const int opened = TRY(host_call(SYS_openat, AT_FDCWD, fd_name_of(call->node->fd).text,
	                                 O_RDONLY | O_DIRECTORY | O_CLOEXEC));
	OWNED(host_fd) directory = {opened};
	if (*offset)
		TRY(host_call(SYS_lseek, directory.number, *offset, SEEK_SET));

	/* Room for the whole of a struct that starts at the last entry. */
	_Alignas(struct dirent64) uint8_t batch[BATCH_BYTES + sizeof(struct dirent64)];
	for (unsigned i = 0; i < BATCHES_PER_PAGE; i++) {
		const long length = TRY(host_call(SYS_getdents64, directory.number, batch, BATCH_BYTES));
		if (length == 0)
			return false;
		for (long position = 0; position < length;) {
			const struct dirent64 *entry = (const struct dirent64 *)&batch[position];
			entry_append(call, entry);
			*offset = entry->d_off;
			position += entry->d_reclen;
		}
	}
	return true;
}

int serve_list(struct call *call)
{
	if (!S_ISDIR(call->node->type))
		return -ENOTDIR;
	uint64_t offset = call->request->offset;
	bool more = false;
	if (!call->node->opaque) {
		TRY(node_check_shows(call->server, call->node, S_IROTH | S_IXOTH));
		more = TRY(entries_append(call, &offset));
	}
	writer_string(&call->reply, "");
	writer_u64(&call->reply, offset);
	writer_u8(&call->reply, !more);
	return 0;
}

int serve_stat_filesystem(struct call *call)
{
	struct statfs filesystem;
	TRY(host_call(SYS_fstatfs, call->node->fd, &filesystem));
	gofer_usage_encode(&call->reply, &(struct gofer_usage){.block_bytes = filesystem.f_frsize,
	                                                       .blocks = filesystem.f_blocks,
	                                                       .free_blocks = filesystem.f_bfree,
	                                                       .available_blocks = filesystem.f_bavail,
	                                                       .files = filesystem.f_files,
	                                                       .free_files = filesystem.f_ffree});
	return 0;
}

/* inotify misses what another machine, or a FUSE server, changes. */
static bool filesystem_reports_every_change(int fd)
{
	static const uint32_t local_types[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
	                                       F2FS_SUPER_MAGIC, ZFS_MAGIC,       BCACHEFS_MAGIC,
	                                       TMPFS_MAGIC,      RAMFS_MAGIC,     OVERLAYFS_SUPER_MAGIC};
	return filesystem_is_among(fd, local_types, ARRAY_SIZE(local_types)) > 0;
}

int serve_watch(struct call *call)
{
	struct server *server = call->server;
	struct node *node = call->node;
	/* Events would name the files that a public root hides. */
	if (node->opaque || node->access == GOFER_PUBLIC)
		return -EACCES;
	if (server->inotify_fd < 0)
		server->inotify_fd = TRY(host_call(SYS_inotify_init1, IN_NONBLOCK | IN_CLOEXEC));

	node->watch = TRY(host_call(SYS_inotify_add_watch, server->inotify_fd, fd_name_of(node->fd).text,
	                            WATCHED_CHANGES));
	if (!server->inotify_shared)
		call->attached.number = TRY(host_call(SYS_dup, server->inotify_fd));
	server->inotify_shared = true;
	writer_u32(&call->reply, node->watch);
	writer_u8(&call->reply, filesystem_reports_every_change(node->fd));
	return 0;
}
