/*
 * What the runtime keeps of a container, in a folder of its name under the root:
 *
 *     state.json    the record. The container exists while this does
 *     config.json   a copy of the spec
 *     exit          locked by the stand-in, which writes the exit status there
 *     socket        of the sandbox, if the container is its first
 *
 * A command may be killed at any point, so the record names each thing before that is made, and is replaced
 * whole. Commands that change it lock the folder; the others take no lock. Whether the container runs is
 * never recorded: its stand-in and its sandbox are asked.
 */
#pragma once

#include "base/host.h"
#include "runsc-compat/cgroup/cgroup.h"
#include "runsc-compat/cli/runtime.h"
#include "runsc-compat/host/process.h"
#include "runsc-compat/state/record.h"
#include "sentry/boot/request.h"

#define CONTAINER_EXIT_FILE "exit"
#define CONTAINER_SOCKET_FILE "socket"

struct container {
	const struct runtime *runtime;
	const char *id;
	struct host_fd folder;
	bool is_locked;
	struct record record;
	struct document record_document;
	struct document spec_document; /* empty until container_load_spec */
	struct string_pool pool;
};

enum container_status {
	STATUS_CREATING,
	STATUS_CREATED,
	STATUS_RUNNING,
	STATUS_PAUSED,
	STATUS_STOPPED,
};

/* Holds nothing, and can be cleaned up. */
struct container container_named(const struct runtime *runtime, const char *id);
void container_cleanup(struct container *container);

/* Unless they say otherwise, the functions below explain a failure. */

/* Reads the record. Fails with -ENOENT, unexplained, if there is none; the folder may be open even so. */
MUST_CHECK int container_look_up(struct container *container);
/* The same, and explains that too. */
MUST_CHECK int container_open(struct container *container);
/* Makes the folder, and locks it. There is no record until container_save. */
MUST_CHECK int container_claim(struct container *container, struct bytes spec_text);
MUST_CHECK int container_save(struct container *container);
MUST_CHECK int container_load_spec(struct container *container);
/* Removes the locked folder. */
MUST_CHECK int container_forget(struct container *container);

/* Fails with -EWOULDBLOCK if it is not to wait, and with -ENOENT if it was removed. Explains neither. */
MUST_CHECK int container_lock(struct container *container, bool waits);
void container_unlock(struct container *container);

/*
 * Calls `visit` with each container that has a record, in the order of their ids, until it returns nonzero.
 */
MUST_CHECK int containers_visit(const struct runtime *runtime, int (*visit)(struct container *, void *),
                                void *context);

/* The path of its sandbox's socket. */
const char *container_socket(struct container *container);
/* Fails as sandbox_request does, unexplained, but with -ESRCH for every way of not running. */
MUST_CHECK int container_request(struct container *container, struct container_request request,
                                 struct container_reply *reply);

/* Its live stand-in, if the record does not name that one; otherwise none. Explains nothing. */
struct process_identity container_find_stray(const struct container *container);

enum container_status container_status(struct container *container);
const char *container_status_name(enum container_status status);
/* Adds the state that the runtime spec defines to an object. */
MUST_CHECK int container_describe(struct container *container, enum container_status status,
                                  json_object *state);
