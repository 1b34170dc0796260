#include "sentry/fs/gofer/attributes.h"

#include <string.h>

#include "abi/inotify.h"
#include "base/memory.h"
#include "sentry/fs/gofer/coherence.h"
#include "sentry/fs/gofer/file.h"
#include "sentry/fs/gofer/handle.h"
#include "sentry/time/clock.h"

#define SET_ID_BITS (LX_S_ISUID | LX_S_ISGID)

static struct lx_timespec timespec_of(struct gofer_time time)
{
	return (struct lx_timespec){time.seconds, time.nanoseconds};
}

static void private_attributes_show(struct gofer_inode *node)
{
	struct inode_attributes *attributes = &node->inode.attributes;
	const struct private_attributes *inside = &node->inside;
	attributes->mode |= inside->set_id_bits;
	if (inside->has_user)
		attributes->user = inside->user;
	if (inside->has_group)
		attributes->group = inside->group;
	if (inside->in_force && timespec_is_before(attributes->change_time, inside->change_time))
		attributes->change_time = inside->change_time;
}

void attributes_store(struct gofer_inode *node, const struct gofer_attributes *host, int64_t stamp)
{
	const struct gofer_client *client = gofer_client_of(node);
	struct inode_attributes *attributes = &node->inode.attributes;
	const bool maps_owners = !gofer_inode_is_public(node) && !gofer_has(client, GOFER_HAS_TRUE_OWNERS);
	/* Where the host keeps no birth times, this may be another symlink under a reused number. */
	if (node->link_target && timespec_is_before(attributes->change_time, timespec_of(host->change_time)))
		memory_free(TAKE(node->link_target));

	attributes->mode = (attributes->mode & S_IFMT) | (host->mode & LX_S_IALLUGO);
	attributes->links = host->link_count;
	attributes->user =
	        maps_owners && host->user == client->greeting.user ? client->settings.user : host->user;
	attributes->group =
	        maps_owners && host->group == client->greeting.group ? client->settings.group : host->group;
	attributes->size = host->size_bytes;
	attributes->blocks = host->blocks;
	attributes->access_time = timespec_of(host->access_time);
	attributes->modify_time = timespec_of(host->modify_time);
	attributes->change_time = timespec_of(host->change_time);
	attributes->birth_time = timespec_of(host->birth_time);
	private_attributes_show(node);
	node->attributes_stamp = stamp;
}

int attributes_store_reply(struct gofer_inode *node, struct gofer_reply *reply)
{
	struct gofer_attributes host;
	TRY(gofer_attributes_decode(&reply->reader, &host));
	attributes_store(node, &host, coherence_stamp(gofer_client_of(node)));
	return 0;
}

static int attributes_call(struct gofer_inode *node, struct gofer_request *request)
{
	OWNED(gofer_reply) reply = GOFER_NO_REPLY;
	TRY(gofer_call_on(node, request, &reply));
	return attributes_store_reply(node, &reply);
}

int attributes_fetch(struct gofer_inode *node)
{
	if (node->handle != NO_HANDLE)
		return attributes_call(node, &(struct gofer_request){.kind = GOFER_STAT});
	/* Getting a handle brings the attributes along. */
	TRY(handle_get(node));
	return 0;
}

int attributes_fetch_by_fd(struct gofer_inode *node, int fd)
{
	struct stat status;
	TRY(host_call(SYS_fstat, fd, &status));
	struct inode_attributes *attributes = &node->inode.attributes;
	attributes->mode = S_IFREG | (status.st_mode & LX_S_IALLUGO);
	attributes->links = status.st_nlink;
	attributes->size = status.st_size;
	attributes->blocks = status.st_blocks;
	attributes->access_time = (struct lx_timespec){status.st_atim.tv_sec, status.st_atim.tv_nsec};
	attributes->modify_time = (struct lx_timespec){status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
	attributes->change_time = (struct lx_timespec){status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
	private_attributes_show(node);
	node->attributes_stamp = coherence_stamp(gofer_client_of(node));
	return 0;
}

static bool attributes_hold(const struct gofer_inode *node)
{
	/* A change through another name is reported in that name's directory. */
	const bool shown_in_parent =
	        !gofer_inode_is_directory(node) && node->parent && node->inode.attributes.links == 1;
	return coherence_holds(shown_in_parent ? node->parent : node, node->attributes_stamp);
}

int gofer_refresh(struct inode *inode)
{
	struct gofer_inode *node = gofer_inode_of(inode);
	/* No report tells of a write through a mapping, so an open file is always asked. */
	int fd = descriptor_any(node);
	if (fd >= 0 && node->open_count > 0 && !gofer_inode_is_public(node))
		return attributes_fetch_by_fd(node, fd);
	coherence_catch_up(gofer_client_of(node));
	if (attributes_hold(node))
		return 0;
	if (gofer_inode_is_directory(node))
		coherence_consider_watch(node);
	/* A report may have closed the descriptor. */
	fd = descriptor_any(node);
	const int error = fd >= 0 ? attributes_fetch_by_fd(node, fd) : attributes_fetch(node);
	/* What is out of reach stays as it was last seen. */
	return error == -ESTALE ? 0 : error;
}

void private_attributes_set(struct gofer_inode *node, const struct attribute_change *change)
{
	struct private_attributes *inside = &node->inside;
	struct inode_attributes *attributes = &node->inode.attributes;
	if (gofer_has(gofer_client_of(node), GOFER_HAS_TRUE_OWNERS))
		return;
	if (change->mask & ATTRIBUTE_USER && change->user != attributes->user) {
		inside->has_user = true;
		inside->user = change->user;
	}
	if (change->mask & ATTRIBUTE_GROUP && change->group != attributes->group) {
		inside->has_group = true;
		inside->group = change->group;
	}
	if (change->mask & ATTRIBUTE_MODE)
		inside->set_id_bits = change->mode & SET_ID_BITS & ~attributes->mode;

	if (!inside->in_force && node->indexed &&
	    (inside->has_user || inside->has_group || inside->set_id_bits)) {
		inside->in_force = true;
		gofer_inode_ref(node);
	}
	private_attributes_show(node);
}

void private_attributes_unpin(struct gofer_inode *node)
{
	if (!node->inside.in_force)
		return;
	node->inside.in_force = false;
	gofer_inode_unref(node);
}

static int mode_set(struct gofer_inode *node, uint32_t mode)
{
	OWNED(gofer_reply) reply = GOFER_NO_REPLY;
	TRY(gofer_call_on(node, &(struct gofer_request){.kind = GOFER_SET_MODE, .mode = mode}, &reply));
	node->inside.set_id_bits = 0;
	return attributes_store_reply(node, &reply);
}

static struct gofer_time time_to_set(bool wanted, struct lx_timespec time)
{
	if (!wanted)
		return (struct gofer_time){.nanoseconds = GOFER_TIME_KEEP};
	if (time.nanoseconds == LX_UTIME_NOW)
		return (struct gofer_time){.nanoseconds = GOFER_TIME_NOW};
	return (struct gofer_time){time.seconds, time.nanoseconds};
}

static int owner_set(struct gofer_inode *node, const struct attribute_change *change)
{
	if (!gofer_has(gofer_client_of(node), GOFER_HAS_TRUE_OWNERS)) {
		node->inside.change_time = timespec_from_ns(realtime_now_ns());
		return 0;
	}
	struct gofer_request request = {.kind = GOFER_SET_MODE,
	                                .flags = GOFER_SET_OWNER,
	                                .user = change->mask & ATTRIBUTE_USER ? change->user : UINT32_MAX,
	                                .group = change->mask & ATTRIBUTE_GROUP ? change->group : UINT32_MAX};
	return attributes_call(node, &request);
}

static int change_apply(struct gofer_inode *node, const struct attribute_change *change)
{
	if (change->mask & ATTRIBUTE_SIZE)
		TRY(gofer_truncate(node, change->size));
	if (change->mask & (ATTRIBUTE_ACCESS_TIME | ATTRIBUTE_MODIFY_TIME)) {
		struct gofer_request request = {
		        .kind = GOFER_SET_TIMES,
		        .access_time = time_to_set(change->mask & ATTRIBUTE_ACCESS_TIME, change->access_time),
		        .modify_time = time_to_set(change->mask & ATTRIBUTE_MODIFY_TIME, change->modify_time),
		};
		TRY(attributes_call(node, &request));
	}
	if (change->mask & (ATTRIBUTE_USER | ATTRIBUTE_GROUP))
		TRY(owner_set(node, change));
	if (change->mask & ATTRIBUTE_MODE)
		TRY(mode_set(node, change->mode));
	private_attributes_set(node, change);
	return 0;
}

int gofer_set_attributes(struct inode *inode, const struct attribute_change *change)
{
	struct gofer_inode *node = gofer_inode_of(inode);
	struct gofer_filesystem *filesystem = gofer_filesystem_of(node);
	if (filesystem->root->access != GOFER_WRITABLE)
		return -EROFS;
	coherence_catch_up(filesystem->client);
	filesystem->written = true;
	const int error = change_apply(node, change);
	coherence_discount_on(node, LX_IN_ATTRIB | LX_IN_MODIFY);
	return error;
}

static int blob_fetch(struct gofer_inode *node, struct gofer_request *request, struct text *out)
{
	OWNED(gofer_reply) reply = GOFER_NO_REPLY;
	struct bytes blob;
	TRY(gofer_call_on(node, request, &reply));
	TRY(reader_blob(&reply.reader, &blob));
	if (request->kind == GOFER_LIST_XATTRS && blob.length && blob.data[blob.length - 1] != '\0')
		return -EBADMSG;
	text_append(out, blob);
	return text_status(out);
}

static bool is_user_xattr(const char *name)
{
	return strncmp(name, "user.", strlen("user.")) == 0;
}

int gofer_get_xattr(struct inode *inode, const char *name, struct text *value)
{
	if (!is_user_xattr(name))
		return -ENODATA;
	return blob_fetch(gofer_inode_of(inode),
	                  &(struct gofer_request){.kind = GOFER_GET_XATTR, .text = name}, value);
}

int gofer_list_xattrs(struct inode *inode, struct text *names)
{
	/* No other kind of file can have a "user." attribute. */
	if (!S_ISREG(inode->attributes.mode) && !S_ISDIR(inode->attributes.mode))
		return 0;
	const int error =
	        blob_fetch(gofer_inode_of(inode), &(struct gofer_request){.kind = GOFER_LIST_XATTRS}, names);
	return error == -EOPNOTSUPP || error == -EACCES ? 0 : error;
}

int gofer_set_xattr(struct inode *inode, const char *name, const struct bytes *value, uint32_t flags)
{
	struct gofer_inode *node = gofer_inode_of(inode);
	if (!is_user_xattr(name))
		return -EOPNOTSUPP;
	struct gofer_request request = {.kind = value ? GOFER_SET_XATTR : GOFER_REMOVE_XATTR, .text = name};
	if (value) {
		request.data = *value;
		request.flags = (flags & LX_XATTR_CREATE ? GOFER_XATTR_CREATE : 0) |
		                (flags & LX_XATTR_REPLACE ? GOFER_XATTR_REPLACE : 0);
	}
	coherence_catch_up(gofer_client_of(node));
	TRY(gofer_call_on(node, &request, NULL));
	gofer_filesystem_of(node)->written = true;
	node->attributes_stamp = 0;
	coherence_discount_on(node, LX_IN_ATTRIB);
	return 0;
}
