#include "gofer/fs/watch.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/socket.h>

#include "base/message.h"
#include "gofer/fs/handlers.h"
#include "gofer/fs/node.h"

#define WATCHED_CHANGES                                                                                      \
	(IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE | IN_MOVE_SELF |           \
	 IN_DELETE_SELF | IN_EXCL_UNLINK)

#define ZFS_MAGIC 0x2fc12fc1
#define BCACHEFS_MAGIC 0xca451a4e

/* inotify misses what another machine, or a FUSE server, changes. */
static bool filesystem_reports_every_change(int fd)
{
	static const uint32_t local_types[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
	                                       F2FS_SUPER_MAGIC, ZFS_MAGIC,       BCACHEFS_MAGIC,
	                                       TMPFS_MAGIC,      RAMFS_MAGIC,     OVERLAYFS_SUPER_MAGIC};
	return filesystem_is_among(fd, local_types, ARRAY_SIZE(local_types)) > 0;
}

static struct watch_bucket *bucket_of(struct server *server, int watch)
{
	return &server->watched[watch % WATCH_BUCKETS];
}

void watch_release(struct server *server, struct node *node)
{
	const int watch = node->watch;
	if (!watch)
		return;
	LIST_REMOVE(node, watch_link);
	node->watch = 0;

	const struct node *other;
	LIST_FOREACH (other, bucket_of(server, watch), watch_link) {
		if (other->watch == watch)
			return;
	}
	host_call(SYS_inotify_rm_watch, server->inotify_fd, watch);
}

static int watch_add(struct server *server, struct node *node)
{
	/* Events would name the files that a public root hides. */
	if (node->opaque || node->access == GOFER_PUBLIC)
		return -EACCES;
	if (server->inotify_fd < 0)
		server->inotify_fd = TRY(host_call(SYS_inotify_init1, IN_NONBLOCK | IN_CLOEXEC));

	const int watch = TRY(host_call(SYS_inotify_add_watch, server->inotify_fd, fd_name_of(node->fd).text,
	                                WATCHED_CHANGES));
	if (watch != node->watch) {
		watch_release(server, node);
		node->watch = watch;
		LIST_INSERT_HEAD(bucket_of(server, watch), node, watch_link);
	}
	return 0;
}

static void watch_encode(struct writer *reply, const struct node *node, bool added)
{
	writer_u32(reply, added ? node->watch : 0);
	writer_u8(reply, added && filesystem_reports_every_change(node->fd));
}

void watch_append(struct server *server, struct node *node, struct writer *reply)
{
	watch_encode(reply, node, server->inotify_shared && watch_add(server, node) == 0);
}

int serve_watch(struct call *call)
{
	struct server *server = call->server;
	TRY(watch_add(server, call->node));
	if (!server->inotify_shared)
		call->attached.number = TRY(host_call(SYS_dup, server->inotify_fd));
	server->inotify_shared = true;
	watch_encode(&call->reply, call->node, true);
	return 0;
}

void watches_prepare(struct server *server)
{
	int ends[2];
	if (host_call(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return;
	/* The filter knows the sending end by its number. */
	server->can_abandon = ends[0] == ABANDON_SENDER_FD && ends[1] == ABANDON_RECEIVER_FD;
	if (!server->can_abandon) {
		host_close(ends[0]);
		host_close(ends[1]);
	}
}

/*
 * Whoever closes an inotify instance last waits about 15 ms. So its last reference goes into the queue of a
 * socket that only its own queue refers to. Closing the peer starts the host's collector of such sockets,
 * which from Linux 6.9 runs on a kernel thread.
 */
void watches_abandon(struct server *server)
{
	if (server->inotify_fd < 0 || !server->can_abandon)
		return;
	const struct bytes filler = bytes_of_string("-");
	if (message_send(ABANDON_SENDER_FD, filler, server->inotify_fd, MSG_DONTWAIT) == 0)
		IGNORE(message_send(ABANDON_SENDER_FD, filler, ABANDON_RECEIVER_FD, MSG_DONTWAIT));
	host_close(server->inotify_fd);
	host_close(ABANDON_RECEIVER_FD);
	host_close(ABANDON_SENDER_FD);
}
