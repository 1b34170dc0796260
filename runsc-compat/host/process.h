/* A host process that is known from a record, and whose id may since have gone to another. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct process_identity {
	pid_t id; /* 0 for none */
	uint64_t start_ticks;
};

MUST_CHECK int process_identify(pid_t id, struct process_identity *out);

/* Returns a pidfd, or -ESRCH if the process has ended. Explains nothing. */
MUST_CHECK int process_open(struct process_identity process);
bool process_is_alive(struct process_identity process);
/* Whether the process has ended within the time. */
bool process_await(struct process_identity process, int timeout_ms);
void process_end(struct process_identity process);

/* Whether the caller lacks root's rights over the host: it is another user, or in a user namespace. */
bool caller_is_rootless(void);
