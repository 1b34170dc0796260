/* Reaching into an address space. Addresses and lengths are distrusted. Contracts are platform.h's. */
#pragma once

#include "platform/kvm/space.h"

MUST_CHECK long space_copy_in(struct space *space, void *to, uint64_t from, size_t length);
MUST_CHECK long space_copy_out(struct space *space, uint64_t to, const void *from, size_t length);

/* Where the Sentry can write the byte at `address` of a private area, until it next blocks. */
MUST_CHECK int space_writable_pointer(struct space *space, const struct area *area, uint64_t address,
                                      void **out);
