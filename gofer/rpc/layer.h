/*
 * A stage's layer on disk: a tree of ordinary files that mirrors a host folder and takes its changes. The
 * Sentry writes it through the file Gofer, so whoever else reads it distrusts it.
 *
 * A file in the layer covers the host's of the same path, and two folders merge. A whiteout stands for a
 * removed name. Names that start with LAYER_RESERVED_PREFIX are the layer's own, and the workload cannot use
 * them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#define LAYER_WHITEOUT_MODE (S_IFSOCK | S_ISVTX)

#define LAYER_RESERVED_PREFIX ".sentry-stage-"
/* In a folder that does not merge with the host's. */
#define LAYER_OPAQUE_NAME LAYER_RESERVED_PREFIX "opaque"
/* The host's files that this run has covered in a folder: for each, u64 inode number | string name. */
#define LAYER_COVERED_NAME LAYER_RESERVED_PREFIX "covered"
/* The start of the name of a file on its way in or out. It gets or loses its real name by a rename. */
#define LAYER_TEMPORARY_PREFIX LAYER_RESERVED_PREFIX "temporary-"

static inline bool layer_mode_is_whiteout(uint32_t mode)
{
	return mode == LAYER_WHITEOUT_MODE;
}

static inline bool layer_name_is_reserved(const char *name)
{
	return strncmp(name, LAYER_RESERVED_PREFIX, strlen(LAYER_RESERVED_PREFIX)) == 0;
}
