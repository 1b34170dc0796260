#include "platform/kvm/frames.h"

#include "abi/types.h"
#include "platform/kvm/machine.h"
#include "platform/kvm/pool.h"

#define KEPT_FRAMES (8 * MIB / LX_PAGE_SIZE)

static struct pool pool;
/* A count cannot overflow, since each reference takes an entry of a page table. */
static uint32_t *references;

int frames_init(void)
{
	TRY(pool_init(&pool, MACHINE_FRAMES_START, machine.views_start, KEPT_FRAMES));
	return pool_words_new(pool.capacity, &references);
}

static uint32_t *count_of(uint64_t frame)
{
	CHECK(frame >= MACHINE_FRAMES_START && frame < machine.views_start);
	return &references[(frame - MACHINE_FRAMES_START) / LX_PAGE_SIZE];
}

int64_t frame_new(void)
{
	const int64_t frame = TRY(pool_take(&pool));
	*count_of(frame) = 1;
	return frame;
}

void frame_ref(uint64_t frame)
{
	++*count_of(frame);
}

void frame_unref(uint64_t frame)
{
	if (--*count_of(frame) == 0)
		pool_give(&pool, frame);
}

uint32_t frame_references(uint64_t frame)
{
	return *count_of(frame);
}

void frames_settle(void)
{
	pool_settle(&pool);
}
