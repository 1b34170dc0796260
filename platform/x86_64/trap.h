/* What the host's signals and registers mean to platform.h. Both are distrusted. */
#pragma once

#include <signal.h>

#include "platform/platform.h"

/* Fills in `trap`, but for a fault's vector and error code, and sets orig_rax. */
void trap_from_signal(const siginfo_t *info, struct registers *registers, struct trap *trap);

/* What a thread may be resumed with. */
struct registers registers_sanitised(const struct registers *registers);
