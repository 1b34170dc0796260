/*
 * What the seccomp and ptrace platforms share: every workload thread is a host process, the stub, which is a
 * child of the Sentry and leads a process group of its own. So its id is safe to use until the Sentry reaps
 * it, SIGKILL ends exactly one thread, and a child that it has made and that the Sentry has not yet met is in
 * its group.
 */
#pragma once

#include <sys/types.h>

#include "base/containers.h"
#include "base/fiber.h"
#include "base/owned.h"
#include "base/timer.h"
#include "platform/hold.h"
#include "platform/platform.h"
#include "platform/stub/calls.h"

struct platform_space {
	unsigned references;
	bool uses_direct_entry;
	struct hold hold;
	LIST_HEAD(, platform_thread) threads; /* those that have a live stub */
	LIST_HEAD(, platform_thread) spares;
	struct platform_thread *parcel_holder; /* has output that is not yet on its way */
};

struct platform_thread {
	struct platform_space *space;
	pid_t pid; /* 0 until the stub is known */
	bool in_workload;
	bool interrupted; /* during this run */
	bool doomed;
	bool killed; /* on the Sentry's order */
	bool reaped;
	bool freed;
	bool is_vital;                   /* a template of the whole sandbox */
	bool may_have_stray;             /* it was allowed to clone, and the child has not been met */
	struct platform_thread *newborn; /* a child that has no task yet, and is doomed along with it */
	struct fiber *waiter;
	struct timer patience;
	struct timer reminder;
	int64_t reminder_interval_ns;
	void (*died)(void *argument);
	void *died_argument;
	struct cpu_time cpu_time;
	struct cpu_time cpu_time_before; /* as an earlier thread */
	struct memory_usage final_usage;
	LIST_ENTRY(platform_thread) space_link;
	RB_ENTRY(platform_thread) pid_link;
};

/* A way of driving stubs. It embeds the two structs above, at the start of its own. */
struct stub_backend {
	/* Forks the templates, before the Sentry is confined. Leaves nothing behind if it fails. */
	int (*start)(void);

	int (*thread_clone)(struct platform_thread *parent, bool share_memory, struct platform_thread **out);
	int (*run)(struct platform_thread *thread, struct registers *registers, struct trap *trap);
	/* Returns what the stub says that the call returned. */
	long (*call)(struct platform_thread *thread, const struct stub_call *call);
	/* Returns the word that the stub says it found. */
	long (*compare_and_swap)(struct platform_thread *thread, guest_addr address, uint32_t expected,
	                         uint32_t desired);
	int (*fpu_get)(struct platform_thread *thread, void *image);
	/* The image has been checked. */
	int (*fpu_set)(struct platform_thread *thread, const void *image);

	/* Optional: which template the next address space is to come from. */
	unsigned (*template_choose)(void);
	/* Optional. */
	uint64_t (*direct_entry)(void);
	/*
	 * Optional, all three or none. A packed parcel is sent with the next run, or else delivered by a
	 * copy.
	 */
	__typeof__(platform_parcel_take) *parcel_take;
	__typeof__(platform_parcel_give) *parcel_pack;
	void (*parcel_deliver)(struct platform_thread *thread);
	/* Optional. `thread` is NULL for a child that was never adopted. */
	void (*stopped)(struct platform_thread *thread, int signal_number);
	void (*stray_reaped)(void);
	/* Optional, just before the struct is freed. */
	void (*thread_release)(struct platform_thread *thread);
	void (*space_release)(struct platform_space *space);
};

extern const struct stub_backend seccomp_backend;
extern const struct stub_backend ptrace_backend;
extern const struct stub_backend *stub_backend;

DEFINE_OWNED(platform_space, platform_space_unref)

MUST_CHECK int stubs_init(void);

/* Each allocates `size` bytes for the backend's struct, or returns NULL. */
struct platform_space *stub_space_new(size_t size);
struct platform_thread *stub_thread_new(size_t size, struct platform_space *space);

/* Gives the thread its stub. Fails if that is no child of the Sentry's. */
MUST_CHECK int stub_adopt(struct platform_thread *thread, pid_t pid);
struct platform_thread *stub_find(pid_t pid);

/* Whether the stub has a child, dead or alive, that has not been adopted or reaped. */
bool stub_has_stray(const struct platform_thread *thread);

/* Blocks until `*done` or the stub has been reaped, which gives -ESRCH. */
MUST_CHECK int stub_await(struct platform_thread *thread, const bool *done);
void stub_wake(struct platform_thread *thread);

/* Comes before anything else touches the address space. */
void stub_parcel_settle(struct platform_space *space);

/* Sends the interrupt signal, as often as it takes, until `reminder` is cancelled. */
void stub_nudge(struct platform_thread *thread);

/* Ends a stub that is no longer wanted. */
void stub_kill(struct platform_thread *thread);
/* Ends a stub that has broken the protocol. Its task hears of it as of any other death. */
void stub_expel(struct platform_thread *thread);
