/*
 * --disk: how much the sandbox has added to its writable roots. Sizes and offsets come from the Sentry.
 * Without a limit every call does nothing.
 *
 * Growth is charged before it happens, in whole blocks and with holes counted. A file that shrinks or goes
 * gives back what was charged for it and no more, so removing the host's files earns nothing.
 */
#pragma once

#include "base/containers.h"
#include "base/host.h"
#include "gofer/rpc/reply.h"

#define QUOTA_BLOCK_BYTES 4096
#define QUOTA_INODE_BYTES 256
#define QUOTA_MAX_NAMELESS 32

struct server;

struct quota {
	uint64_t limit_bytes; /* 0 for none */
	uint64_t used_bytes;
	bool has_said_full;
	RB_HEAD(account_tree, account) accounts;
	struct account *pool;
	struct account *spare;
	size_t pool_used;
	size_t pool_count;
	/* Charged files without a name that were still open when last looked at. */
	int nameless[QUOTA_MAX_NAMELESS];
	size_t nameless_count;
};

/* Before confinement. Exits on failure. */
void quota_start(struct server *server, uint64_t limit_bytes);

/* Fails with -EDQUOT, and records it, unless this much more would fit. */
MUST_CHECK int quota_check(struct server *server, uint64_t bytes);
/* The same for a new name of the file. Fails with -ENOENT if it has none and is no longer charged. */
MUST_CHECK int quota_check_link(struct server *server, const struct gofer_attributes *file);
/* Charges the file for something other than its content. */
void quota_charge(struct server *server, int fd, uint64_t bytes);

/* Checks and charges a write. A length of zero stands for making the file `offset` bytes long. */
MUST_CHECK int quota_cover_write(struct server *server, int fd, uint64_t offset, uint64_t length);
/* After a truncation, or a write that fell short. */
void quota_settle_size(struct server *server, int fd);

/* A directory grows by as much as its filesystem likes, so that is charged afterwards. */
uint64_t quota_directory_size(const struct server *server, int fd);
void quota_settle_directory(struct server *server, int fd, uint64_t size_before);

/* Held across the removal of a name. */
struct leaving_file {
	struct host_fd fd;
};

/* With AT_FDCWD, `name` is that of a descriptor. */
struct leaving_file quota_watch_removal(const struct server *server, int directory_fd, const char *name);
void quota_settle_removal(struct server *server, struct leaving_file *file);
void leaving_file_cleanup(struct leaving_file *file);

/* Shrinks what statfs says to what is left. */
void quota_show(struct server *server, struct gofer_usage *usage);
