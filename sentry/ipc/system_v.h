/* The System V calls, in the calling task's IPC namespace. All arguments are distrusted. */
#pragma once

#include "sentry/ipc/namespace.h"
#include "sentry/ipc/object.h"

struct ipc_namespace {
	struct namespace namespace;
	struct ipc_limits limits;
	struct ipc_table message_queues;
	struct ipc_table semaphore_sets;
	struct ipc_table shared_segments;
	struct filesystem *mqueue; /* NULL until it is first used */
};

struct ipc_namespace *task_ipc_namespace(const struct task *task);

extern const struct ipc_kind message_queue_kind;
extern const struct ipc_kind semaphore_set_kind;
extern const struct ipc_kind shared_segment_kind;

/* `buffer` is a struct msgbuf: the type, then `size` bytes. These two block. */
MUST_CHECK int message_queue_send(struct task *task, int32_t id, guest_addr buffer, uint64_t size,
                                  uint32_t flags);
MUST_CHECK long message_queue_receive(struct task *task, int32_t id, guest_addr buffer, uint64_t size,
                                      int64_t type, uint32_t flags);
MUST_CHECK int message_queue_get(struct task *task, int32_t key, uint32_t flags);
MUST_CHECK int message_queue_control(struct task *task, int32_t id, int32_t command, guest_addr buffer);

/* Blocks. */
MUST_CHECK int semaphore_set_operate(struct task *task, int32_t id, const struct lx_sembuf *operations,
                                     size_t count, int64_t deadline_ns);
MUST_CHECK int semaphore_set_get(struct task *task, int32_t key, int32_t count, uint32_t flags);
MUST_CHECK int semaphore_set_control(struct task *task, int32_t id, int32_t index, int32_t command,
                                     uint64_t argument);

/* These two block. The first returns the address. */
MUST_CHECK long shared_segment_attach(struct task *task, int32_t id, guest_addr address, uint32_t flags);
MUST_CHECK int shared_segment_detach(struct task *task, guest_addr address);
MUST_CHECK int shared_segment_get(struct task *task, int32_t key, uint64_t size_bytes, uint32_t flags);
MUST_CHECK int shared_segment_control(struct task *task, int32_t id, int32_t command, guest_addr buffer);
