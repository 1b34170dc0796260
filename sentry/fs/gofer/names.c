#include "sentry/fs/gofer/names.h"

#include "abi/inotify.h"
#include "sentry/fs/gofer/attributes.h"
#include "sentry/fs/gofer/coherence.h"
#include "sentry/fs/gofer/file.h"
#include "sentry/fs/gofer/handle.h"
#include "sentry/fs/gofer/listing.h"
#include "sentry/fs/gofer/lookup.h"

/* Returns the directory's handle. */
static int change_begin(struct gofer_inode *directory)
{
	struct gofer_client *client = gofer_client_of(directory);
	coherence_catch_up(client);
	lookahead_clear(client);
	const int handle = handle_get(directory);
	return handle == -ESTALE ? -ENOENT : handle;
}

static void change_end(struct own_change *change)
{
	struct gofer_inode *directory = change->names[0].directory;
	directory->attributes_stamp = 0;
	if (change->names[1].directory)
		change->names[1].directory->attributes_stamp = 0;
	gofer_filesystem_of(directory)->written = true;
	coherence_discount(gofer_client_of(directory), change);
}

static int change_call(struct gofer_inode *directory, struct gofer_request *request,
                       struct gofer_reply *reply)
{
	const int error = gofer_call(gofer_client_of(directory), request, reply);
	/* The cause may be a change of the host's that is newer than this syscall. */
	if (error < 0 && error != -ENOTEMPTY)
		listing_drop(directory);
	return error == -ESTALE ? -ENOENT : error;
}

static enum gofer_kind creation_kind(const char *name, uint32_t mode)
{
	if (S_ISREG(mode))
		return name ? GOFER_CREATE : GOFER_CREATE_UNNAMED;
	return S_ISLNK(mode) ? GOFER_MAKE_SYMLINK : GOFER_MAKE_NODE;
}

/* What came back with a new file. */
struct creation_reply {
	struct gofer_reply reply;
	struct watched_state watched; /* these two only with GOFER_WATCH_FIRST */
	bool is_empty;
};

static void creation_reply_cleanup(struct creation_reply *created)
{
	gofer_reply_cleanup(&created->reply);
}

static int creation_call(struct gofer_inode *directory, struct gofer_request *request,
                         struct creation_reply *created, struct gofer_inode **out)
{
	struct gofer_filesystem *filesystem = gofer_filesystem_of(directory);
	struct reader *reader = &created->reply.reader;
	struct gofer_attributes host;
	TRY(change_call(directory, request, &created->reply));
	TRY(gofer_attributes_decode(reader, &host));
	if (request->flags & GOFER_WATCH_FIRST) {
		TRY(watched_state_decode(reader, &created->watched));
		TRY(reader_bool(reader, &created->is_empty));
	}
	/* A host program has already put something else under the name. */
	if ((host.mode ^ request->mode) & S_IFMT)
		return -EEXIST;

	/* What had this number before is gone, unless it is held and so is the very file. */
	struct gofer_inode *previous = gofer_inode_find(filesystem, &host);
	if (previous && previous->handle == NO_HANDLE && descriptor_any(previous) < 0)
		gofer_inode_retire(previous);
	return gofer_inode_get(filesystem, &host, coherence_stamp(filesystem->client), out);
}

int gofer_create(struct inode *directory, const char *name, const struct inode_creation *creation,
                 struct inode **out)
{
	struct gofer_inode *parent = gofer_inode_of(directory);
	struct gofer_client *client = gofer_client_of(parent);
	struct gofer_request request = {.kind = creation_kind(name, creation->mode),
	                                .handle = TRY(change_begin(parent)),
	                                .name = name,
	                                .mode = creation->mode,
	                                .user = creation->user,
	                                .group = creation->group,
	                                .text = creation->target};
	request.new_handle = handle_reserve(client);
	if (S_ISDIR(creation->mode))
		request.flags = coherence_flag_for_new_directory(parent);

	OWNED(creation_reply) created = {.reply = GOFER_NO_REPLY};
	OWNED(gofer_inode) *node = NULL;
	const int error = creation_call(parent, &request, &created, &node);
	if (error < 0) {
		listing_drop(parent);
		handle_release(client, request.new_handle);
		return error;
	}
	handle_adopt(node, request.new_handle);
	if (name)
		listing_amend(parent, name, node);
	if (request.flags && node->handle == request.new_handle) {
		coherence_watch_accept(node, &created.watched);
		if (created.is_empty)
			listing_start_empty(node);
	}
	TRY(name ? gofer_inode_place(node, parent, name, coherence_stamp(client))
	         : handle_pin_nameless(node));

	private_attributes_set(
	        node, &(struct attribute_change){.mask = ATTRIBUTE_MODE | ATTRIBUTE_USER | ATTRIBUTE_GROUP,
	                                         .mode = creation->mode,
	                                         .user = creation->user,
	                                         .group = creation->group});
	if (S_ISREG(creation->mode))
		descriptor_offer_writer(node, &created.reply.attached, creation->will_open);
	if (name)
		change_end(&(struct own_change){.names = {{parent, name, LX_IN_CREATE}}});
	else
		private_attributes_unpin(node);
	*out = &TAKE(node)->inode;
	return 0;
}

/* Getting the second handle of a request may take many walks, which must not evict the first. */
static int two_handles_get(struct gofer_inode *directory, struct gofer_inode *other,
                           struct gofer_request *request)
{
	request->handle = TRY(change_begin(directory));
	const bool pinned = handle_pin(directory) == 0;
	const int handle = handle_get(other);
	if (pinned)
		handle_unpin(directory);
	if (handle < 0)
		return handle == -ESTALE ? -ENOENT : handle;
	request->other_handle = handle;
	return directory->handle == request->handle && other->handle == request->other_handle ? 0 : -ENOMEM;
}

int gofer_link(struct inode *directory, const char *name, struct inode *inode)
{
	struct gofer_inode *parent = gofer_inode_of(directory);
	struct gofer_inode *node = gofer_inode_of(inode);
	struct gofer_request request = {.kind = GOFER_LINK, .name = name};
	OWNED(gofer_reply) reply = GOFER_NO_REPLY;
	TRY(two_handles_get(parent, node, &request));
	TRY(change_call(parent, &request, &reply));
	listing_amend(parent, name, node);
	TRY(attributes_store_reply(node, &reply));

	if (node->parent)
		listing_outdate(node->parent, node->name);
	else
		IGNORE(gofer_inode_place(node, parent, name, coherence_stamp(gofer_client_of(parent))));
	private_attributes_set(node, &(struct attribute_change){0});
	change_end(&(struct own_change){
	        .events = LX_IN_ATTRIB, .node = node, .names = {{parent, name, LX_IN_CREATE}}});
	return 0;
}

/*
 * An open file must stay within reach without its name. Any other that loses its last must not keep its
 * blocks.
 */
static void name_loss_prepare(struct gofer_inode *node)
{
	if (node->open_count > 0) {
		IGNORE(handle_pin_nameless(node));
		return;
	}
	descriptors_drop(node);
	if (node->pins == 0 && node->inode.attributes.links <= 1 && S_ISREG(node->inode.attributes.mode))
		handle_drop(node);
}

static void name_loss_record(struct gofer_inode *directory, const char *name, struct gofer_inode *node)
{
	gofer_child_forget(directory, name);
	node->attributes_stamp = 0;
	if (gofer_inode_is_directory(node) || node->inode.attributes.links <= 1)
		gofer_inode_retire(node);
	else
		node->inode.attributes.links--;
}

int gofer_remove(struct inode *directory, const char *name, struct inode *inode)
{
	struct gofer_inode *parent = gofer_inode_of(directory);
	struct gofer_inode *node = gofer_inode_of(inode);
	name_loss_prepare(node);
	struct gofer_request request = {.kind = GOFER_REMOVE,
	                                .handle = TRY(change_begin(parent)),
	                                .name = name,
	                                .flags = gofer_inode_is_directory(node) ? GOFER_REMOVE_DIRECTORY : 0};
	TRY(change_call(parent, &request, NULL));
	listing_amend(parent, name, NULL);
	name_loss_record(parent, name, node);
	change_end(&(struct own_change){
	        .events = LX_IN_ATTRIB, .node = node, .names = {{parent, name, LX_IN_DELETE}}});
	return 0;
}

static void move_record(struct gofer_inode *node, struct gofer_inode *directory, const char *name)
{
	node->attributes_stamp = 0;
	/* Without a place the file is found again by the next lookup. */
	IGNORE(gofer_inode_place(node, directory, name, coherence_stamp(gofer_client_of(node))));
}

int gofer_rename(const struct renaming *renaming)
{
	struct gofer_inode *from = gofer_inode_of(renaming->old_directory);
	struct gofer_inode *to = gofer_inode_of(renaming->new_directory);
	struct gofer_inode *moved = gofer_inode_of(renaming->moved);
	struct gofer_inode *replaced = renaming->replaced ? gofer_inode_of(renaming->replaced) : NULL;
	const bool exchanges = renaming->flags & LX_RENAME_EXCHANGE;
	struct gofer_request request = {
	        .kind = GOFER_RENAME,
	        .name = renaming->old_name,
	        .other_name = renaming->new_name,
	        .flags = (renaming->flags & LX_RENAME_NOREPLACE ? GOFER_RENAME_NO_REPLACE : 0) |
	                 (exchanges ? GOFER_RENAME_EXCHANGE : 0)};
	if (replaced && !exchanges)
		name_loss_prepare(replaced);
	TRY(two_handles_get(from, to, &request));
	OWNED(gofer_reply) reply = GOFER_NO_REPLY;
	const int error = change_call(from, &request, &reply);
	if (error < 0) {
		listing_drop(to);
		return error;
	}
	bool is_copy;
	TRY(reader_bool(&reply.reader, &is_copy));

	listing_amend(from, renaming->old_name, exchanges ? replaced : NULL);
	listing_amend(to, renaming->new_name, moved);
	gofer_child_forget(from, renaming->old_name);
	if (replaced && exchanges)
		move_record(replaced, from, renaming->old_name);
	else if (replaced)
		name_loss_record(to, renaming->new_name, replaced);
	move_record(moved, to, renaming->new_name);
	if (is_copy) {
		gofer_inode_retire(moved);
		listing_drop(to);
	}
	const uint32_t both_ways = exchanges ? LX_IN_MOVED_FROM | LX_IN_MOVED_TO : 0;
	change_end(&(struct own_change){.events = LX_IN_MOVE_SELF | LX_IN_ATTRIB,
	                                .node = moved,
	                                .other_node = replaced,
	                                .names = {{from, renaming->old_name, LX_IN_MOVED_FROM | both_ways},
	                                          {to, renaming->new_name, LX_IN_MOVED_TO | both_ways}}});
	return 0;
}
