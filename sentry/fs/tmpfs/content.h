/*
 * The bytes of a regular file. They lie on the heap, which takes no host descriptor, until the file is
 * mapped; then in a memfd. Offsets and their sums with lengths are at most INT64_MAX. Nothing here blocks.
 */
#pragma once

#include "sentry/fs/tmpfs/chunks.h"
#include "sentry/fs/tmpfs/space.h"
#include "sentry/limits/mapped_file.h"
#include "sentry/mm/memory_object.h"

#define STAT_BLOCKS_PER_PAGE (LX_PAGE_SIZE / 512)

/* Zero it and set `space`. */
struct content {
	struct tmpfs_space *space;
	int64_t size;
	uint64_t page_count;          /* as counted in `space` */
	struct chunks chunks;         /* empty while there is an `object` */
	struct memory_object *object; /* the memfd, or NULL */
	uint64_t charged_bytes;       /* for the memfd's pages */
	struct mapped_file mapped;    /* while there is an `object` */
	TAILQ_ENTRY(content) hosted_link;
};

/* Leaves it empty. */
void content_clear(struct content *content);

MUST_CHECK long content_read(struct content *content, struct io *io, int64_t offset);
MUST_CHECK long content_write(struct content *content, struct io *io, int64_t offset);
MUST_CHECK int content_resize(struct content *content, int64_t size);
/* Whether the filesystem can fill every hole in [start, end). */
bool content_has_room(struct content *content, int64_t start, int64_t end);
/* Neither changes the size. */
MUST_CHECK int content_allocate(struct content *content, int64_t start, int64_t end);
MUST_CHECK int content_punch(struct content *content, int64_t start, int64_t end);
/* LX_SEEK_DATA or LX_SEEK_HOLE, from an offset inside the file. */
MUST_CHECK int64_t content_seek(struct content *content, int64_t offset, int whence);

/* A new reference to what mappings of it share. -ENOMEM if it has holes, and no memory is left for files. */
MUST_CHECK int content_map(struct content *content, struct memory_object **out);
/* Brings `page_count` up to date: touching a mapping allocates a page without the Sentry's knowledge. */
void content_measure(struct content *content);
