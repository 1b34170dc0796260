/*
 * While a core is spare, a host thread watches the mailboxes of threads that make call after call, and they
 * are served without leaving the guest. A mailbox is distrusted: a thread that seems to have posted may in
 * truth run on, so its vCPU is stopped unless the call is answered at once.
 */
#pragma once

#include "platform/kvm/thread.h"

MUST_CHECK int watcher_start(void);

/* On the thread's own fiber, at the start and at the end of each run. */
void watcher_note_run(struct thread *thread);
void watcher_note_trap(struct thread *thread);

/* Once its vCPU is outside the guest, before the mailbox is read. */
void watcher_note_exit(const struct thread *thread);

/* Decides whether to watch a thread that holds a vCPU. */
void watcher_review(struct thread *thread);
void watcher_forget(const struct vcpu *vcpu);
