#include "launcher/string_pool.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/log.h"
#include "base/memory.h"

struct pooled_string {
	struct pooled_string *older;
	char characters[];
};

void string_pool_fail(struct string_pool *pool)
{
	if (!pool->failed)
		log_line("cannot allocate a string: out of memory");
	pool->failed = true;
}

const char *string_pool_printf(struct string_pool *pool, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const int length = vsnprintf(NULL, 0, format, arguments);
	va_end(arguments);

	struct pooled_string *string = length < 0 ? NULL : memory_alloc(sizeof *string + length + 1);
	if (!string) {
		string_pool_fail(pool);
		return "";
	}
	va_start(arguments, format);
	vsnprintf(string->characters, (size_t)length + 1, format, arguments);
	va_end(arguments);

	string->older = pool->newest;
	pool->newest = string;
	return string->characters;
}

void string_pool_cleanup(struct string_pool *pool)
{
	while (pool->newest) {
		struct pooled_string *string = pool->newest;
		pool->newest = string->older;
		memory_free(string);
	}
}
