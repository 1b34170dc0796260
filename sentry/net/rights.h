/*
 * Open files on their way through an AF_UNIX socket. A socket can be sent into its own queue, where it would
 * keep itself open for ever, so such cycles are found and broken. Descriptor numbers are distrusted.
 */
#pragma once

#include "base/bytes.h"
#include "base/containers.h"
#include "base/owned.h"

struct task;

struct rights {
	bool in_flight; /* in a socket's queue */
	uint32_t count;
	struct file *files[];
};

/* Adds the files of an array of descriptors to `*rights`, which may be NULL. */
MUST_CHECK int rights_add(struct task *task, struct rights **rights, struct bytes descriptors);
MUST_CHECK int rights_copy(const struct rights *rights, struct rights **out);
void rights_free(struct rights *rights);
DEFINE_OWNED(rights, rights_free)

/* They enter a queue, and leave it. Freeing them lands them too. */
void rights_launch(struct rights *rights);
void rights_land(struct rights *rights);

/* Soon closes the sockets that only the queues of such sockets still refer to. */
void rights_collect_later(void);
