/* Ending a named sandbox. */
#pragma once

#include "launcher/named/registry.h"

#define STOP_DEFAULT_GRACE_NS 2000000000ULL

/*
 * Sends its processes SIGTERM, and kills those that are left after `grace_ns`. Returns once its stage and its
 * name are free. Explains a failure on stderr.
 */
MUST_CHECK int named_stop(struct entry *entry, uint64_t grace_ns);
