/* A queue of bytes of fixed size. All zeros is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/math.h"

#define RING_BYTES 16384U

struct ring {
	uint32_t start;
	uint32_t length;
	uint8_t bytes[RING_BYTES];
};

static inline uint32_t ring_room(const struct ring *ring)
{
	return RING_BYTES - ring->length;
}

/* Drops the byte if the ring is full. */
static inline void ring_push(struct ring *ring, uint8_t byte)
{
	if (ring_room(ring) > 0)
		ring->bytes[(ring->start + ring->length++) % RING_BYTES] = byte;
}

/* The oldest bytes, as far as they lie together. */
static inline struct bytes ring_peek(const struct ring *ring)
{
	return (struct bytes){&ring->bytes[ring->start], MIN(ring->length, RING_BYTES - ring->start)};
}

static inline void ring_drop(struct ring *ring, uint32_t count)
{
	ring->start = (ring->start + count) % RING_BYTES;
	ring->length -= count;
}
