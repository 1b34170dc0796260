/*
 * The bells: one page of futexes that the Sentry and all its stubs map, and nothing outside the sandbox does.
 * The filters allow a shared futex only at that page's address, and every mapping of it is sealed. So not
 * even a broken Sentry can put a host file there, and wake a host program or take its wake-up.
 *
 * Any stub can write any bell, so a bell is only ever a hint, and every wait on one has a bound.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "platform/stub/layout.h"

/* Where the Sentry has the page: below a PIE, and below a sanitizer's shadow. */
#define SENTRY_BELLS_ADDRESS 0x10000000

/* Before any template is forked. False if the host cannot seal a mapping, as before Linux 6.10. */
bool bells_map(void);
bool bells_exist(void);

/* In a template, which unmaps the Sentry's copy. */
MUST_CHECK int bells_move_and_seal(void *stub_address);
/* In the Sentry, once every template has been forked. */
MUST_CHECK int bells_seal(void);

struct bell *bell_at(unsigned index);
/* Its address in a stub. */
uint64_t bell_stub_address(const struct bell *bell);
