/*
 * Changes to the directories of a stage's upper layer. Each change to what the workload sees is one call on
 * the host, so a sandbox that is killed leaves the old state or the new, and at most a temporary file.
 */
#pragma once

#include "gofer/rpc/layer.h"
#include "sentry/vfs/file.h"
#include "sentry/vfs/layer.h"

/* A file under a reserved name. `OWNED(temporary) temporary = {0};` removes what has that name in the end. */
struct temporary {
	struct inode *directory; /* borrowed */
	struct inode *inode;
	char name[sizeof LAYER_TEMPORARY_PREFIX + 2 * sizeof(uint64_t)];
};

MUST_CHECK int temporary_create(struct temporary *temporary, struct inode *directory,
                                const struct inode_creation *creation);
MUST_CHECK int temporary_link(struct temporary *temporary, struct inode *directory, struct inode *inode);
MUST_CHECK int temporary_whiteout(struct temporary *temporary, struct inode *directory);
/* Gives the file its real name, in place of `replaced`, which may be NULL. */
MUST_CHECK int temporary_publish(struct temporary *temporary, const char *name, struct inode *replaced);
void temporary_cleanup(struct temporary *temporary);

/*
 * `OWNED(widening) widening = {0};` While it lasts, a Gofer without privilege can change a read-only
 * directory.
 */
struct widening {
	struct inode *directory; /* NULL if there is nothing to restore */
	uint32_t mode;
};

void upper_widen(struct widening *widening, struct inode *directory);
void widening_cleanup(struct widening *widening);

/* A directory may hold whiteouts and reserved names, and nothing else. */
MUST_CHECK int upper_remove(struct inode *directory, const char *name, struct inode *inode);
MUST_CHECK int upper_mark_opaque(struct inode *directory);
/*
 * Notes which of the host's files the name is about to cover, so that apply can tell if the host removes it.
 */
MUST_CHECK int upper_note_covered(struct inode *directory, const char *name, const struct inode *lower);
