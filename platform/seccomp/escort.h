/*
 * Escorts: host threads that each serve one busy thread, when it shares its lane with another and every core
 * is in use. The lane's one thread would serve them in turn. An escort and its stub wake each other by
 * futexes in the mailbox, and with no core idle the host keeps the two together. The stub can make its escort
 * wake or sleep at will, which misleads only about that stub.
 */
#pragma once

#include "base/error.h"

struct seccomp_thread;

/* What the escorts keep for each thread. */
struct escort_record {
	struct escort *escort;
	unsigned need; /* rises with each run that would have gained from one, and falls with the others */
};

MUST_CHECK int escorts_start(unsigned count);

/* On the thread's own fiber, before each run. */
void escort_review(struct seccomp_thread *thread);
/* From now on the thread rings, also with a call that it has already posted. */
void escort_dismiss(struct seccomp_thread *thread);
