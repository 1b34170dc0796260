/*
 * A stage as its sandbox would see it: each staged folder at its destination, with the layer over the host,
 * and the staged home. The layer is distrusted, and may be in use. What apply would leave out does not show.
 *
 * Paths are the sandbox's: absolute, with no symbolic link and no empty, "." or ".." name.
 */
#pragma once

#include "launcher/stage/disk.h"

/* Who owns what no rule has been applied to. git, for one, then takes no settings from a repository there. */
#define VIEW_STRANGER_ID 65534

struct view;

/* The host's `mount_point` is left out, wherever it lies. Explains a failure on stderr. */
MUST_CHECK int view_new(const char *name, const char *mount_point, struct view **out);
void view_free(struct view *view);
DEFINE_OWNED(view, view_free)

/* Follows an apply, an undo, or a run with more folders. Fails with -ENOENT once the stage is discarded. */
MUST_CHECK int view_refresh(struct view *view);
/* Whether the path lies in a staged folder of the host's. */
bool view_covers(const struct view *view, const char *path);
/* The destination of one staged folder, or NULL. */
const char *view_first_folder(const struct view *view);

MUST_CHECK int view_examine(struct view *view, const char *path, struct stat *out);
MUST_CHECK int view_list(struct view *view, const char *path, struct disk_names *names);
MUST_CHECK int view_read_link(struct view *view, const char *path, char target[PATH_MAX]);
MUST_CHECK int view_open(struct view *view, const char *path);

/* Rewrites the target of the link at `path` so that the host's kernel, too, resolves it within the view. */
MUST_CHECK int view_confine_target(const char *path, char target[PATH_MAX]);
