#include "platform/kvm/pool.h"

#include <linux/mman.h>
#include <string.h>

#include "abi/types.h"
#include "base/host.h"
#include "platform/kvm/machine.h"

int pool_words_new(uint64_t count, uint32_t **out)
{
	*out = (uint32_t *)TRY(host_call(SYS_mmap, NULL, count * sizeof **out, PROT_READ | PROT_WRITE,
	                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
	return 0;
}

int pool_init(struct pool *pool, uint64_t start, uint64_t end, uint32_t kept_limit)
{
	*pool = (struct pool){
	        .start = start, .capacity = (end - start) / LX_PAGE_SIZE, .kept_limit = kept_limit};
	TRY(pool_words_new(kept_limit, &pool->kept));
	return pool_words_new(pool->capacity, &pool->returned);
}

static uint64_t page_physical(const struct pool *pool, uint32_t page)
{
	return pool->start + (uint64_t)page * LX_PAGE_SIZE;
}

void pool_settle(struct pool *pool)
{
	if (!pool->pending.count)
		return;
	void *start = machine_pointer(page_physical(pool, pool->pending.first));
	const uint64_t length = (uint64_t)pool->pending.count * LX_PAGE_SIZE;
	pool->pending.count = 0;
	if (host_call(SYS_madvise, start, length, pool->pending.advice) < 0 &&
	    pool->pending.advice == MADV_DONTNEED)
		memset(start, 0, length);
}

static void host_advise(struct pool *pool, uint32_t page, int advice)
{
	const bool adjacent =
	        page + 1 == pool->pending.first || page == pool->pending.first + pool->pending.count;
	if (!adjacent || advice != pool->pending.advice)
		pool_settle(pool);
	pool->pending.first = pool->pending.count ? MIN(pool->pending.first, page) : page;
	pool->pending.count++;
	pool->pending.advice = advice;
}

int64_t pool_take(struct pool *pool)
{
	if (pool->kept_count) {
		const uint64_t physical = page_physical(pool, pool->kept[--pool->kept_count]);
		memset(machine_pointer(physical), 0, LX_PAGE_SIZE);
		return physical;
	}
	if (!pool->returned_count) {
		if (pool->used_count == pool->capacity)
			return -ENOMEM;
		TRY(machine_provide(page_physical(pool, pool->used_count)));
		pool->returned[pool->returned_count++] = pool->used_count++;
	}
	/* KVM maps pages several at a time, but only those that the host has already provided. */
	const uint32_t page = pool->returned[--pool->returned_count];
	host_advise(pool, page, MADV_POPULATE_WRITE);
	return page_physical(pool, page);
}

void pool_give(struct pool *pool, uint64_t physical)
{
	const uint32_t page = (physical - pool->start) / LX_PAGE_SIZE;
	CHECK(physical >= pool->start && page < pool->used_count);
	if (pool->kept_count < pool->kept_limit) {
		pool->kept[pool->kept_count++] = page;
		return;
	}
	host_advise(pool, page, MADV_DONTNEED);
	pool->returned[pool->returned_count++] = page;
}
