/*
 * Putting values in the place of placeholders: the only way by which a value leaves. The request is
 * distrusted.
 */
#pragma once

#include "gofer/net/secret/exchange.h"

/*
 * Appends the field's value to `out`, with each secret that the rules allow there. Fails with -EACCES if it
 * has the placeholder of one that is narrowed to other requests.
 */
MUST_CHECK int substitution_apply(struct exchange *exchange, const struct http_head *request,
                                  const struct http_field *field, struct text *out);

/* Lets go of what was held to swap back the last request's Basic credentials. */
void substitution_release(struct exchange *exchange);
