/* Which copies may go by the platform's parcels. Each returns false if the caller must copy after all. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "abi/types.h"

struct mm;

/* The range is not empty, and lies below platform_address_limit(). */
bool mm_parcel_take(const struct mm *mm, void *to, guest_addr from, size_t size);
bool mm_parcel_give(const struct mm *mm, guest_addr to, const void *from, size_t size);
