/*
 * The spinner: a host thread that watches the mailboxes of threads that make call after call, and serves them
 * with no host call on either side. It costs a core, so it runs only while one is spare and it keeps being
 * useful. If the host is busy with other things, which shows as the spinner being late, it rests for longer
 * and longer.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct seccomp_thread;

/* What the spinner keeps for each thread. */
struct spin_record {
	unsigned streak; /* of calls that did not block, in quick succession */
	uint64_t park_count;
	int64_t run_start_ns;
	struct watch *watch;
};

MUST_CHECK int spinner_start(void);

/* On the thread's own fiber, before and after each run. */
void spinner_note_run(struct seccomp_thread *thread, int64_t now_ns);
void spinner_note_trap(struct seccomp_thread *thread);

/* The thread rang with a trap that the spinner had not seen. */
void spinner_note_miss(struct seccomp_thread *thread);
void spinner_forget(struct seccomp_thread *thread);
