#include "base/memory.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "base/math.h"

static uint64_t limit_bytes = INT64_MAX;
static uint64_t reserve_bytes;
static uint64_t used_bytes;

static bool budget_allows(uint64_t bytes)
{
	const uint64_t budget_bytes = limit_bytes - MIN(reserve_bytes, limit_bytes);
	return used_bytes <= budget_bytes && bytes <= budget_bytes - used_bytes;
}

static void *block_count(void *block)
{
	used_bytes += malloc_usable_size(block);
	return block;
}

void *memory_alloc(size_t size)
{
	return budget_allows(size) ? block_count(calloc(1, MAX(size, 1))) : NULL;
}

void *memory_array(size_t count, size_t size)
{
	size_t total;
	return multiply_overflows(count, size, &total) ? NULL : memory_alloc(total);
}

void *memory_alloc_uninitialised(size_t size)
{
	return budget_allows(size) ? block_count(malloc(MAX(size, 1))) : NULL;
}

void *memory_resize(void *block, size_t size)
{
	const size_t old_size = malloc_usable_size(block);
	if (size > old_size && !budget_allows(size - old_size))
		return NULL;

	void *resized = realloc(block, MAX(size, 1));
	if (!resized)
		return NULL;
	used_bytes -= old_size;
	return block_count(resized);
}

char *memory_copy_string(const char *string)
{
	const size_t size = strlen(string) + 1;
	char *copy = memory_alloc_uninitialised(size);
	return copy ? memcpy(copy, string, size) : NULL;
}

void memory_free(void *block)
{
	memory_uncharge(malloc_usable_size(block));
	free(block);
}

void memory_cleanup(void *address_of_pointer)
{
	void *block;
	memcpy(&block, address_of_pointer, sizeof block);
	memory_free(block);
}

int memory_charge(uint64_t bytes)
{
	if (!budget_allows(bytes))
		return -ENOMEM;
	used_bytes += bytes;
	return 0;
}

void memory_uncharge(uint64_t bytes)
{
	CHECK(bytes <= used_bytes);
	used_bytes -= bytes;
}

void memory_set_limit(uint64_t bytes)
{
	limit_bytes = bytes;
}

void memory_set_reserve(uint64_t bytes)
{
	reserve_bytes = bytes;
}

uint64_t memory_limit_bytes(void)
{
	return limit_bytes;
}

uint64_t memory_used_bytes(void)
{
	return used_bytes;
}
