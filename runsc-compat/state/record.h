/* The stored form of a container's record. The reader distrusts it, and refuses a newer version. */
#pragma once

#include "runsc-compat/cgroup/cgroup.h"
#include "runsc-compat/host/process.h"

#define RECORD_FILE "state.json"
#define RECORD_VERSION 1
/* What record_read fails with for a version that it does not know. */
#define RECORD_TOO_NEW (-EPROTONOSUPPORT)

struct record {
	const char *bundle;
	const char *root_path;
	const char *created;
	const char *boot_id; /* after another boot, its processes and cgroups are someone else's */
	bool is_complete;    /* `create` has finished */
	struct process_identity stand_in;
	const char *sandbox_id;    /* of its sandbox's first container, which may be itself */
	bool is_pod;               /* other containers are expected in its sandbox */
	const char *network_rules; /* of a sandbox: what runtime_network_rules gave */
	struct cgroup cgroup;
};

/* Strings belong to the document. Explains a failure. */
MUST_CHECK int record_read(struct document *document, struct record *out);
void record_write(const struct record *record, json_object *object);
