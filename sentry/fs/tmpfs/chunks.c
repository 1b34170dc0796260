#include "sentry/fs/tmpfs/chunks.h"

#include <string.h>

#include "abi/fs.h"
#include "base/host.h"
#include "base/math.h"
#include "base/memory.h"

/* Large enough that one copy to the workload moves many pages. */
#define CHUNK_PAGES 16
#define CHUNK_BYTES (CHUNK_PAGES * LX_PAGE_SIZE)

struct chunk {
	uint64_t start;    /* a multiple of CHUNK_BYTES */
	uint32_t present;  /* a bit for each page that is not a hole; never 0 between operations */
	uint32_t capacity; /* of `data`, so that a small file stays small. Zeros follow it */
	uint8_t *data;
	RB_ENTRY(chunk) link;
};

static int chunk_compare(const struct chunk *a, const struct chunk *b)
{
	return COMPARE(a->start, b->start);
}

DEFINE_TREE(chunk_tree, chunk, link, chunk_compare)

/* The chunk that holds `offset`, or else the first after it. */
static struct chunk *chunk_from(struct chunks *chunks, uint64_t offset)
{
	struct chunk key = {.start = align_down(offset, CHUNK_BYTES)};
	return RB_NFIND(chunk_tree, &chunks->tree, &key);
}

static struct chunk *chunk_at(struct chunks *chunks, uint64_t offset)
{
	struct chunk *chunk = chunk_from(chunks, offset);
	return chunk && chunk->start <= offset ? chunk : NULL;
}

/* The bits of pages [first, end) of a chunk. */
static uint32_t page_bits(uint64_t first, uint64_t end)
{
	return first < end ? (1U << end) - (1U << first) : 0;
}

/* The bits of the pages that bytes [from, to) of a chunk touch. */
static uint32_t touched_bits(uint64_t from, uint64_t to)
{
	return from < to ? page_bits(from / LX_PAGE_SIZE, align_up(to, LX_PAGE_SIZE) / LX_PAGE_SIZE) : 0;
}

/* Frees a chunk that is left with no page. */
static void chunk_set_present(struct chunks *chunks, struct chunk *chunk, uint32_t present)
{
	chunks->page_count += __builtin_popcount(present);
	chunks->page_count -= __builtin_popcount(chunk->present);
	chunk->present = present;
	if (present)
		return;
	RB_REMOVE(chunk_tree, &chunks->tree, chunk);
	memory_free(chunk->data);
	memory_free(chunk);
}

/*
 * The chunk at `start`, with room for `bytes`. The caller goes on to chunk_set_present. NULL without memory.
 */
static struct chunk *chunk_reserve(struct chunks *chunks, uint64_t start, uint64_t bytes)
{
	struct chunk *chunk = chunk_at(chunks, start);
	if (!chunk) {
		chunk = memory_new(struct chunk);
		if (!chunk)
			return NULL;
		chunk->start = start;
		RB_INSERT(chunk_tree, &chunks->tree, chunk);
	}
	if (bytes <= chunk->capacity)
		return chunk;

	const uint64_t capacity = MIN(MAX(bytes, 2ULL * chunk->capacity), CHUNK_BYTES);
	uint8_t *data = memory_resize(chunk->data, capacity);
	if (!data) {
		chunk_set_present(chunks, chunk, chunk->present);
		return NULL;
	}
	memset(data + chunk->capacity, 0, capacity - chunk->capacity);
	chunk->data = data;
	chunk->capacity = capacity;
	return chunk;
}

void chunks_cleanup(struct chunks *chunks)
{
	chunks_discard(chunks, 0, UINT64_MAX);
}

static long read_piece(struct chunks *chunks, struct io *io, uint64_t offset)
{
	const struct chunk *chunk = chunk_at(chunks, offset);
	const uint64_t from = offset % CHUNK_BYTES;
	if (chunk && from < chunk->capacity)
		return io_put(io, chunk->data + from, chunk->capacity - from);
	return io_put_zeros(io, CHUNK_BYTES - from);
}

long chunks_read(struct chunks *chunks, struct io *io, uint64_t offset)
{
	long done = 0;
	while (io->remaining) {
		const long moved = read_piece(chunks, io, offset + done);
		if (moved < 0)
			return done ? done : moved;
		done += moved;
	}
	return done;
}

static long write_piece(struct chunks *chunks, struct io *io, uint64_t offset, uint64_t spare_pages)
{
	struct chunk *chunk = chunk_at(chunks, offset);
	const uint32_t present = chunk ? chunk->present : 0;
	const uint64_t from = offset % CHUNK_BYTES;
	uint64_t to = MIN(from + io->remaining, CHUNK_BYTES);
	while ((uint64_t)__builtin_popcount(touched_bits(from, to) & ~present) > spare_pages)
		to = align_down(to - 1, LX_PAGE_SIZE);
	if (to <= from)
		return -ENOSPC;

	chunk = chunk_reserve(chunks, offset - from, to);
	if (!chunk)
		return -ENOSPC;
	const long moved = io_get(io, chunk->data + from, to - from);
	chunk_set_present(chunks, chunk, present | touched_bits(from, from + MAX(moved, 0)));
	return moved;
}

long chunks_write(struct chunks *chunks, struct io *io, uint64_t offset, uint64_t spare_pages)
{
	const uint64_t max_pages = chunks->page_count + spare_pages;
	long done = 0;
	while (io->remaining) {
		const long moved = write_piece(chunks, io, offset + done, max_pages - chunks->page_count);
		if (moved < 0)
			return done ? done : moved;
		done += moved;
	}
	return done;
}

/* The part of [start, end) that lies in the chunk at `base`, from its beginning. */
struct span {
	uint64_t from;
	uint64_t to;
};

static struct span span_within(uint64_t base, uint64_t start, uint64_t end)
{
	return (struct span){MAX(start, base) - base, MIN(end - base, CHUNK_BYTES)};
}

uint64_t chunks_count_holes(struct chunks *chunks, uint64_t start, uint64_t end)
{
	uint64_t holes = align_up(end, LX_PAGE_SIZE) / LX_PAGE_SIZE - start / LX_PAGE_SIZE;
	for (struct chunk *chunk = chunk_from(chunks, start); chunk && chunk->start < end;
	     chunk = RB_NEXT(chunk_tree, &chunks->tree, chunk)) {
		const struct span span = span_within(chunk->start, start, end);
		holes -= __builtin_popcount(chunk->present & touched_bits(span.from, span.to));
	}
	return holes;
}

int chunks_allocate(struct chunks *chunks, uint64_t start, uint64_t end)
{
	for (uint64_t base = align_down(start, CHUNK_BYTES); base < end; base += CHUNK_BYTES) {
		const struct span span = span_within(base, start, end);
		struct chunk *chunk = chunk_reserve(chunks, base, span.to);
		if (!chunk)
			return -ENOSPC;
		chunk_set_present(chunks, chunk, chunk->present | touched_bits(span.from, span.to));
	}
	return 0;
}

void chunks_discard(struct chunks *chunks, uint64_t start, uint64_t end)
{
	struct chunk *next = chunk_from(chunks, start);
	while (next && next->start < end) {
		struct chunk *chunk = next;
		next = RB_NEXT(chunk_tree, &chunks->tree, chunk);

		const struct span span = span_within(chunk->start, start, end);
		const uint64_t first_page = align_up(span.from, LX_PAGE_SIZE) / LX_PAGE_SIZE;
		const uint32_t kept = chunk->present & ~page_bits(first_page, span.to / LX_PAGE_SIZE);
		if (kept && span.from < chunk->capacity)
			memset(chunk->data + span.from, 0, MIN(span.to, chunk->capacity) - span.from);
		chunk_set_present(chunks, chunk, kept);
	}
}

/* The first offset from `offset` on in one of the pages `bits` of the chunk, or UINT64_MAX. */
static uint64_t chunk_first_among(const struct chunk *chunk, uint32_t bits, uint64_t offset)
{
	bits &= touched_bits(MAX(offset, chunk->start) - chunk->start, CHUNK_BYTES);
	if (!bits)
		return UINT64_MAX;
	const uint64_t page_start = chunk->start + __builtin_ctz(bits) * LX_PAGE_SIZE;
	return MAX(offset, page_start);
}

uint64_t chunks_next_data(struct chunks *chunks, uint64_t offset)
{
	for (struct chunk *chunk = chunk_from(chunks, offset); chunk;
	     chunk = RB_NEXT(chunk_tree, &chunks->tree, chunk)) {
		const uint64_t data = chunk_first_among(chunk, chunk->present, offset);
		if (data != UINT64_MAX)
			return data;
	}
	return UINT64_MAX;
}

uint64_t chunks_next_hole(struct chunks *chunks, uint64_t offset)
{
	for (struct chunk *chunk = chunk_from(chunks, offset); chunk && chunk->start <= offset;
	     chunk = RB_NEXT(chunk_tree, &chunks->tree, chunk)) {
		const uint64_t hole = chunk_first_among(chunk, ~chunk->present, offset);
		if (hole != UINT64_MAX)
			return hole;
		offset = chunk->start + CHUNK_BYTES;
	}
	return offset;
}

/* Exports [start, end), which has no hole and lies in the chunk. */
static int chunk_export_run(const struct chunk *chunk, uint64_t start, uint64_t end, int host_fd,
                            uint64_t size)
{
	const uint64_t stored_end = MIN(size, chunk->start + chunk->capacity);
	const uint64_t written_end = MAX(start, MIN(end, stored_end));
	if (start < written_end) {
		const long length = written_end - start;
		const uint8_t *data = chunk->data + (start - chunk->start);
		if (host_call(SYS_pwrite64, host_fd, data, length, start) != length)
			return -ENOMEM;
	}
	const uint64_t rest = align_up(written_end, LX_PAGE_SIZE);
	const uint64_t rest_end = MIN(end, (uint64_t)INT64_MAX);
	if (rest < rest_end &&
	    host_call(SYS_fallocate, host_fd, LX_FALLOC_FL_KEEP_SIZE, rest, rest_end - rest) < 0)
		return -ENOMEM;
	return 0;
}

int chunks_export(struct chunks *chunks, int host_fd, uint64_t size)
{
	struct chunk *chunk;
	RB_FOREACH (chunk, chunk_tree, &chunks->tree) {
		uint64_t start = chunk_first_among(chunk, chunk->present, 0);
		while (start != UINT64_MAX) {
			const uint64_t hole = chunk_first_among(chunk, ~chunk->present, start);
			const uint64_t end = MIN(hole, chunk->start + CHUNK_BYTES);
			TRY(chunk_export_run(chunk, start, end, host_fd, size));
			start = chunk_first_among(chunk, chunk->present, end);
		}
	}
	return 0;
}
