/*
 * An address space's slots (see stub/layout.h): one sealed memfd that its stubs and the Sentry both map.
 * Everything in it is distrusted.
 */
#pragma once

#include "platform/stub/layout.h"
#include "platform/stub/stub.h"

struct seccomp_space {
	struct platform_space base;
	struct lane *lane;
	uint8_t *view; /* the Sentry's mapping, from slot 1 on */
	uint64_t slots_taken[STUB_SLOT_COUNT / 64];
};

static inline struct seccomp_space *seccomp_space_of(const struct platform_space *space)
{
	return CONTAINER_OF(space, struct seccomp_space, base);
}

/* Returns the memfd, for the space's first stub to map. */
MUST_CHECK int slots_space_new(struct lane *lane, struct platform_space **out);
void slots_space_release(struct platform_space *space);

/* Takes slot `wanted`, which is free, or with 0 any. Returns it, or -EAGAIN. */
MUST_CHECK int slot_take(struct seccomp_space *space, unsigned wanted);
void slot_give_back(struct seccomp_space *space, unsigned slot);

/* The mailbox, which is also the top of the slot's signal stack: in a stub, and in the Sentry. */
uint64_t slot_mailbox_address(unsigned slot);
struct mailbox *slot_mailbox(const struct seccomp_space *space, unsigned slot);

/* The call that maps `memfd` into a stub. */
struct stub_call slots_map_call(int memfd);
