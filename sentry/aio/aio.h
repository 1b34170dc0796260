/*
 * Linux's native asynchronous I/O. As Linux does for buffered files, reads, writes and syncs are done by the
 * time they are submitted; only polls complete later. Context ids and requests are distrusted.
 */
#pragma once

#include "abi/aio.h"
#include "base/containers.h"
#include "base/error.h"
#include "base/owned.h"

struct task;

/* Those of one address space. All zeros is empty. */
RB_HEAD(aio_contexts, aio_context);
void aio_contexts_clear(struct aio_contexts *contexts);

/* Both block. The first returns the id. */
MUST_CHECK long aio_context_create(struct task *task, uint32_t event_count);
MUST_CHECK int aio_context_destroy(struct task *task, uint64_t id);

/* A new reference, or -EINVAL. */
MUST_CHECK int aio_context_get(struct task *task, uint64_t id, struct aio_context **out);
void aio_context_unref(struct aio_context *context);
DEFINE_OWNED(aio_context, aio_context_unref)

/* Blocks. */
MUST_CHECK int aio_submit(struct task *task, struct aio_context *context, guest_addr iocb_addr);
/* -EINPROGRESS if the request was pending, and so its event is now queued. Otherwise -EINVAL. */
MUST_CHECK int aio_cancel(struct aio_context *context, guest_addr iocb_addr);

/* Blocks for at least `least` events, and returns how many it stored. -EINTR if a signal came before any. */
MUST_CHECK long aio_collect(struct task *task, struct aio_context *context, int64_t least, int64_t most,
                            guest_addr events_addr, int64_t deadline_ns);
