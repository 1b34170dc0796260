/*
 * A writable view of a filesystem that is never written: changes stay in memory, and vanish with the view.
 * What is unchanged follows the lower filesystem, and every file keeps its inode number.
 */
#pragma once

#include "sentry/vfs/filesystem.h"

/* Takes its own reference to `lower`, whose operations must not block. Its root may be a regular file. */
MUST_CHECK int overlay_new(struct filesystem *lower, struct filesystem **out);

bool filesystem_is_overlay(const struct filesystem *filesystem);
