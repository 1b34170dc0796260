/*
 * Where a trapped thread's state lies: in the signal frame below its mailbox, or in the one that a direct
 * entry saves. Each is always in the same place, so the Sentry follows no pointer of the stub's. Their
 * contents are distrusted.
 */
#pragma once

#include "platform/platform.h"
#include "platform/stub/layout.h"

struct frame {
	struct mailbox *mailbox;
	uint64_t address; /* of the mailbox, in the stub */
	bool direct;
	bool fpu_changed;
	struct registers trapped; /* as a direct entry left them */
	/* What the parcels stand for. */
	struct platform_range input;
	struct platform_range output;
};

/* Whether the stub can read and write the segment bases without a host call. */
bool frame_is_supported(void);
/* See platform_direct_entry. */
uint64_t frame_direct_entry(void);

/* In a template: makes every trap a signal to the stub, on the stack below the mailbox at `address`. */
MUST_CHECK int frame_handlers_install(uint64_t address);

/* For a thread that has not trapped yet. Its FPU state has still to be set. */
void frame_init(struct frame *frame, struct mailbox *mailbox, uint64_t address);

/* Returns the command with which the stub is to run on. */
uint32_t frame_write(struct frame *frame, const struct registers *registers, bool uses_direct_entry);
void frame_read(struct frame *frame, struct registers *registers, struct trap *trap);

void frame_fpu_get(const struct frame *frame, void *image);
void frame_fpu_set(struct frame *frame, const void *image);
/* Starts to fetch what frame_read will need from the stub's core, all at once. Needs no lock. */
void frame_prefetch(const struct mailbox *mailbox);
