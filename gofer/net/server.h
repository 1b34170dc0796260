/* Serving the Sentry's requests, all of which are distrusted. */
#pragma once

#include "base/error.h"

/* Returns once the Sentry has gone and its last data has left, or fails if the Sentry breaks the protocol. */
MUST_CHECK int server_run(int socket);
