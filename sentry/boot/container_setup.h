/* From an attachment's description to a container, and back. Failures are noted in the attachment. */
#pragma once

#include "sentry/boot/attachment.h"

/* Connects to its Gofer, and makes its namespaces with just the root mounted. The first also starts init. */
MUST_CHECK int container_make(struct attachment *attachment);

/* Blocks. Completes it, on its first task, which has every capability and no umask. */
MUST_CHECK int container_build(struct attachment *attachment, struct task *task);

/* Blocks. Undoes as much of container_make as was done. */
void container_unmake(struct attachment *attachment);
