/* The error convention: a fallible function returns a negative errno, and its caller must look at it. */
#pragma once

#include <errno.h>

#define MUST_CHECK __attribute__((warn_unused_result))
/* For a parameter that a fixed signature brings along. */
#define UNUSED __attribute__((unused))

/* Returns from the calling function if the expression is negative; otherwise yields its value. */
#define TRY(expression)                                                                                      \
	({                                                                                                   \
		const __typeof__(expression) try_result = (expression);                                      \
		if (__builtin_expect(try_result < 0, 0))                                                     \
			return try_result;                                                                   \
		try_result;                                                                                  \
	})

/* Drops a result on purpose, where nothing could be done about a failure. */
#define IGNORE(expression) ((void)!(expression))

/* Ends the process over a bug of our own. No input may be able to reach one. */
#define CHECK(condition)                                                                                     \
	(__builtin_expect(!!(condition), 1) ? (void)0 : check_fail(__FILE__, __LINE__, #condition))

_Noreturn void check_fail(const char *file, int line, const char *condition);

/* The untranslated description of a negative errno. */
const char *error_text(long error);
