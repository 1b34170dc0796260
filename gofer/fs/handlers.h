/* One function for each kind of request. gofer/rpc/request.h says what each takes and answers. */
#pragma once

#include "gofer/fs/server.h"

/* reading.c */
MUST_CHECK int serve_walk(struct call *call);
MUST_CHECK int serve_stat(struct call *call);
MUST_CHECK int serve_read_link(struct call *call);
MUST_CHECK int serve_list(struct call *call);
MUST_CHECK int serve_stat_filesystem(struct call *call);
/* False also if it cannot be read. */
bool directory_is_empty(const struct node *node);

/* watch.c */
MUST_CHECK int serve_watch(struct call *call);

/* content.c */
MUST_CHECK int serve_open(struct call *call);
MUST_CHECK int serve_write(struct call *call);
/* Swaps the attached descriptor for one that cannot write. The node keeps the first, or nobody does. */
MUST_CHECK int writer_withhold(struct call *call, struct node *node, bool keeps_writer);

/* report.c */
MUST_CHECK int serve_report(struct call *call);

/* writing.c */
MUST_CHECK int serve_create(struct call *call);
MUST_CHECK int serve_create_unnamed(struct call *call);
MUST_CHECK int serve_make_node(struct call *call);
MUST_CHECK int serve_make_symlink(struct call *call);
MUST_CHECK int serve_link(struct call *call);
MUST_CHECK int serve_remove(struct call *call);
MUST_CHECK int serve_rename(struct call *call);
MUST_CHECK int serve_set_mode(struct call *call);
MUST_CHECK int serve_set_times(struct call *call);
MUST_CHECK int serve_sync(struct call *call);
/* Checks and records a change of the node's attributes. */
MUST_CHECK int label_change_begin(struct call *call, const char *action);

/* xattr.c */
MUST_CHECK int serve_get_xattr(struct call *call);
MUST_CHECK int serve_set_xattr(struct call *call);
MUST_CHECK int serve_remove_xattr(struct call *call);
MUST_CHECK int serve_list_xattrs(struct call *call);
