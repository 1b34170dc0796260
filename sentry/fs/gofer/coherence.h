/*
 * How long what the Sentry knows of host files may be believed. The host's reports are distrusted.
 *
 * Every cached fact has a stamp: the time of the syscall in which the Gofer stated it. A fact is good for the
 * rest of that syscall. It is good for COHERENCE_TRUST_NS if it lies in a public root, or in a directory that
 * the host watches for us and has reported no change to. The host queues a report before the change returns,
 * and the queue is read once in each syscall, so no finished change is missed. A sandbox asks for watches
 * only once it has made many round trips, since the host allows a user few inotify instances.
 */
#pragma once

#include "base/timer.h"
#include "sentry/fs/gofer/inode.h"

#define COHERENCE_TRUST_NS (3 * NS_PER_SECOND)

void coherence_init(struct gofer_client *client);
/* Closes the host's reports, for good. */
void coherence_stop(struct gofer_client *client);

/* Takes in the host's reports, unless this syscall has already. Every operation starts with it. */
void coherence_catch_up(struct gofer_client *client);
/* For what the Gofer has just said. Never 0, which is the stamp of what is known to be outdated. */
int64_t coherence_stamp(const struct gofer_client *client);
/* Whether a fact about `scope` itself, or about a name or a file in it, still holds. */
bool coherence_holds(const struct gofer_inode *scope, int64_t stamp);
/* Whether facts about the directory's names outlast the syscall. */
bool coherence_lasts(const struct gofer_inode *directory);

/* Notes that a round trip about this directory is due, and has it watched if that would pay. */
void coherence_consider_watch(struct gofer_inode *directory);
/*
 * The same before a listing of the directory, or the making of another in it. Returns the flag for that
 * request: GOFER_WATCH_FIRST or 0.
 */
uint32_t coherence_flag_for_listing(struct gofer_inode *directory);
uint32_t coherence_flag_for_new_directory(const struct gofer_inode *parent);

/* What GOFER_WATCH_FIRST adds to a reply. */
struct watched_state {
	int32_t watch;
	bool reports_all;
	struct gofer_attributes host;
};

MUST_CHECK int watched_state_decode(struct reader *reader, struct watched_state *out);
void coherence_watch_accept(struct gofer_inode *directory, const struct watched_state *state);

/* The inode's handle is going, and its watch with it. */
void coherence_watch_lost(struct gofer_inode *node);

/* A change that the workload has just made, and the LX_IN_* events by which the host reports it. */
struct own_change {
	uint32_t events; /* of the files themselves */
	struct gofer_inode *node;
	struct gofer_inode *other_node;
	struct own_name {
		struct gofer_inode *directory;
		const char *name;
		uint32_t events; /* a name comes or goes once: a second such report is the host's */
	} names[2];
};

/* Takes in the host's reports but for those of this change, which the caches and watchers know of. */
void coherence_discount(struct gofer_client *client, struct own_change *change);
/* The same for a change of a file's content or attributes. */
void coherence_discount_on(struct gofer_inode *node, uint32_t events);
/* Whether the workload watches the file, or the directory that it is in. */
bool coherence_is_observed(const struct gofer_inode *node);

/* The inode operation: passes the host's changes on to the workload's watchers. */
MUST_CHECK int gofer_observe(struct inode *inode, bool observed);
