/* What the workloads share that expect every call to succeed. */
#pragma once

#include <err.h>
#include <stdlib.h>

/* Yields the result of a libc call, or exits if it is -1. */
#define MUST(call) ({ (__typeof__(call))success_require((long)(call), #call); })

static inline long success_require(long result, const char *call)
{
	if (result == -1)
		err(EXIT_FAILURE, "%s", call);
	return result;
}
