/* Strings that all end together. A failure to allocate is remembered for the owner. */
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
/* Says so at once, since the string that is missing may make a later check refuse for another reason. */
void string_pool_fail(struct string_pool *pool);
void string_pool_cleanup(struct string_pool *pool);
