/*
 * The spinner: a host thread that watches the mailboxes of running threads while calls come in quick
 * succession, and serves them with no host call on either side. It needs a core to itself.
 *
 * If none is spare, threads that do next to nothing between their calls take turns on the other cores, which
 * is faster than for each to ring on a core of its own. Any other thread that needs a core gets the
 * spinner's. If the host is busy with other things, which shows as the spinner being late, it rests for
 * longer and longer.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/containers.h"
#include "base/error.h"

struct seccomp_thread;

/* What the spinner keeps for each thread. */
struct spin_record {
	struct watch *watch;
	int64_t typical_run_ticks; /* how long it stays in workload code: a moving average */
	bool has_turn;             /* it has been waiting for one */
	int64_t queued_ns;         /* 0 unless it is waiting */
	TAILQ_ENTRY(seccomp_thread) queue_link;
};

MUST_CHECK int spinner_start(void);

/*
 * On the thread's own fiber, before each run. Blocks while it is another's turn. -ESRCH if the stub has died.
 */
MUST_CHECK int spinner_admit(struct seccomp_thread *thread, int64_t now_ns);
/* And after each run. */
void spinner_note_trap(struct seccomp_thread *thread);

/* The thread rang with a trap that the spinner had not seen. */
void spinner_note_miss(struct seccomp_thread *thread);
/*
 * A lane has served a notification, and run its fibers. The stub that sent it may have left this core free.
 */
void spinner_note_round(void);
void spinner_forget(struct seccomp_thread *thread);
