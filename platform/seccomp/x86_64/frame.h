/*
 * The signal frame below a mailbox, in which a trapped thread's state lies. The host always puts it in the
 * same place, so the Sentry follows no pointer of the stub's. Its contents are distrusted.
 */
#pragma once

#include "platform/platform.h"
#include "platform/stub/layout.h"

/* Whether the stub can read and write the segment bases without a host call. */
bool frame_is_supported(void);

/* In a template: makes every trap a signal to the stub, on the stack below the mailbox at `address`. */
MUST_CHECK int frame_handlers_install(uint64_t address);

/* Makes a frame for a thread that has not trapped yet, but for its registers and FPU state. */
void frame_prepare(struct mailbox *mailbox, uint64_t address);

void frame_write(struct mailbox *mailbox, const struct registers *registers);
void frame_read(const struct mailbox *mailbox, struct registers *registers, struct trap *trap);
void *frame_fpu(struct mailbox *mailbox);
