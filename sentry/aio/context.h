/* The inside of an AIO context. */
#pragma once

#include "sentry/aio/aio.h"
#include "sentry/kernel/wait.h"

struct aio_request {
	struct aio_context *context;
	TAILQ_ENTRY(aio_request) link;
	struct lx_io_event event;
	struct file *file; /* both NULL once it is complete */
	struct file *eventfd;

	/* Of a poll. */
	struct waiter waiter;
	struct timer check;
};

TAILQ_HEAD(aio_requests, aio_request);

struct aio_context {
	uint32_t references;
	uint64_t id;
	RB_ENTRY(aio_context) link;
	bool is_destroyed;
	uint32_t charged_events;
	uint32_t free_slots; /* a request takes one until its event is collected */
	struct aio_requests polling;
	struct aio_requests completed;
	struct wait_queue waiters;
};

/* The request is in no list. */
void aio_request_free(struct aio_request *request);
DEFINE_OWNED(aio_request, aio_request_free)
