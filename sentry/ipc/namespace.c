#include "base/memory.h"
#include "sentry/ipc/mqueue.h"
#include "sentry/ipc/system_v.h"
#include "sentry/kernel/task.h"

/* Linux's. */
static const struct ipc_limits default_limits = {
        .shmmax = UINT64_MAX - (1ULL << 24),
        .shmall = UINT64_MAX - (1ULL << 24),
        .shmmni = 4096,
        .msgmax = 8192,
        .msgmnb = 16384,
        .msgmni = 32000,
        .semmsl = 32000,
        .semmns = 32000 * 32000,
        .semopm = 500,
        .semmni = 32000,
        .msg_next_id = -1,
        .sem_next_id = -1,
        .shm_next_id = -1,
        .queues_max = 256,
        .msg_max = 10,
        .msgsize_max = 8192,
        .msg_default = 10,
        .msgsize_default = 8192,
};

static void table_clear(struct ipc_table *table)
{
	while (table->count > 0)
		ipc_object_remove(ipc_table_first(table));
}

static void ipc_namespace_free(struct namespace *base)
{
	struct ipc_namespace *ipc = ipc_namespace_of(base);
	table_clear(&ipc->message_queues);
	table_clear(&ipc->semaphore_sets);
	table_clear(&ipc->shared_segments);
	if (ipc->mqueue)
		mqueue_filesystem_orphan(ipc->mqueue);
	memory_free(ipc);
}

int ipc_namespace_new(struct user_namespace *owner, struct ipc_namespace **out)
{
	struct ipc_namespace *ipc = memory_new(struct ipc_namespace);
	if (!ipc)
		return -ENOMEM;
	namespace_init(&ipc->namespace, NAMESPACE_IPC, owner, ipc_namespace_free);
	ipc->limits = default_limits;
	ipc->message_queues = (struct ipc_table){
	        .kind = &message_queue_kind, .owner = owner, .wanted_id = &ipc->limits.msg_next_id};
	ipc->semaphore_sets = (struct ipc_table){
	        .kind = &semaphore_set_kind, .owner = owner, .wanted_id = &ipc->limits.sem_next_id};
	ipc->shared_segments = (struct ipc_table){
	        .kind = &shared_segment_kind, .owner = owner, .wanted_id = &ipc->limits.shm_next_id};
	*out = ipc;
	return 0;
}

struct namespace *ipc_namespace_base(struct ipc_namespace *ipc)
{
	return &ipc->namespace;
}

struct ipc_namespace *ipc_namespace_of(struct namespace *base)
{
	return CONTAINER_OF(base, struct ipc_namespace, namespace);
}

struct ipc_namespace *task_ipc_namespace(const struct task *task)
{
	return task->namespaces->ipc;
}

struct ipc_limits *ipc_namespace_limits(struct ipc_namespace *ipc)
{
	return &ipc->limits;
}
