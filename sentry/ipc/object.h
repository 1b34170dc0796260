/*
 * What the three kinds of System V object share: keys, ids, owners and permissions. Keys, ids and flags are
 * distrusted. Nothing here blocks.
 */
#pragma once

#include "abi/ipc.h"
#include "base/containers.h"
#include "sentry/security/cred.h"

/* An id is a sequence number above an index of this many bits. */
#define IPC_INDEX_BITS 15
#define IPC_MAX_OBJECTS (1 << IPC_INDEX_BITS)

#define IPC_READ 0444
#define IPC_WRITE 0222
#define IPC_EXECUTE 0111

struct pid;
struct task;
struct ipc_object;

struct ipc_kind {
	/* It is leaving its table: wake whoever waits for it. */
	void (*removed)(struct ipc_object *object);
	void (*free)(struct ipc_object *object);
};

/* Each kind embeds this as its first member. */
struct ipc_object {
	uint32_t references;     /* its table holds one */
	struct ipc_table *table; /* NULL once it is removed */
	const struct ipc_kind *kind;
	int32_t key;
	int32_t id;
	user_id user, creator_user;
	group_id group, creator_group;
	uint32_t mode;
	int64_t change_time;
	RB_ENTRY(ipc_object) index_link;
	RB_ENTRY(ipc_object) key_link;
};

struct ipc_table {
	const struct ipc_kind *kind;
	const struct user_namespace *owner;
	int32_t *wanted_id; /* the namespace's tunable for the next id */
	RB_HEAD(ipc_index_tree, ipc_object) by_index;
	RB_HEAD(ipc_key_tree, ipc_object) by_key;
	uint32_t count;
	uint32_t next_index;
	uint32_t sequence;
	uint64_t total_size; /* of all objects: semaphores, or pages */
};

struct ipc_object *ipc_object_ref(struct ipc_object *object);
void ipc_object_unref(struct ipc_object *object);
DEFINE_OWNED(ipc_object, ipc_object_unref)

/* For the *get calls: the object with this key, or NULL if one is to be made. Checks no permission. */
MUST_CHECK int ipc_table_find_key(struct ipc_table *table, int32_t key, uint32_t flags,
                                  struct ipc_object **out);
/* -ENOSPC if the table has `limit` objects. */
MUST_CHECK int ipc_table_check_room(const struct ipc_table *table, uint64_t limit);
/* Takes over a zeroed object, for which there is room, and returns its id. */
int32_t ipc_table_add(struct ipc_table *table, struct ipc_object *object, const struct cred *cred,
                      int32_t key, uint32_t flags);
void ipc_object_remove(struct ipc_object *object);
/* Frees the key for another object. */
void ipc_object_make_private(struct ipc_object *object);

/* In order of index. NULL at the end. */
struct ipc_object *ipc_table_first(struct ipc_table *table);
struct ipc_object *ipc_object_next(struct ipc_object *object);
#define IPC_FOR_EACH(object, table)                                                                          \
	for (struct ipc_object * (object) = ipc_table_first(table); (object);                                \
	     (object) = ipc_object_next(object))

/* What the *_INFO commands return. */
int32_t ipc_table_highest_index(struct ipc_table *table);

/* `access` is mode bits, of any class. Fails with -EACCES. */
MUST_CHECK int ipc_object_check(const struct ipc_object *object, const struct cred *cred, uint32_t access);

/* Each gives a borrowed object, or -EINVAL if there is none. `access` may be 0. */
MUST_CHECK int ipc_table_get(struct ipc_table *table, const struct cred *cred, int32_t id, uint32_t access,
                             struct ipc_object **out);
/* -EPERM but for the object's owner or creator. */
MUST_CHECK int ipc_table_get_owned(struct ipc_table *table, const struct cred *cred, int32_t id,
                                   struct ipc_object **out);

enum ipc_stat_kind {
	STAT_BY_ID,
	STAT_BY_INDEX,
	STAT_ANY_BY_INDEX, /* needs no permission */
};

/* Returns what the *_STAT command is to return. */
MUST_CHECK int ipc_table_get_for_stat(struct ipc_table *table, const struct cred *cred, int32_t id,
                                      enum ipc_stat_kind kind, struct ipc_object **out);

struct lx_ipc_permissions ipc_object_permissions(const struct ipc_object *object, const struct cred *viewer);
/* IPC_SET */
MUST_CHECK int ipc_object_set_permissions(struct ipc_object *object, const struct cred *cred,
                                          const struct lx_ipc_permissions *permissions);

/* All of IPC_SET for a kind with nothing else to set. Its struct at `buffer` starts with the permissions. */
MUST_CHECK int ipc_table_set_permissions(struct ipc_table *table, struct task *task, int32_t id,
                                         guest_addr buffer);

/* Seconds since the epoch. */
int64_t ipc_now(void);
/* Makes `*slot` a reference to `pid`, and drops the one that it was. */
void ipc_remember_pid(struct pid **slot, struct pid *pid);
