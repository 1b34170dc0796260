/* One root of the Gofer as a filesystem. */
#include "base/memory.h"
#include "sentry/fs/gofer/attributes.h"
#include "sentry/fs/gofer/coherence.h"
#include "sentry/fs/gofer/file.h"
#include "sentry/fs/gofer/handle.h"
#include "sentry/fs/gofer/lookup.h"
#include "sentry/fs/gofer/names.h"

#define GOFER_MAGIC 0x676f6672 /* "gofr" */

const struct inode_operations gofer_inode_operations = {
        .release = gofer_inode_release,
        .refresh = gofer_refresh,
        .set_attributes = gofer_set_attributes,
        .open = gofer_open,
        .lookup = gofer_lookup,
        .revalidate = gofer_revalidate,
        .present_stamp = gofer_present_stamp,
        .create = gofer_create,
        .link = gofer_link,
        .remove = gofer_remove,
        .rename = gofer_rename,
        .read_link = gofer_read_link,
        .get_xattr = gofer_get_xattr,
        .set_xattr = gofer_set_xattr,
        .list_xattrs = gofer_list_xattrs,
        .observe = gofer_observe,
};

static void filesystem_release(struct filesystem *filesystem)
{
	struct gofer_filesystem *state = CONTAINER_OF(filesystem, struct gofer_filesystem, filesystem);
	gofer_client_unref(state->client);
	memory_free(state);
}

static int filesystem_statfs(struct filesystem *filesystem, struct lx_statfs *out)
{
	OWNED(gofer_reply) reply = GOFER_NO_REPLY;
	struct gofer_usage usage;
	TRY(gofer_call_on(gofer_inode_of(filesystem->root),
	                  &(struct gofer_request){.kind = GOFER_STAT_FILESYSTEM}, &reply));
	TRY(gofer_usage_decode(&reply.reader, &usage));
	out->block_size = usage.block_bytes;
	out->fragment_size = usage.block_bytes;
	out->blocks = usage.blocks;
	out->free_blocks = usage.free_blocks;
	out->available_blocks = usage.available_blocks;
	out->inodes = usage.files;
	out->free_inodes = usage.free_files;
	return 0;
}

static int filesystem_sync(struct filesystem *filesystem)
{
	struct gofer_inode *root = gofer_inode_of(filesystem->root);
	struct gofer_filesystem *state = gofer_filesystem_of(root);
	/* The host syncs a whole disk, so spare it where the workload has written nothing. */
	if (!state->written && filesystem->writers == 0)
		return 0;
	TRY(gofer_call_on(root, &(struct gofer_request){.kind = GOFER_SYNC, .flags = GOFER_SYNC_FILESYSTEM},
	                  NULL));
	state->written = false;
	return 0;
}

static const struct filesystem_operations filesystem_operations = {
        .name = "gofer",
        .magic = GOFER_MAGIC,
        .release = filesystem_release,
        .statfs = filesystem_statfs,
        .sync = filesystem_sync,
};

static int root_filesystem_make(struct gofer_client *client, uint32_t index)
{
	struct gofer_root *root = &client->roots[index];
	struct gofer_filesystem *state = memory_new(struct gofer_filesystem);
	if (!state)
		return -ENOMEM;
	filesystem_init(&state->filesystem, &filesystem_operations);
	OWNED(filesystem) *filesystem = &state->filesystem;
	state->client = client;
	client->references++;
	state->root = root;
	filesystem->read_only = root->access != GOFER_WRITABLE;

	struct gofer_inode *top;
	TRY(gofer_inode_get(state, &root->attributes, coherence_stamp(client), &top));
	top->is_root = true;
	top->handle = index;
	filesystem->root = &top->inode;
	root->filesystem = TAKE(filesystem);
	return 0;
}

int gofer_filesystem_new(struct gofer_client *client, uint32_t root, struct filesystem **out)
{
	if (root >= client->greeting.root_count)
		return -EINVAL;
	if (!client->roots[root].filesystem)
		TRY(root_filesystem_make(client, root));
	*out = filesystem_ref(client->roots[root].filesystem);
	return 0;
}

static void private_attributes_forget(struct gofer_filesystem *filesystem)
{
	for (struct gofer_inode *next = gofer_inode_next(filesystem, NULL); next;) {
		OWNED(gofer_inode) *node = next;
		next = gofer_inode_next(filesystem, node);
		private_attributes_unpin(node);
	}
}

void gofer_disconnect(struct gofer_client *client)
{
	baton_client_stop(&client->baton);
	host_close(client->socket);
	client->socket = -1;
	coherence_stop(client);
	lookahead_clear(client);
	descriptors_drop_idle(client);
	for (uint32_t i = 0; i < client->greeting.root_count; i++) {
		OWNED(filesystem) *filesystem = TAKE(client->roots[i].filesystem);
		if (filesystem)
			private_attributes_forget(
			        CONTAINER_OF(filesystem, struct gofer_filesystem, filesystem));
	}
	gofer_client_unref(client);
}
