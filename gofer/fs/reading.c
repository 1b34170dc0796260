/* The requests that change nothing. */
#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "gofer/fs/guard.h"
#include "gofer/fs/handlers.h"
#include "gofer/fs/node.h"
#include "gofer/fs/watch.h"

/* An entry is at most five times as long in a reply as in a batch, so a page always fits. */
#define BATCH_BYTES 4096
#define BATCHES_PER_PAGE 3

/* Writes nothing on failure. */
static int link_target_append(struct call *call, const struct node *link)
{
	TRY(node_check_shows(call->server, link, 0));
	char target[GOFER_MAX_TEXT_BYTES + 1];
	const long length = TRY(host_call(SYS_readlinkat, link->fd, "", target, sizeof target));
	if (length > GOFER_MAX_TEXT_BYTES)
		return -ENAMETOOLONG;
	target[length] = '\0';
	writer_string(&call->reply, target);
	return 0;
}

/* The mode of a directory that the step before has reached was checked there. */
static int step_take(struct server *server, const struct node *directory, bool just_reached,
                     struct gofer_step step, struct gofer_attributes *out)
{
	if (!S_ISDIR(directory->type))
		return -ENOTDIR;
	const int shows = node_check_shows(server, directory, just_reached ? 0 : S_IXOTH);
	if (shows < 0)
		return shows == -EACCES ? -ENOENT : shows;
	return node_open_child(server, directory, step.name, step.new_handle, out);
}

int serve_walk(struct call *call)
{
	const struct gofer_request *request = call->request;
	const struct node *node = call->node;
	if (request->flags & GOFER_WALK_ASK_HIDDEN) {
		const struct place place = guard_place(call->server, node, request->steps[0].name);
		writer_u8(&call->reply, (place.traits & PLACE_HIDDEN) != 0);
		return 0;
	}
	for (unsigned i = 0; i < request->step_count; i++) {
		if (i > 0 && !S_ISDIR(node->type))
			return 0;
		struct gofer_attributes attributes;
		const int error = step_take(call->server, node, i > 0, request->steps[i], &attributes);
		writer_u32(&call->reply, error);
		if (error < 0)
			return 0;
		gofer_attributes_encode(&call->reply, &attributes);
		node = &call->server->nodes[request->steps[i].new_handle];
		if (S_ISLNK(node->type) && link_target_append(call, node) < 0)
			writer_string(&call->reply, "");
	}
	/* If this fails the Sentry asks again, by GOFER_OPEN, and learns why. */
	if (request->flags & GOFER_OPEN_READ && !place_is_masked(&node->place))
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

int serve_read_link(struct call *call)
{
	return S_ISLNK(call->node->type) ? link_target_append(call, call->node) : -EINVAL;
}

static void entry_append(struct call *call, const struct dirent64 *entry, bool *hid_one)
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
	struct place place = guard_place(call->server, call->node, entry->d_name);
	guard_identify(call->server, &attributes, &place);
	if (place.traits & PLACE_HIDDEN) {
		*hid_one = true;
		return;
	}
	writer_string(&call->reply, entry->d_name);
	gofer_attributes_encode(&call->reply, &attributes);
}

static int directory_open(const struct node *directory)
{
	return host_call(SYS_openat, AT_FDCWD, fd_name_of(directory->fd).text,
	                 O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool directory_is_empty(const struct node *node)
{
	if (node->opaque)
		return false;
	OWNED(host_fd) directory = {directory_open(node)};
	_Alignas(struct dirent64) uint8_t batch[BATCH_BYTES + sizeof(struct dirent64)];
	long length;
	while ((length = host_call(SYS_getdents64, directory.number, batch, BATCH_BYTES)) > 0) {
		for (long position = 0; position < length;) {
			const struct dirent64 *entry = (const struct dirent64 *)&batch[position];
			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
				return false;
			position += entry->d_reclen;
		}
	}
	return length == 0;
}

/* Returns whether there may be more. */
static int entries_append(struct call *call, uint64_t *offset, bool *hid_one)
{
	const int opened = TRY(directory_open(call->node));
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
			entry_append(call, entry, hid_one);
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
	if (call->request->flags & GOFER_WATCH_FIRST) {
		watch_append(call->server, call->node, &call->reply);
		TRY(serve_stat(call));
	}
	uint64_t offset = call->request->offset;
	bool more = false;
	bool hid_one = false;
	if (!call->node->opaque) {
		TRY(node_check_shows(call->server, call->node, S_IROTH | S_IXOTH));
		more = TRY(entries_append(call, &offset, &hid_one));
	}
	writer_string(&call->reply, "");
	writer_u64(&call->reply, offset);
	writer_u8(&call->reply, !more);
	writer_u8(&call->reply, hid_one && audit_is_on(&call->server->log));
	return 0;
}

int serve_stat_filesystem(struct call *call)
{
	struct statfs filesystem;
	TRY(host_call(SYS_fstatfs, call->node->fd, &filesystem));
	struct gofer_usage usage = {.block_bytes = filesystem.f_frsize,
	                            .blocks = filesystem.f_blocks,
	                            .free_blocks = filesystem.f_bfree,
	                            .available_blocks = filesystem.f_bavail,
	                            .files = filesystem.f_files,
	                            .free_files = filesystem.f_ffree};
	if (call->node->access == GOFER_WRITABLE)
		quota_show(call->server, &usage);
	gofer_usage_encode(&call->reply, &usage);
	return 0;
}
