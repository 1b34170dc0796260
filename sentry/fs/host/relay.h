/*
 * The Sentry's end of relay_protocol.h. A call holds the kernel lock until the launcher has replied, which it
 * does at once unless its job is stopped. So nothing here is a blocking point.
 */
#pragma once

#include "sentry/fs/host/relay_protocol.h"

/* Returns the call's result. `data` may be NULL; it is good until the next call. */
MUST_CHECK int relay_call(const struct relay_request *request, struct bytes *data);
