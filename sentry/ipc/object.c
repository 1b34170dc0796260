#include "sentry/ipc/object.h"

#include "base/math.h"
#include "sentry/kernel/pid.h"
#include "sentry/kernel/task.h"
#include "sentry/mm/copy.h"
#include "sentry/time/clock.h"

#define PERMISSION_BITS 0777U
#define SEQUENCE_COUNT (1U << (31 - IPC_INDEX_BITS))
/* Indexes are reused in a cycle of at least this many, so that a stale id seldom meets a new object. */
#define MIN_INDEX_CYCLE 64U

static uint32_t index_of(int32_t id)
{
	return (uint32_t)id % IPC_MAX_OBJECTS;
}

static int compare_indexes(const struct ipc_object *a, const struct ipc_object *b)
{
	return COMPARE(index_of(a->id), index_of(b->id));
}

static int compare_keys(const struct ipc_object *a, const struct ipc_object *b)
{
	return COMPARE(a->key, b->key);
}

DEFINE_TREE(ipc_index_tree, ipc_object, index_link, compare_indexes)
DEFINE_TREE(ipc_key_tree, ipc_object, key_link, compare_keys)

struct ipc_object *ipc_object_ref(struct ipc_object *object)
{
	object->references++;
	return object;
}

void ipc_object_unref(struct ipc_object *object)
{
	if (--object->references == 0)
		object->kind->free(object);
}

static struct ipc_object *find_index(struct ipc_table *table, int32_t id)
{
	return id < 0 ? NULL : RB_FIND(ipc_index_tree, &table->by_index, &(struct ipc_object){.id = id});
}

int ipc_table_find_key(struct ipc_table *table, int32_t key, uint32_t flags, struct ipc_object **out)
{
	struct ipc_object *object = RB_FIND(ipc_key_tree, &table->by_key, &(struct ipc_object){.key = key});
	if (!object && key != LX_IPC_PRIVATE && !(flags & LX_IPC_CREAT))
		return -ENOENT;
	if (object && (flags & LX_IPC_CREAT) && (flags & LX_IPC_EXCL))
		return -EEXIST;
	*out = object;
	return 0;
}

int ipc_table_check_room(const struct ipc_table *table, uint64_t limit)
{
	return table->count < MIN(limit, IPC_MAX_OBJECTS) ? 0 : -ENOSPC;
}

static int32_t choose_id(struct ipc_table *table)
{
	const int32_t wanted = *table->wanted_id;
	*table->wanted_id = -1;
	if (wanted >= 0 && !find_index(table, wanted))
		return wanted;

	const uint32_t cycle = MIN(MAX(table->count * 3 / 2, MIN_INDEX_CYCLE), IPC_MAX_OBJECTS);
	for (;;) {
		if (table->next_index >= cycle) {
			table->next_index = 0;
			table->sequence = (table->sequence + 1) % SEQUENCE_COUNT;
		}
		const int32_t id = (int32_t)(table->sequence << IPC_INDEX_BITS | table->next_index++);
		if (!find_index(table, id))
			return id;
	}
}

int32_t ipc_table_add(struct ipc_table *table, struct ipc_object *object, const struct cred *cred,
                      int32_t key, uint32_t flags)
{
	*object = (struct ipc_object){
	        .references = 1,
	        .table = table,
	        .kind = table->kind,
	        .key = key,
	        .id = choose_id(table),
	        .user = cred->user.effective,
	        .creator_user = cred->user.effective,
	        .group = cred->group.effective,
	        .creator_group = cred->group.effective,
	        .mode = flags & PERMISSION_BITS,
	        .change_time = ipc_now(),
	};
	RB_INSERT(ipc_index_tree, &table->by_index, object);
	if (key != LX_IPC_PRIVATE)
		RB_INSERT(ipc_key_tree, &table->by_key, object);
	table->count++;
	return object->id;
}

void ipc_object_make_private(struct ipc_object *object)
{
	if (object->key != LX_IPC_PRIVATE)
		RB_REMOVE(ipc_key_tree, &object->table->by_key, object);
	object->key = LX_IPC_PRIVATE;
}

void ipc_object_remove(struct ipc_object *object)
{
	ipc_object_make_private(object);
	RB_REMOVE(ipc_index_tree, &object->table->by_index, object);
	object->table->count--;
	object->kind->removed(object);
	object->table = NULL;
	ipc_object_unref(object);
}

struct ipc_object *ipc_table_first(struct ipc_table *table)
{
	return RB_MIN(ipc_index_tree, &table->by_index);
}

struct ipc_object *ipc_object_next(struct ipc_object *object)
{
	return RB_NEXT(ipc_index_tree, NULL, object);
}

int32_t ipc_table_highest_index(struct ipc_table *table)
{
	const struct ipc_object *last = RB_MAX(ipc_index_tree, &table->by_index);
	return last ? (int32_t)index_of(last->id) : 0;
}

static bool is_owner(const struct ipc_object *object, const struct cred *cred)
{
	return cred->user.effective == object->user || cred->user.effective == object->creator_user;
}

int ipc_object_check(const struct ipc_object *object, const struct cred *cred, uint32_t access)
{
	const uint32_t wanted = (access >> 6 | access >> 3 | access) & 07;
	uint32_t granted = object->mode;
	if (is_owner(object, cred))
		granted >>= 6;
	else if (cred_in_group(cred, object->group) || cred_in_group(cred, object->creator_group))
		granted >>= 3;
	return !(wanted & ~granted) || cred_capable_in(cred, object->table->owner, LX_CAP_IPC_OWNER)
	               ? 0
	               : -EACCES;
}

int ipc_table_get(struct ipc_table *table, const struct cred *cred, int32_t id, uint32_t access,
                  struct ipc_object **out)
{
	struct ipc_object *object = find_index(table, id);
	if (!object || object->id != id)
		return -EINVAL;
	TRY(ipc_object_check(object, cred, access));
	*out = object;
	return 0;
}

int ipc_table_get_owned(struct ipc_table *table, const struct cred *cred, int32_t id, struct ipc_object **out)
{
	struct ipc_object *object;
	TRY(ipc_table_get(table, cred, id, 0, &object));
	if (!is_owner(object, cred) && !cred_capable_in(cred, table->owner, LX_CAP_SYS_ADMIN))
		return -EPERM;
	*out = object;
	return 0;
}

int ipc_table_get_for_stat(struct ipc_table *table, const struct cred *cred, int32_t id,
                           enum ipc_stat_kind kind, struct ipc_object **out)
{
	if (kind == STAT_BY_ID)
		return ipc_table_get(table, cred, id, IPC_READ, out);
	const struct ipc_object *object = find_index(table, id);
	if (!object)
		return -EINVAL;
	TRY(ipc_table_get(table, cred, object->id, kind == STAT_BY_INDEX ? IPC_READ : 0, out));
	return object->id;
}

struct lx_ipc_permissions ipc_object_permissions(const struct ipc_object *object, const struct cred *viewer)
{
	return (struct lx_ipc_permissions){
	        .key = object->key,
	        .user = cred_show_user(viewer, object->user),
	        .group = cred_show_group(viewer, object->group),
	        .creator_user = cred_show_user(viewer, object->creator_user),
	        .creator_group = cred_show_group(viewer, object->creator_group),
	        .mode = object->mode,
	        .sequence = (uint16_t)(object->id >> IPC_INDEX_BITS),
	};
}

int ipc_object_set_permissions(struct ipc_object *object, const struct cred *cred,
                               const struct lx_ipc_permissions *permissions)
{
	user_id user;
	group_id group;
	TRY(cred_map_user(cred, permissions->user, &user));
	TRY(cred_map_group(cred, permissions->group, &group));
	object->user = user;
	object->group = group;
	object->mode = (object->mode & ~PERMISSION_BITS) | (permissions->mode & PERMISSION_BITS);
	object->change_time = ipc_now();
	return 0;
}

int ipc_table_set_permissions(struct ipc_table *table, struct task *task, int32_t id, guest_addr buffer)
{
	struct lx_ipc_permissions wanted;
	TRY(copy_in(task, &wanted, buffer, sizeof wanted));
	struct ipc_object *object;
	TRY(ipc_table_get_owned(table, task->cred, id, &object));
	return ipc_object_set_permissions(object, task->cred, &wanted);
}

int64_t ipc_now(void)
{
	return realtime_now_ns() / NS_PER_SECOND;
}

void ipc_remember_pid(struct pid **slot, struct pid *pid)
{
	pid_ref(pid);
	pid_cleanup(slot);
	*slot = pid;
}
