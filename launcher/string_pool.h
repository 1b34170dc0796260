/* Strings that all end together. A failure to allocate is remembered, and reported once by the owner. */
#pragma once

#include <stdbool.h>

#include "base/owned.h"

/* `OWNED(string_pool) pool = {0};` is empty. */
struct string_pool {
	struct pooled_string *newest;
	bool failed;
};

/* Returns "" if there is no memory. */
const char *string_pool_printf(struct string_pool *pool, const char *format, ...)
        __attribute__((format(printf, 2, 3), returns_nonnull));
void string_pool_cleanup(struct string_pool *pool);
