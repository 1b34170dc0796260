/*
 * The seccomp platform's side of a stub. Of a notification, the sender and the registers are the host's word;
 * what the sender means by it is distrusted. A host call runs only if it equals, in every argument, the next
 * one that the Sentry has ordered from that thread. Any other notification but a ring in due turn ends the
 * thread.
 *
 * A trap may be posted in the mailbox instead, but an order ends only with a ring: that alone proves that the
 * host has finished the call, and no longer needs its descriptor.
 */
#pragma once

#include "platform/seccomp/escort.h"
#include "platform/seccomp/lane.h"
#include "platform/seccomp/placement.h"
#include "platform/seccomp/slots.h"
#include "platform/seccomp/spinner.h"
#include "platform/seccomp/x86_64/frame.h"

#define MAX_ORDERS 2

struct seccomp_thread {
	struct platform_thread base;
	unsigned slot;
	struct mailbox *mailbox;
	struct frame frame;

	bool resumed;  /* its last command was to run the workload, and it has not trapped since */
	bool parked;   /* it waits for a command */
	bool ringing;  /* and does so in a notification */
	uint64_t ring; /* that notification */
	bool owed;     /* `command` is the answer to a ring that is on its way */
	uint32_t command;
	bool dozing; /* it waits for a signal instead, and then rings again */
	TAILQ_ENTRY(seccomp_thread) ringing_link;
	struct whereabouts whereabouts;
	struct spin_record spin;
	struct escort_record escort;
	struct stub_call orders[MAX_ORDERS];
	unsigned order_count;
	unsigned orders_approved;
	int64_t result; /* of the last order, kept since a doze overwrites the mailbox's */
};

static inline struct seccomp_thread *seccomp_thread_of(const struct platform_thread *thread)
{
	return CONTAINER_OF(thread, struct seccomp_thread, base);
}

/* Makes a thread, as yet without a stub, in the given slot of the space or with 0 in any. */
MUST_CHECK int seccomp_thread_new(struct platform_space *space, unsigned slot, struct platform_thread **out);
void seccomp_thread_release(struct platform_thread *base);

void seccomp_thread_notified(struct seccomp_thread *thread, const struct seccomp_notif *notification);
/* The mailbox says that the thread has trapped. False if it was not running. */
bool seccomp_thread_posted(struct seccomp_thread *thread);
bool notification_is(const struct seccomp_notif *notification, const struct stub_call *call);

/* See struct stub_backend. */
int seccomp_thread_run(struct platform_thread *base, struct registers *registers, struct trap *trap);
long seccomp_thread_call(struct platform_thread *base, const struct stub_call *call);
long seccomp_thread_compare_and_swap(struct platform_thread *base, guest_addr address, uint32_t expected,
                                     uint32_t desired);
int seccomp_thread_fpu_get(struct platform_thread *base, void *image);
int seccomp_thread_fpu_set(struct platform_thread *base, const void *image);
__typeof__(platform_parcel_take) seccomp_thread_parcel_take;
__typeof__(platform_parcel_give) seccomp_thread_parcel_pack;
void seccomp_thread_parcel_deliver(struct platform_thread *base);
