/* The steps of a container's life, which the commands put together. Each explains a failure. */
#pragma once

#include "runsc-compat/stand_in/stand_in.h"

/* For the host to end a process that has been killed. */
#define FORCED_END_MS 30000

struct create_request {
	const char *bundle; /* absolute, as are the next two */
	const char *pid_file;
	const char *console_socket;
	uint32_t extra_descriptors;
	bool is_detached;
	const char *own_spec; /* for `do`: the text that stands for the bundle's config.json */
};

/* A failure leaves nothing behind. */
MUST_CHECK int lifecycle_create(struct container *container, const struct create_request *request,
                                struct stand_in_child *stand_in);
MUST_CHECK int lifecycle_start(struct container *container);
/* The container is locked, and may be in any state. */
MUST_CHECK int lifecycle_destroy(struct container *container);
/* Ends its processes, if it has any. Needs no lock. */
void lifecycle_kill(struct container *container);
/*
 * The container is locked. Ends what container_find_stray finds, and its cgroup if that is certainly its own.
 */
MUST_CHECK int lifecycle_end_stray(struct container *container);

/* Runs the hooks of one kind. A failure of those after the start is only a warning. */
MUST_CHECK int lifecycle_run_hooks(struct container *container, enum hook_kind kind);

/* Reads the process of the container's spec, with its seccomp profile, as the base for another. */
MUST_CHECK int lifecycle_read_process(struct container *container, struct process_spec *out);

/* The Sentry serves all of a pod from its first container's cgroup, which gets no limit meant for `pause`. */
struct resources lifecycle_resources(const struct record *record, const struct resources *resources);
