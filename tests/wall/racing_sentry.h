/*
 * A call that only the Sentry with racing_sentry.c has. It takes the address of a byte, whose top bit from
 * then on flips each time that the Sentry has read it. Elsewhere it gives ENOSYS.
 */
#pragma once

#define SYS_flip_after_each_read 511
#define FLIPPED_BIT 0x80
