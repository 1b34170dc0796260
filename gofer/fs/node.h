/*
 * Handles, and the rules on what may be reached through one. Handle numbers and names come from the Sentry,
 * and the host may change any file between two calls.
 *
 * A node holds its file by an O_PATH descriptor, which was opened by one name and without following it. All
 * checks are made on that descriptor, and all later access goes through it, so nothing can be swapped in
 * between. For calls that take only a path, the Gofer's working folder is its own /proc/self/fd.
 */
#pragma once

#include "gofer/fs/server.h"

/* The name of a descriptor in the working folder. It leads to that very file, even if it is a symlink. */
struct fd_name {
	char text[sizeof "2147483647"];
};

struct fd_name fd_name_of(int fd);

/* Of `name` in the directory, never followed, or of `fd` itself for "". */
MUST_CHECK int attributes_read(const struct server *server, int fd, const char *name,
                               struct gofer_attributes *out);

/* Whether a file of this mode exists as far as a root with this access is concerned. */
bool mode_is_visible(enum gofer_access access, uint32_t mode);
/* Whether the file is a root that must not be changed through another. */
bool file_is_protected(const struct server *server, const struct gofer_attributes *attributes);
/* Whether a protected root lies below it. */
bool folder_is_pinned(const struct server *server, const struct gofer_attributes *attributes);
/* Returns whether the file's filesystem has one of these magic numbers. */
MUST_CHECK int filesystem_is_among(int fd, const uint32_t *types, size_t count);
/* Whether the file is on a filesystem such as /proc, whose files are the host kernel's controls. */
bool file_controls_kernel(int fd);

/* Fails with -EBADF, or with -ESTALE for a directory that the host has moved out of its root. */
MUST_CHECK int node_find(struct server *server, uint32_t handle, struct node **out);
/* Fails with -EBADF unless the Sentry may choose this number. */
MUST_CHECK int handle_check_assignable(const struct server *server, uint32_t handle);
/* Lets go of the handle's file, if it has one. */
MUST_CHECK int node_release(struct server *server, uint32_t handle);

/* Fails with -ENAMETOOLONG if what is in the directory lies too deep to be reached. */
MUST_CHECK int node_check_depth(const struct node *directory);
/* The same, but sooner where every request has to climb all the way back to the root. */
MUST_CHECK int node_check_new_folder(struct server *server, const struct node *directory);

/*
 * Makes `handle` stand for `name` in `directory`. Afterwards `directory` may be gone, if that was its handle.
 * A hidden file gives -ENOENT.
 */
MUST_CHECK int node_open_child(struct server *server, const struct node *directory, const char *name,
                               uint32_t handle, struct gofer_attributes *out);

/* Fails with -EACCES if the node is opaque, or public and without these S_I?OTH bits now. */
MUST_CHECK int node_check_shows(const struct server *server, const struct node *node, uint32_t others_bits);

/* Opens a regular file as GOFER_OPEN_* `flags` say, if the rules allow. Returns the descriptor. */
MUST_CHECK int node_open(const struct server *server, const struct node *node, uint32_t flags);

/* Makes `handle` stand for the file, made in `directory`, that `fd` has open. `name` may be NULL. */
MUST_CHECK int node_adopt(struct server *server, const struct node *directory, const char *name, int fd,
                          uint32_t handle, struct gofer_attributes *out);
