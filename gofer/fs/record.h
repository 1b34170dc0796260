/* The file Gofer's records in the audit log. Names come from the Sentry; paths are asked of the host. */
#pragma once

#include "gofer/fs/server.h"

/* A change of the file that has `name` in `node`, or of `node` itself for a NULL name. */
struct change {
	const char *action;
	const struct node *node;
	const char *name;
	/* Of a rename, link or exchange: where the file comes from. */
	const struct node *source;
	const char *source_name;
	const char *target; /* of a symlink */
};

/* The change must not be made if this fails. */
MUST_CHECK int record_change(struct server *server, const struct change *change);
/* Ends a request. If it has failed after a change was recorded, records that too. */
void record_outcome(struct server *server, int error);

/* Notes the first time that anything is read from a root. */
MUST_CHECK int record_use(struct server *server, const struct node *node);

void record_denial(struct server *server, const char *action, const struct node *node, const char *name,
                   const char *reason);
