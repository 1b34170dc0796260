/* Paths within glob patterns. */
#pragma once

#include "launcher/string_pool.h"

/* A pattern that matches this path alone. */
const char *glob_of_path(struct string_pool *pool, const char *path);
