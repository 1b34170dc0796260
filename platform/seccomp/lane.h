/*
 * A lane: one seccomp listener, the Sentry thread that receives on it, and the template whose descendants
 * notify it. The host wakes that thread on the caller's core and the caller on that thread's, which is what
 * makes a call cheap.
 */
#pragma once

#include <linux/seccomp.h>
#include <stdint.h>

#include "base/fiber.h"

struct lane {
	int listener;
	unsigned running;                     /* threads that are in workload code */
	TAILQ_HEAD(, seccomp_thread) ringing; /* whose ring is pending, the oldest first */
	unsigned ringing_count;
	LIST_ENTRY(lane) vacancy_link;
	/* Called under the kernel lock. */
	void (*notified)(struct lane *lane, const struct seccomp_notif *notification);
};

/* Starts the lane's thread. */
MUST_CHECK int lane_open(struct lane *lane);

/* Starts spare threads: one for each that may be borrowed at a time. */
MUST_CHECK int lane_reliefs_start(unsigned count);
/*
 * If this host thread is a lane's, hands the lane to a relief. The thread calls `body` once it has dropped
 * the kernel lock, and is a relief afterwards.
 */
bool lane_thread_borrow(void (*body)(void *argument), void *argument);

/* For a host thread that keeps running: the stubs that it answers wake wherever the host sees fit. */
void lane_keep_this_core(bool keeps);

/* Each takes effect once the kernel lock is dropped, since the stub may preempt whoever wakes it. */
void lane_answer(struct lane *lane, uint64_t id, int64_t value, bool on_this_core);
void lane_approve(struct lane *lane, uint64_t id);
