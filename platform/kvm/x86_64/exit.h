/*
 * Why a processor left the guest, and with which registers. Ring 3 chose those, and whatever is in its
 * mailbox. It can mislead only about its own address space.
 */
#pragma once

#include "platform/kvm/space.h"
#include "platform/kvm/x86_64/processor.h"

enum exit_kind {
	EXIT_PREEMPTED, /* the thread can just go on */
	EXIT_TRAPPED,
	EXIT_EXCEPTION, /* the trap has only its vector and error code, and a page fault's address */
	EXIT_BROKEN,    /* KVM cannot run the thread */
};

struct guest_thread {
	struct space *space;
	struct registers *registers;
	struct thread_context *context;
	struct mailbox *mailbox; /* the one that GS pointed to, or NULL */
	struct trap *trap;
};

/* Updates the registers and the context, and fills in the trap. `result` is KVM_RUN's. */
enum exit_kind exit_decode(const struct processor *processor, long result, const struct guest_thread *thread);

/* Takes the call that the mailbox holds, if there is one. `out` gets the registers of its trap. */
bool mailbox_take(struct mailbox *mailbox, struct registers *out);
/* Resumes the thread of such a call, unless more than its result has changed since `posted`. */
bool mailbox_answer(struct mailbox *mailbox, const struct registers *posted, const struct registers *wanted);
