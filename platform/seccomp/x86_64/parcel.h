/*
 * Parcels: a few bytes of a syscall's input or output, which the stub copies between the workload's memory
 * and its slot at a direct entry and return. That saves the Sentry a host call. The stub may forge or drop
 * either, which misleads only about its own memory.
 *
 * The stub knows nothing of syscalls. For each number, the Sentry notes in the slot which argument it last
 * wanted to read through.
 */
#pragma once

#include "platform/seccomp/x86_64/frame.h"

/* See platform_parcel_take. */
bool parcel_take(struct frame *frame, void *to, guest_addr from, size_t length);

/* Leaves output in the slot. False if it cannot go that way. */
bool parcel_pack(struct frame *frame, guest_addr to, const void *from, size_t length);
/* Has the stub deliver it, as it next leaves by COMMAND_RETURN. */
void parcel_send(struct frame *frame);
/* Delivers it by an ordinary copy instead. */
void parcel_deliver(struct frame *frame, struct platform_space *space);
