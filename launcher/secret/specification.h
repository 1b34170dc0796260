/*
 * The text of one --secret. A pure function over the caller's text, which is never quoted in a message, since
 * it may be a value that was given by mistake.
 */
#pragma once

#include "gofer/rpc/secrets.h"
#include "launcher/string_pool.h"

#define SECRET_FORM "NAME@HOST[:PORT][,KEY=VALUE...]"

struct secret_specification {
	const char *name;
	const char *file;        /* as it was written; NULL if the value is in the variable */
	const char *allow_rule;  /* HOST[:PORT] */
	struct secret_rule rule; /* but for `secret_index` */
};

/* Fails with -EINVAL, and points `problem` at constant text with the cause and the fix. */
MUST_CHECK int secret_specification_parse(struct string_pool *pool, struct bytes text,
                                          struct secret_specification *out, const char **problem);
