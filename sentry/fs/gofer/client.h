/*
 * The connection to the file Gofer, and the bounded caches that all its filesystems share. Replies are
 * distrusted. A call waits for its reply under the kernel lock, so it is no blocking point.
 */
#pragma once

#include "base/containers.h"
#include "base/events.h"
#include "base/host.h"
#include "gofer/rpc/baton.h"
#include "gofer/rpc/reply.h"
#include "gofer/rpc/start.h"
#include "sentry/fs/gofer/gofer.h"

struct gofer_inode;

struct gofer_root {
	enum gofer_access access;
	struct gofer_attributes attributes;
	struct filesystem *filesystem; /* once made, it is held until the client disconnects */
};

/* The least recently used first. */
struct inode_queue {
	TAILQ_HEAD(, gofer_inode) inodes;
	size_t count;
};

struct handle_pool {
	struct inode_queue evictable;
	size_t evictable_limit;
	size_t pinned_count;
	size_t pinned_limit;
	uint32_t next_unused;
	uint32_t free_count;
	uint16_t *free_numbers;
	/* Sent with the next request. */
	uint8_t release_count;
	uint32_t releases[GOFER_MAX_RELEASES];
};

/* See coherence.h. */
struct coherence {
	uint64_t syscall_count; /* the kernel's, when the host was last asked for changes */
	int64_t now;
	int64_t trusted_since;     /* when reports were last lost */
	struct host_watch reports; /* the host's inotify descriptor, or -1 */
	RB_HEAD(watch_tree, gofer_inode) watched;
	uint32_t watch_count;
	uint32_t observed_count;
	uint64_t unwatched_trips;
	bool watches_refused;
};

/* What the last walk found ahead of the VFS, which is about to ask for it. */
struct lookahead {
	struct gofer_inode *inodes[GOFER_MAX_STEPS]; /* counted */
	unsigned count;
	bool ends_in_miss; /* of `missing_name` in the last of the inodes */
	char missing_name[GOFER_MAX_NAME_BYTES + 1];
	int64_t stamp;
};

struct gofer_client {
	uint32_t references; /* the connection's, and one for each filesystem */
	int socket;          /* -1 once disconnected */
	struct baton_client baton;
	struct gofer_settings settings;
	struct gofer_greeting greeting;
	struct gofer_root *roots;
	uint8_t *buffer; /* the request, then its reply */
	bool has_said_full;

	struct handle_pool handles;
	struct inode_queue idle_readers;
	struct inode_queue listed;
	size_t listed_entries;
	struct coherence coherence;
	struct lookahead lookahead;
};

/* `OWNED(gofer_reply) reply = GOFER_NO_REPLY;` The reader is good until the next call. */
struct gofer_reply {
	struct reader reader;
	struct host_fd attached; /* -EMFILE if the Sentry had no room for it */
};

#define GOFER_NO_REPLY                                                                                       \
	{                                                                                                    \
		.attached = { -1 }                                                                           \
	}

static inline void gofer_reply_cleanup(struct gofer_reply *reply)
{
	host_fd_cleanup(&reply->attached);
}

void gofer_client_unref(struct gofer_client *client);

static inline bool gofer_has(const struct gofer_client *client, enum gofer_trait trait)
{
	return client->greeting.traits & trait;
}

/* Returns the Gofer's verdict, or -EIO if it is gone. `reply` may be NULL. */
MUST_CHECK int gofer_call(struct gofer_client *client, struct gofer_request *request,
                          struct gofer_reply *reply);
