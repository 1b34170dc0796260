/* What `run` and `do` share. */
#pragma once

#include "runsc-compat/lifecycle/lifecycle.h"

/* Creates and starts a container. Unless it is detached, waits for it, and deletes it unless it is kept. */
MUST_CHECK int container_launch(struct container *container, const struct create_request *request,
                                bool is_kept);
